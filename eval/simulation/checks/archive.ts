import type { Row } from '../../plant/tables.js';
import { Violation } from '../world/scheduler.js';
import { contrast, isSameRow, type Rows } from './copy.js';
import type { Likeness } from './likeness.js';
import type { Step } from './timeline.js';
import type { WatchedView } from './watched-view.js';

/**
 * A row that stops being live is archived if the rule covers it, and otherwise only if the operator
 * kept it. It then holds what it last did.
 */
export function checkWhatWasArchived(
  copy: WatchedView,
  likeness: Likeness,
  { runId, left, rows }: Step,
  before: Rows | undefined,
  isCovered: (row: Row) => boolean,
): void {
  for (const key of left) {
    const [last, kept] = [before?.get(key)?.row, rows?.archived.get(key)?.row];
    const broken = (how: string) => new Violation('archive', `${runId} ${how} ${copy.view} ${key}`);
    const isDue = last !== undefined && isCovered(last);
    if (isDue && !kept) throw broken('deleted, against the rule,');
    if (kept && !isDue && !copy.kept.has(key)) throw broken('archived, for no reason,');
    if (kept && !isSameRow(likeness.lasting(kept), last))
      throw broken(`archived a row in which ${contrast(kept, last)}:`);
  }
}

/** An archived row changes only by being live again, and only a live row becomes archived. */
export function checkThatArchivedStay(
  copy: WatchedView,
  likeness: Likeness,
  { runId, rows }: Step,
  before?: Rows,
) {
  for (const key of new Set([
    ...(before?.archived.keys() ?? []),
    ...(rows?.archived.keys() ?? []),
  ])) {
    if (before?.has(key) || rows?.has(key)) continue;
    const [then, now] = [before?.archived.get(key), rows?.archived.get(key)];
    if (then && now && !likeness.firstDifference([now], [then])) continue;
    const cause = contrast(now?.row, then?.row);
    throw new Violation('archive', `${runId} changed the archived ${copy.view} ${key}: ${cause}.`);
  }
}
