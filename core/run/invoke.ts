import { LeaseLost, Pause, SourceFailed } from '../base/errors.js';
import { isGuarded } from '../base/guards.js';
import type { Ports } from '../base/ports.js';
import type { Handoff, Role, Task } from '../base/task.js';
import { countCopyStep, countSourceStep } from '../monitor/checks/active-count.js';
import { closeStep, lockStep } from '../periods/close-step.js';
import { restatementStep } from '../periods/restatement-step.js';
import { openStep } from '../pipeline/1-read/open-step.js';
import { readStep } from '../pipeline/1-read/read-step.js';
import { planStep } from '../pipeline/2-plan/plan-step.js';
import { confirmStep } from '../pipeline/3-confirm/confirm-step.js';
import { mergeStep } from '../pipeline/4-merge/merge-step.js';
import { rebuildStep } from '../pipeline/4-merge/rebuild/rebuild-step.js';
import { auditStep } from '../pipeline/5-audit/audit-step.js';
import { historyStep } from '../pipeline/5-audit/history-step.js';
import { finishRun, skippedOutcome } from '../pipeline/6-record/finish-run.js';
import { recordStep } from '../pipeline/6-record/record-step.js';
import { Context, StateNotSaved } from '../pipeline/context.js';
import { followSettings, standingOf } from '../pipeline/upkeep/copies/standing.js';
import { maintainStep } from '../pipeline/upkeep/maintain-step.js';
import { applyViewSettings } from '../pipeline/upkeep/publish/apply-view-settings.js';
import { publishStep } from '../pipeline/upkeep/publish/publish-step.js';
import { withdrawStep } from '../pipeline/upkeep/publish/withdraw-step.js';
import { purgeStep } from '../pipeline/upkeep/purge/purge-step.js';
import { checkAuditsStep } from '../pipeline/upkeep/recover/check-audits.js';
import { checkRawStep } from '../pipeline/upkeep/recover/check-raw.js';
import { checkTablesStep, markViews } from '../pipeline/upkeep/recover/check-tables.js';
import { findEntity } from '../settings/parse.js';
import type { Settings } from '../settings/settings.js';
import { type OpenRead, sumOverSlices } from '../storage/read/open-read.js';
import { isHeld, loadEntityState } from '../storage/state/load.js';
import type { OpenRun } from '../storage/state/run.js';
import { takeFailure } from './failure.js';
import { checkDue, isCheck, nextStep, ROLE_OF_STEP, type Step } from './next-step.js';
import { takeOver } from './take-over.js';
import { unfinishedOutcomes } from './unfinished.js';

/** Pauses in a row, with nothing gained, after which the source counts as down. */
const MAX_STALLS = 12;

const READ_STEPS = {
  read: readStep,
  plan: planStep,
  confirm: confirmStep,
  merge: mergeStep,
  audit: auditStep,
  history: historyStep,
  // Settings that changed during a merge have waited for it.
  record: (context: Context, read: OpenRead) =>
    recordStep(context, read).then(() => applyViewSettings(context)),
};
const RUN_STEPS = {
  'check-raw': checkRawStep,
  'check-tables': checkTablesStep,
  'check-audits': checkAuditsStep,
  withdraw: withdrawStep,
  open: openStep,
  purge: purgeStep,
  rebuild: rebuildStep,
  publish: (context: Context) => publishStep(context).then(() => markViews(context)),
  close: closeStep,
  lock: lockStep,
  review: restatementStep,
  'count-source': countSourceStep,
  'count-copy': countCopyStep,
  maintain: maintainStep,
};

/**
 * Runs one entity's steps until the deadline, a long wait, or a step whose role `ports` lacks.
 * It rejects only when it cannot save its state or tell whether a write ran; invoke it again then.
 */
