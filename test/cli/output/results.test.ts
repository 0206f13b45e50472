import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { terminalLog } from '../../../cli/output/progress.js';
import { formatResult } from '../../../cli/output/results.js';

const column = (...cells: any[]) => ({ columns: ['v'], rows: cells.map((cell) => [cell]) });
const ESCAPES = 'a\x1b[2J\x9b31m\x07\r\u202eb';

describe('query results', () => {
  it('as CSV are never formulas, while negative numbers stay numbers', () => {
    const formulas = ['=1+1', '+1', '-1+2', '@SUM(A1)', '\tA1', ' =1'];
    const csv = formatResult(column(...formulas, '-12.50', -3, 'a=b'), 'csv');
    expect(parse(csv).flat()).toEqual([
      'v',
      ...formulas.map((formula) => `'${formula}`),
      '-12.50',
      '-3',
      'a=b',
    ]);
    expect(formatResult({ columns: ['=x'], rows: [] }, 'csv')).toBe("'=x\n");
  });

  it('as CSV are no formulas where a spreadsheet splits at semicolons either', () => {
    const harmless = ['a; =b', 'Tel;+49 30 1234', 'Steps:\n- cut\n- bend'];
    const csv = formatResult(
      column('x;=1+1', '\t=1', 'x\n@SUM(A1)', 'x;"-cmd|a!b', ...harmless),
      'csv',
    );
    expect(parse(csv).flat()).toEqual([
      'v',
      "x;'=1+1",
      "'\t'=1",
      "x\n'@SUM(A1)",
      `x;'"-cmd|a!b`,
      ...harmless,
    ]);
  });

  it('as CSV tell null from empty text, and keep quotes and line breaks', () => {
    const result = { columns: ['a', 'b', 'c', 'd'], rows: [[null, '', false, 'x,"y"\nz']] };
    expect(formatResult(result, 'csv')).toBe('a,b,c,d\n,"",false,"x,""y""\nz"\n');
  });

  it('as JSON keep every character and every column', () => {
    const json = formatResult({ columns: ['id', 'id'], rows: [[ESCAPES, null]] }, 'json');
    expect(Object.values(JSON.parse(json)[0])).toEqual([ESCAPES, null]);
    expect(formatResult(column(), 'json')).toBe('[]\n');
  });

  it.each(['table', 'json'] as const)('as %s hold nothing that a terminal acts on', (format) => {
    const text = formatResult({ columns: [ESCAPES], rows: [[ESCAPES]] }, format);
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(text).toContain('\\u001b[2J');
  });

  it('as a table say when rows are left out', () => {
    const table = formatResult(column(...Array(1001).keys()), 'table');
    expect(table).toContain('1,001 rows, of which the first 1,000 are shown');
  });
});

describe('progress', () => {
  function written(isTTY: boolean) {
    let text = '';
    const terminal = terminalLog({ isTTY, columns: 80, write: (more) => (text += more) } as any);
    const progress = { rows: 1500, totalRows: 9000, rowsPerSecond: 24.6, leftMs: 305_000 };
    terminal.log({ level: 'info', message: 'Reading.', entity: 'Orders', progress });
    terminal.log({ level: 'warn', message: 'Said \x1b[31m.', entity: 'Lines' });
    return text;
  }

  it('follows a read on a terminal', () => {
    expect(written(true)).toContain('Orders 1,500 of 9,000 rows, 25/s, 5 minutes left');
  });

  it('is only plain lines in a log file', () => {
    expect(written(false)).toBe('Lines: Said \\u001b[31m.\n');
  });
});
