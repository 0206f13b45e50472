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
    /** Not counting the covered ones. */
    readonly unapprovedRows: number;
    readonly unapprovedCoveredRows?: number;
    readonly recent: DeleteCount;
  })[];
  readonly isCounted: boolean;
  readonly hasLookup: boolean;
  readonly hasScopeChanged: boolean;
}

export type Limits = Pick<EntitySettings, 'maxDeletePercent' | 'allowDeleteRows' | 'overCap'>;

export function objectionTo(evidence: CapEvidence, limits: Limits): Objection | undefined {
  return objectionToArchiving(evidence, limits) ?? objectionToDeletes(evidence, limits);
}

/** Covered rows pass the cap on a lookup's word. Every other doubt about the source holds for them too. */
export function objectionToArchiving(evidence: CapEvidence, limits: Limits): Objection | undefined {
  return objectionToLoss(withCovered(evidence), { ...limits, overCap: 'confirm' });
}

/** Covered rows do not make the table look larger either, or a purge would hide other losses. */
export function objectionToDeletes(evidence: CapEvidence, limits: Limits): Objection | undefined {
  const groups = evidence.groups.map(({ coveredRows = 0, ...group }) => ({
    ...group,
    liveRows: group.liveRows - coveredRows,
    storedRows: group.storedRows - coveredRows,
  }));
  return objectionToLoss({ ...evidence, groups }, limits);
}

/** As if no rule covered any row. */
export function withCovered(evidence: CapEvidence): CapEvidence {
  const groups = evidence.groups.map(({ coveredRows, unapprovedCoveredRows = 0, ...group }) => ({
    ...group,
    unapprovedRows: group.unapprovedRows + unapprovedCoveredRows,
  }));
  return { ...evidence, groups };
}

/** What stands against the missing rows, were no lookup to answer for them. */
export function objectionWithoutAnswers(evidence: CapEvidence, limits: Limits) {
  const strict = { ...limits, overCap: 'refuse' } as const;
  return objectionToLoss(withCovered(evidence), strict) ?? objectionToDeletes(evidence, strict);
}

function objectionToLoss(evidence: CapEvidence, limits: Limits): Objection | undefined {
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
  return lacksControls || objectionWithoutAnswers(evidence, limits) !== undefined;
}

/** Only a sweep is refused, and only while no refusal is open. */
export function decideByCap(objection: Objection | undefined, mustNotRefuse: boolean): Decision {
  if (!objection) return 'confirm';
  return mustNotRefuse ? 'hold' : 'refuse';
}
