import { DAY_MS, MINUTE_MS } from '../../base/clock.js';
import { requireCommitRecord } from '../../storage/raw/commit-log.js';
import type { DeleteCount, Deletes, Group } from '../../storage/read/evidence.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import type { StepContext } from '../context.js';

/** Nightly sweeps start a little early or late, and each night has a cap of its own. */
const WINDOW_MS = DAY_MS - 15 * MINUTE_MS;

export const NO_DELETES: DeleteCount = { rows: 0, unapprovedRows: 0 };

/** Those of a group's deletes that the cap passed over, because an `archive` rule covered them. */
export function rowsThatLeftFilter(
  { confirmation }: OpenRead,
  { company, coveredRows = 0 }: Group,
) {
  const { leftFilter = {} } = confirmation ?? {};
  return Object.hasOwn(leftFilter, company) ? Math.min(coveredRows, leftFilter[company] ?? 0) : 0;
}

/** Undefined where the read deleted nothing. */
export function deletesOf(read: OpenRead): Deletes | undefined {
  const { startedAtMs, census, finalCensus } = read;
  const groups = (finalCensus?.groups ?? []).flatMap(({ company, deletedRows: rows }) => {
    const asked = census?.groups.find((group) => group.company === company);
    const unasked = asked ? (asked.unapprovedRows ?? 0) + rowsThatLeftFilter(read, asked) : 0;
    const unapprovedRows = Math.min(rows, unasked);
    return rows > 0 ? [{ company, rows, unapprovedRows }] : [];
  });
  return groups.length > 0 ? { atMs: startedAtMs, groups } : undefined;
}

/** By company, for the day before the read. They come from the commit log, which outlasts the state. */
export async function recentDeletes(
  { state, entity, ports }: StepContext,
  { startedAtMs }: OpenRead,
): Promise<Map<string, DeleteCount>> {
  const counts = new Map<string, DeleteCount>();
  for (let number = state.ledgerLength; number > 0; number--) {
    const { entry } = await requireCommitRecord(ports.objects, entity.view, number);
    const deletes = entry.kind === 'merged' ? entry.deletes : undefined;
    const { atMs, groups = [] } = deletes ?? { atMs: entry.atMs };
    if (startedAtMs - atMs >= WINDOW_MS) break;
    // The clock was far ahead then, and these would count until it got there.
    if (atMs - startedAtMs >= WINDOW_MS) continue;
    for (const { company, rows, unapprovedRows } of groups) {
      const sum = counts.get(company) ?? NO_DELETES;
      counts.set(company, {
        rows: sum.rows + rows,
        unapprovedRows: sum.unapprovedRows + unapprovedRows,
      });
    }
  }
  return counts;
}
