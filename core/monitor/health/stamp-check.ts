import type { EntityOutcome } from '../../base/outcome.js';
import type { EntitySettings } from '../../settings/settings.js';

/** How far one entity's stamp can be trusted, from the runs of some days. */
export interface StampCheck {
  readonly entity: string;
  readonly view: string;
  readonly stamp: string;
  /** The sweeps that were merged, and those of them that found a change under an unmoved stamp. */
  readonly sweeps: number;
  readonly sweepsWithFinds: number;
  /** Every change to a row that the copy already had. */
  readonly updates: number;
  /** The updates that no poll would have seen. */
  readonly foundBySweeps: number;
  /** The updates under an unmoved stamp that a poll saw, because the row was still in its overlap. */
  readonly foundByPolls: number;
  /** The longest that a row found by a sweep can have been wrong. Null where none was found. */
  readonly wrongForAtMostMs: number | null;
  /** Most often changed first. */
  readonly columns: readonly { readonly column: string; readonly rows: number }[];
}

/** Undefined for an entity with no stamp, since nothing rests on one. */
export function stampCheckOf(
  { name, view, stamp }: EntitySettings,
  runs: readonly EntityOutcome[],
): StampCheck | undefined {
  if (stamp === undefined) return undefined;
  const reads = runs.flatMap((run) => run.reads).filter(({ ending }) => ending === 'committed');
  const sweeps = reads.filter(({ kind }) => kind === 'sweep');
  const finds = sweeps.filter(({ unstampedChanges }) => unstampedChanges > 0);
  const total = (some: typeof reads, count: 'updated' | 'unstampedChanges') =>
    some.reduce((sum, read) => sum + read[count], 0);
  const rowsByColumn = new Map<string, number>();
  for (const [column, rows] of finds.flatMap((read) => Object.entries(read.unstampedColumns ?? {})))
    rowsByColumn.set(column, (rowsByColumn.get(column) ?? 0) + rows);
  const boundsMs = finds.flatMap(({ wrongForAtMostMs }) => wrongForAtMostMs ?? []);
  return {
    entity: name,
    view,
    stamp,
    sweeps: sweeps.length,
    sweepsWithFinds: finds.length,
    updates: total(reads, 'updated'),
    foundBySweeps: total(finds, 'unstampedChanges'),
    foundByPolls: total(reads, 'unstampedChanges') - total(finds, 'unstampedChanges'),
    wrongForAtMostMs: boundsMs.length > 0 ? boundsMs.reduce((a, b) => Math.max(a, b)) : null,
    columns: [...rowsByColumn]
      .map(([column, rows]) => ({ column, rows }))
      .sort((a, b) => b.rows - a.rows || a.column.localeCompare(b.column, 'en')),
  };
}
