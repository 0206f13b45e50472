import type { StepName } from '../base/outcome.js';
import { isSync, type Role } from '../base/task.js';
import { countStepDue } from '../monitor/checks/active-count.js';
import { isPurgeDue } from '../pipeline/1-read/follow-omissions.js';
import { matchesBaseline } from '../storage/read/completeness.js';
import { expectedRows } from '../storage/read/kinds.js';
import { listedKeyRowsOf, type OpenRead, stagedRowsOf } from '../storage/read/open-read.js';
import type { EntityState } from '../storage/state/entity.js';
import type { OpenRun } from '../storage/state/run.js';

export type CheckStep = 'check-raw' | 'check-tables' | 'check-audits';

export type Step =
  | StepName
  | CheckStep
  | 'withdraw'
  | 'open'
  | 'purge'
  | 'rebuild'
  | 'publish'
  | 'close'
  | 'lock'
  | 'review'
  | 'count-source'
  | 'count-copy'
  | 'maintain'
  | 'finish';

/** Steps that are not listed need neither the source nor the engine. */
export const ROLE_OF_STEP: Partial<Record<Step, Role>> = {
  open: 'source',
  read: 'source',
  confirm: 'source',
  'count-source': 'source',
  'check-tables': 'engine',
  withdraw: 'engine',
  plan: 'engine',
  merge: 'engine',
  audit: 'engine',
  history: 'engine',
  rebuild: 'engine',
  publish: 'engine',
  close: 'engine',
  review: 'engine',
  'count-copy': 'engine',
  maintain: 'engine',
};

export const isCheck = (step: Step) => step.startsWith('check-');

/** Comes before any other step. Tables wait for the engine, since a quiet poll must not call for it. */
export function checkDue(run: OpenRun, hasEngine: boolean): CheckStep | 'withdraw' | undefined {
  const { checked, isHalted, standing } = run;
  if (isHalted) return undefined;
  // Damage to this entity must not keep another's stale views in place.
  if (standing?.hasStaleViews || standing?.objection) return 'withdraw';
  if (!checked) return 'check-raw';
  return checked === 'raw' && hasEngine ? 'check-tables' : undefined;
}

/** What comes next, from the entity's state and the evidence so far. */
export function nextStep(state: EntityState, run: OpenRun): Step {
  if (run.isHalted) return 'finish';
  if (state.closing) return 'lock';
  if (state.read) return countStepDue(state, run) ?? nextStepOfRead(state.read, state);
  if (isPurgeDue(state)) return 'purge';
  if (state.rebuild || (run.action === 'rebuild' && !run.hasRebuilt)) return 'rebuild';
  if (state.table && !state.table.isPublished) return 'publish';
  if (typeof run.action === 'object' && !run.hasClosed) return 'close';
  if (isSync(run.action) && run.plannedReads?.length !== 0) return 'open';
  // Unlike a quiet poll, a sweep that a person asks for may call for the engine.
  if (run.action === 'sweep' && run.checked === 'raw') return 'check-tables';
  if (state.table && !run.hasCheckedAudits) return 'check-audits';
  if (state.table?.review && state.table.review.loadedAtMs !== state.table.loadedAtMs)
    return 'review';
  return countStepDue(state, run) ?? (run.isMaintenanceDue ? 'maintain' : 'finish');
}

function nextStepOfRead(read: OpenRead, state: EntityState): StepName {
  if (read.write) {
    if (!read.write.isCommitted) return 'merge';
    if (read.confirmation?.tombstones && !read.audit) return 'audit';
    return read.write.keepsHistory && !read.history?.isDone ? 'history' : 'record';
  }
  if (!read.hasManifest) return 'read';
  if (read.decision === 'reread') return 'record';
  const isEmpty = expectedRows(read) !== 'all' && stagedRowsOf(read) + listedKeyRowsOf(read) === 0;
  if (isEmpty || matchesBaseline(read)) return 'record';
  if (!read.census) return 'plan';
  if (read.decision === 'refuse') return 'record';
  if (read.decision === 'confirm') {
    if (!read.confirmation?.isDone) return 'confirm';
    if (read.confirmation.stagedRows > 0 && !read.finalCensus) return 'plan';
  }
  const { inserted, updated, deleted } = read.finalCensus ?? read.census;
  const isNewShape = JSON.stringify(read.schema) !== JSON.stringify(state.table?.schema);
  return inserted + updated + deleted > 0 || isNewShape ? 'merge' : 'record';
}
