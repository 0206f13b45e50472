import { timestampText } from '../clock.js';
import type { Context } from '../flow/context.js';
import type { OpenRead } from '../read/open-read.js';
import { rowsOf, statement } from '../sql/render.js';

/** The table's live rows once a read is merged. It comes from the plan, so it costs no query. */
export function rowsAfter(read: OpenRead, rowsBefore: number): number {
  const { census, finalCensus = census } = read;
  if (!census || !finalCensus) return rowsBefore;
  // Such a sweep has counted the whole table, which puts right a count that a change by hand upset.
  const sawWholeTable = read.kind === 'sweep' && !read.pass && read.company === undefined;
  const before = sawWholeTable
    ? census.groups.reduce((sum, { liveRows }) => sum + liveRows, 0)
    : rowsBefore;
  return before + finalCensus.inserted - finalCensus.deleted;
}

/** The table's rows, and how many of them were merged at that time and after it. */
export async function countLoads(
  context: Context,
  table: string,
  loadedAtMs: number,
  database = context.engine().tablesDatabase,
) {
  const engine = context.engine();
  const values = { database, table, loadedAt: timestampText(loadedAtMs) };
  const query = statement(engine, 'health/count-loads', values, context.run.runId);
  const [row] = await rowsOf(engine, query);
  return {
    rows: Number(row?.live_rows),
    rowsThen: Number(row?.rows_then),
    rowsLater: Number(row?.rows_later),
  };
}
