import type { EntityOutcome } from '../../base/outcome.js';
import type { ObjectStore } from '../../base/ports.js';
import type { EntitySettings } from '../../settings/settings.js';
import { type DeletedRow, firstDeletedRows } from '../../storage/reports/deleted-rows.js';

/** What became of the rows that one entity's reads lacked. */
export interface DeleteTotals {
  readonly entity: string;
  readonly view: string;
  readonly deleted: number;
  /** Rows that the source dropped, and the copy kept. */
  readonly archived: number;
  /** Rows that a sweep lacked and the source still had, counted each time. None was deleted. */
  readonly nearMisses: number;
  /** Reads whose deletes were refused or held back. */
  readonly refusals: number;
}

export interface AuditedRead {
  readonly view: string;
  readonly readId: string;
  readonly endedAt: string;
}

export function deleteTotalsOf(
  { name, view }: EntitySettings,
  runs: readonly EntityOutcome[],
): DeleteTotals {
  const reads = runs.flatMap((run) => run.reads);
  return {
    entity: name,
    view,
    deleted: reads.reduce((sum, { deleted }) => sum + deleted, 0),
    archived: reads.reduce((sum, { archived = 0 }) => sum + archived, 0),
    nearMisses: reads.reduce((sum, { nearMisses }) => sum + nearMisses, 0),
    refusals: reads.filter(({ refusedList }) => refusedList).length,
  };
}

export function auditedReadsOf(runs: readonly EntityOutcome[]): AuditedRead[] {
  return runs.flatMap(({ view, endedAt, reads }) =>
    reads
      .filter(({ audit, deleted }) => audit && deleted > 0)
      .map(({ readId }) => ({ view, readId, endedAt })),
  );
}

/** Newest first. */
export async function latestDeletedRows(
  objects: ObjectStore,
  reads: readonly AuditedRead[],
  maxRows: number,
): Promise<DeletedRow[]> {
  const rows: DeletedRow[] = [];
  for (const { view, readId } of reads.toSorted((a, b) => b.endedAt.localeCompare(a.endedAt))) {
    if (rows.length >= maxRows) break;
    rows.push(...(await firstDeletedRows(objects, view, readId, maxRows - rows.length)));
  }
  return rows;
}
