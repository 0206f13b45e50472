import { COLUMNS, type Row, type TableName } from './rows.js';
import type { CrmTable } from './table.js';

const ROWS_PER_QUERY = 250_000;
const NULL = '(null)';

/** Runs SQL on the views, and gives each row of the result as its one column, `line`. */
export type QueryLines = (sql: string) => Promise<readonly unknown[]>;

export interface Comparison {
  readonly sourceRows: number;
  readonly copiedRows: number;
  /** Rows of the source that the copy does not hold in every cell. */
  readonly wrongRows: number;
}

export const isExact = ({ sourceRows, copiedRows, wrongRows }: Comparison) =>
  wrongRows === 0 && copiedRows === sourceRows;

/** Compares every cell of a view with the source's rows, a chunk at a time. */
export async function compareCopy(
  name: TableName,
  source: Pick<CrmTable, 'list'>,
  query: QueryLines,
  types: Readonly<Record<string, string>> = COLUMNS[name],
): Promise<Comparison> {
  const columns = Object.entries(types);
  const cells = columns.map(([column, type]) => {
    const text = `CAST(${column} AS varchar)`;
    // The engines differ on whether a whole second has a fraction.
    return `coalesce(${type === 'timestamp' ? `regexp_replace(${text}, '\\.0+$', '')` : text}, '${NULL}')`;
  });
  const lineOf = (row: Row) =>
    columns
      .map(([column, type]) => {
        const text = String(row[column] ?? NULL);
        return type === 'timestamp' ? text.replace(/^(.{10})T(.{8})(\.000)?Z$/, '$1 $2') : text;
      })
      .join('|');

  let sourceRows = 0;
  let wrongRows = 0;
  for (let afterId = 0; ; ) {
    const chunk = source.list({ afterId }, ROWS_PER_QUERY);
    const upToId = chunk.at(-1)?.id;
    if (upToId === undefined) break;
    const sql = `SELECT concat_ws('|', ${cells.join(', ')}) AS line FROM ${name} WHERE id > ${afterId} AND id <= ${upToId}`;
    const copied = new Set(await query(sql));
    sourceRows += chunk.length;
    wrongRows += chunk.filter((row) => !copied.has(lineOf(row))).length;
    afterId = upToId;
  }
  const [copiedRows] = await query(`SELECT count(*) AS line FROM ${name}`);
  return { sourceRows, copiedRows: Number(copiedRows), wrongRows };
}
