import type { OpenRead } from '../../storage/read/open-read.js';
import type { Table } from '../../storage/state/table.js';

/** The table's rows once a read is merged. It comes from the plan, so it costs no query. */
export function rowsAfter(read: OpenRead, table: Table | undefined): number {
  const { rows: rowsBefore = 0, archivedRows = 0 } = table ?? {};
  const { census, finalCensus = census } = read;
  if (!census || !finalCensus) return rowsBefore;
  // Such a sweep has counted the whole table, which puts right a count that a change by hand upset.
  const sawWholeTable = read.kind === 'sweep' && !read.pass && read.company === undefined;
  const before = sawWholeTable
    ? census.groups.reduce((sum, { liveRows }) => sum + liveRows, archivedRows)
    : rowsBefore;
  return before + finalCensus.inserted - finalCensus.deleted;
}

/** Undefined for as long as no row has ever been archived. */
export function archivedRowsAfter(read: OpenRead, table: Table | undefined): number | undefined {
  const { archived = 0, returned = 0 } = read.finalCensus ?? read.census ?? {};
  const before = table?.archivedRows;
  return archived + returned > 0 ? (before ?? 0) + archived - returned : before;
}