export async function invoke(
  task: Task,
  settings: Settings,
  ports: Ports,
  deadlineMs: number,
): Promise<Handoff> {
  const entity = findEntity(settings, task.entity);
  const standing = standingOf(await followSettings(settings, ports), entity);
  const { state, version, damage } = await loadEntityState(entity.view, ports);
  if (state.lastOutcome?.runId === task.runId) return { next: 'done', outcome: state.lastOutcome };
  const skipped = (holder?: string): Handoff => ({
    next: 'done',
    outcome: skippedOutcome(task.runId, entity, ports, holder),
  });
  if (isHeld(state, ports, task.runId) && isGuarded(ports, 'lease'))
    return skipped(state.run?.runId);

  const isNewRun = state.run?.runId !== task.runId;
  const run = isNewRun ? openRun(task, ports) : (state.run as OpenRun);
  if (isNewRun && state.run) run.unfinished = unfinishedOutcomes(state.run, entity, ports);
  if (damage) run.notices.push(damage);
  state.run = run;
  run.standing = standing;
  const context = new Context({ settings, entity, ports, deadlineMs, state, version, run });
  if (!standing.objection) await takeOver(context, isNewRun);
  try {
    return await runSteps(context);
  } catch (error) {
    if (error instanceof LeaseLost) return skipped();
    throw error;
  }
}

function openRun({ runId, action }: Task, ports: Ports): OpenRun {
  const startedAtMs = ports.clock.nowMs();
  const evidence = { reads: [], failures: [], problems: [], notices: [], requests: {} };
  return { runId, action, startedAtMs, leaseExpiresAtMs: startedAtMs, ...evidence };
}

async function runSteps(context: Context): Promise<Handoff> {
  const { state, run, ports } = context;
  for (let hasWorked = false; ; ) {
    const step = checkDue(run, !!(ports.engine ?? state.doubtsTables)) ?? nextStep(state, run);
    if (step === 'finish') return { next: 'done', outcome: await finishRun(context) };
    const role = ROLE_OF_STEP[step];
    if (role && (!ports[role] || (context.isOutOfTime && hasWorked)))
      return handOff(context, role, 0);
    hasWorked ||= !isCheck(step);
    try {
      await runStep(context, step);
    } catch (error) {
      if (error instanceof LeaseLost || error instanceof StateNotSaved) throw error;
      if (!(error instanceof Pause)) takeFailure(context, step, error);
      else if (role === 'source' && isStalled(context)) takeFailure(context, step, stalled(error));
      else return handOff(context, role ?? 'source', error.untilMs - ports.clock.nowMs());
    }
  }
}

async function runStep(context: Context, step: Exclude<Step, 'finish'>): Promise<void> {
  const { read } = context.state;
  // Opening takes the lease in the same write as the read it opens, and a check writes nothing.
  if (step !== 'open' && !isCheck(step)) await context.hold();
  if (!(step in READ_STEPS)) return RUN_STEPS[step as keyof typeof RUN_STEPS](context);

  const name = step as keyof typeof READ_STEPS;
  const { timeByStepMs } = read as OpenRead;
  const { clock } = context.ports;
  const startedAtMs = clock.nowMs();
  if (name !== 'read' && name !== 'record') context.log(name);
  try {
    await READ_STEPS[name](context, read as OpenRead);
  } finally {
    timeByStepMs[name] = (timeByStepMs[name] ?? 0) + clock.nowMs() - startedAtMs;
  }
}

async function handOff(context: Context, next: Role, waitMs: number): Promise<Handoff> {
  const waitSeconds = Math.max(0, Math.ceil(waitMs / 1000));
  await context.save(waitSeconds * 1000);
  return { next, waitSeconds };
}

function isStalled({ state: { read }, run }: Context): boolean {
  const segments = read && sumOverSlices(read, (slice) => slice.segments.length);
  const at = [read?.readId, segments, read?.confirmation?.portions].join();
  run.stalls = { at, count: run.stalls?.at === at ? run.stalls.count + 1 : 1 };
  return run.stalls.count > MAX_STALLS;
}

function stalled(pause: Pause): SourceFailed {
  return new SourceFailed(
    `The source gave nothing in ${MAX_STALLS} waits. The last: ${pause.message}`,
  );
}
