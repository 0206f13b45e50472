import { stringify } from 'csv-stringify/sync';
import type { TextRow } from '../../core/base/ports.js';
import { defused } from '../../core/base/spreadsheet.js';
import { counted } from '../../core/base/wording.js';
import { uniqueName } from '../../core/schema/naming.js';
import type { QueryResult } from '../base/backend.js';
import { formatCount, formatTable, printable } from './text.js';

export type ResultFormat = 'table' | 'csv' | 'json';

const MAX_TABLE_ROWS = 1000;

/** From an engine's `2024-01-31 09:30:00.5` in UTC. The fraction is padded so that text order is time order. */
export function isoTimestamp(text: string): string {
  const [, day, time, fraction = ''] =
    /^(\d{4,}-\d\d-\d\d) ([\d:]{8})(?:\.(\d+))?$/.exec(text) ?? [];
  return day ? `${day}T${time}.${fraction.padEnd(6, '0')}Z` : text;
}

export function formatResult(result: QueryResult, format: ResultFormat): string {
  return { table: asTable, csv: asCsv, json: asJson }[format](result);
}

function asTable({ columns, rows }: QueryResult): string {
  const shown = rows.slice(0, MAX_TABLE_ROWS).map((row) => row.map((cell) => `${cell ?? 'NULL'}`));
  const rest =
    rows.length > shown.length
      ? `, of which the first ${formatCount(shown.length)} are shown. --format csv or json gives all.`
      : '';
  return `${formatTable(columns, shown)}${counted(rows.length, 'row')}${rest}\n`;
}

function asCsv({ columns, rows }: QueryResult): string {
  return stringify([columns, ...rows], {
    cast: {
      boolean: String,
      // Quotes tell empty text from null.
      string: (text) =>
        text === '' ? { value: text, quoted_string: true, quoted_empty: true } : defused(text),
    },
  });
}

function asJson({ columns, rows }: QueryResult): string {
  const taken = new Set<string>();
  for (const column of columns) taken.add(uniqueName(column, taken));
  const names = [...taken];
  const lines = rows.map((row) => {
    const record = Object.fromEntries(names.map((name, index) => [name, row[index]]));
    return `\n  ${printable(JSON.stringify(record))}`;
  });
  return `[${lines.join(',')}${lines.length > 0 ? '\n' : ''}]\n`;
}

export function textRowsOf({ columns, rows }: QueryResult): TextRow[] {
  return rows.map((row) =>
    Object.fromEntries(columns.map((name, at) => [name, row[at]?.toString() ?? null])),
  );
}
