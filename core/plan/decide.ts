import { type Completeness, hasGap } from '../read/completeness.js';
import type { EntitySettings } from '../settings/settings.js';
import type { Group } from './census.js';
import type { DeleteCount } from './recent-deletes.js';

/**
 * - `reread`: drop this sweep and read again.
 * - `apply`: inserts and updates only; there is nothing to delete, or the sweep is too short to.
 * - `confirm`: ask the source about each missing key, then merge.
 * - `refuse`: change nothing.
 * - `hold`: inserts and updates only; the deletes are still over the cap.
 */
export type Decision = 'reread' | 'apply' | 'confirm' | 'refuse' | 'hold';

export interface CountEvidence {
  readonly completeness: Completeness;
  readonly areCountsEqual: boolean;
  /** Keys came twice, which a write during the read explains only once. */
  readonly hasRepeats?: boolean;
  readonly isReread: boolean;
  readonly missingRows: number;
}

/** Undefined when it takes the list of missing keys to decide. */
export function decideByCounts(evidence: CountEvidence): Decision | undefined {
  const { completeness, areCountsEqual, hasRepeats, isReread, missingRows } = evidence;
  const isDoubted = hasRepeats || (hasGap(completeness) && areCountsEqual);
  if (isDoubted && !isReread) return 'reread';
  return completeness === 'short' || missingRows === 0 ? 'apply' : undefined;
}

export interface CapEvidence {
  readonly groups: readonly (Group & {
    readonly unapprovedRows: number;
    readonly recent: DeleteCount;
  })[];
  readonly isCounted: boolean;
  readonly hasLookup: boolean;
  readonly hasScopeChanged: boolean;
}

export type Limits = Pick<EntitySettings, 'maxDeletePercent' | 'allowDeleteRows' | 'overCap'>;

/** Why a sweep's deletes need approval, if they do. */
export type Objection = 'scope' | 'emptied' | 'unprovable' | 'cap';

export function objectionTo(evidence: CapEvidence, limits: Limits): Objection | undefined {
  const groups = evidence.groups.filter(({ unapprovedRows }) => unapprovedRows > 0);
  if (groups.length === 0) return undefined;
  if (evidence.hasScopeChanged) return 'scope';
  if (!evidence.hasLookup && !evidence.isCounted) return 'unprovable';
  for (const { unapprovedRows, liveRows, storedRows, recent, controls } of groups) {
    const dayRows = unapprovedRows + recent.unapprovedRows;
    const isAllowed = dayRows <= limits.allowDeleteRows;
    // With no live key to ask about, a route that says no to everything would pass.
    if (controls.length === 0 && !(isAllowed && evidence.isCounted)) return 'emptied';
    const restsOnLookup = limits.overCap === 'confirm' && evidence.hasLookup;
    const isOver = (rows: number, ofRows: number) => rows * 100 > ofRows * limits.maxDeletePercent;
    const isOverCap = isOver(unapprovedRows, liveRows) || isOver(dayRows, storedRows + recent.rows);
    if (isOverCap && !isAllowed && !restsOnLookup) return 'cap';
  }
  return undefined;
}

/** Only a sweep is refused, and only while no refusal is open. */
export function decideByCap(objection: Objection | undefined, mustNotRefuse: boolean): Decision {
  if (!objection) return 'confirm';
  return mustNotRefuse ? 'hold' : 'refuse';
}
