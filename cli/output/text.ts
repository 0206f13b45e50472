import Table from 'cli-table3';

/** Control characters, and the marks that reorder or break a line of text. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Spells out every character that a terminal would act on. The escapes are also valid in JSON. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (mark) => SHORT_ESCAPES[mark] ?? `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The same, keeping the line breaks. */
export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

/** Each on a line of its own, whatever it holds. */
export function asLines(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join('');
}

export function formatJson(value: unknown): string {
  return `${printableLines(JSON.stringify(value, null, 2))}\n`;
}

export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

/** Columns that hold only numbers are aligned to the right. */
export function formatTable(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const isNumeric = (column: number) =>
    rows.every((row) => /^(-?\$?[\d,.]*%?|NULL)$/.test(row[column] ?? ''));
  const table = new Table({
    head: head.map(printable),
    colAligns: head.map((_, column) => (isNumeric(column) ? 'right' : 'left')),
    style: { head: [], border: [], compact: true },
  });
  table.push(...rows.map((row) => row.map(printable)));
  return `${table.toString()}\n`;
}
