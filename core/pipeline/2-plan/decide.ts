import type { EntitySettings } from '../../settings/settings.js';
import { type Completeness, hasGap } from '../../storage/read/completeness.js';
import type { Decision, DeleteCount, Group, Objection } from '../../storage/read/evidence.js';

export interface CountEvidence {
  readonly completeness: Completeness;
  readonly areCountsEqual: boolean;
  /** Keys came twice, which a write during the read explains only once. */
  readonly hasRepeats?: boolean;
  readonly isReread: boolean;
  readonly missingRows: number;
}

/** Undefined when it takes the list of missing keys to decide. */
export function decideByCounts(evidence: CountEvidence): 'reread' | 'apply' | undefined {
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

/** What is under the cap for some partitions is so for the table. The others add only rows, and live keys. */
export function needsWholeTable(evidence: CapEvidence, limits: Limits): boolean {
  const lacksControls = evidence.groups.some(({ controls }) => controls.length === 0);
  return lacksControls || objectionTo(evidence, { ...limits, overCap: 'refuse' }) !== undefined;
}

/** Only a sweep is refused, and only while no refusal is open. */
export function decideByCap(objection: Objection | undefined, mustNotRefuse: boolean): Decision {
  if (!objection) return 'confirm';
  return mustNotRefuse ? 'hold' : 'refuse';
}
