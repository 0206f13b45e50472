/** What the sections hand to the template. Every field is set, or Mustache would take an outer one. */

export interface ReportCell {
  readonly text: string;
  /** A verdict, which colours it. */
  readonly tone?: string;
  /** Folded away under the text. */
  readonly more?: { message: Prose; pairs: readonly { name: string; value: string }[] };
}

/** `number` is set to the right, `short` stays on one line, and `wide` takes a phone's whole width. */
type Style = 'number' | 'short' | 'wide' | '';

export type Prose = ReturnType<typeof proseOf>;
export type ReportTable = ReturnType<typeof tableOf>;

export interface Section {
  readonly id: string;
  readonly title: string;
  readonly paragraphs: readonly string[];
  readonly tables: readonly ReportTable[];
}

/** Messages put commands and settings in backticks. */
export function proseOf(message: string) {
  return message.split(/`([^`]*)`/).map((text, index) => ({ text, isCode: index % 2 === 1 }));
}

/** Each row's first cell names it. */
export function tableOf(
  styleByLabel: readonly (readonly [string, Style])[],
  rows: readonly (readonly [string, ...(string | ReportCell)[]])[],
  { heading = '', note = '' } = {},
) {
  const columns = styleByLabel.map(([label, style]) => ({ label, style }));
  const cellOf = (cell: string | ReportCell, index: number) => ({
    tone: '',
    more: false,
    ...columns[index + 1],
    ...(typeof cell === 'string' ? { text: cell } : cell),
  });
  return {
    heading,
    note,
    columns,
    rows: rows.map(([name, ...cells]) => ({
      name,
      style: columns[0]?.style,
      cells: cells.map(cellOf),
    })),
  };
}
