import { LeaseLost } from '../base/errors.js';
import type { Ports } from '../base/ports.js';
import type { Handoff, Task } from '../base/task.js';
import { finishRun, quietOutcome, skippedOutcome } from '../pipeline/6-record/finish-run.js';
import { Context } from '../pipeline/context.js';
import { QuietStop } from '../pipeline/quiet-stop.js';
import type { Flow } from '../pipeline/step-loop.js';
import { followSettings, standingOf } from '../pipeline/upkeep/copies/standing.js';
import { findEntity } from '../settings/parse.js';
import type { Settings } from '../settings/settings.js';
import { layout } from '../storage/layout.js';
import { sumOverSlices } from '../storage/read/open-read.js';
import { beginRun, noteLoose } from '../storage/state/entity-transitions.js';
import { isHeld, loadEntityState } from '../storage/state/load.js';
import { noteStanding, openRun } from '../storage/state/run-transitions.js';
import { nextStep } from './next-step.js';
import { stepOf } from './steps.js';
import { takeOver } from './take-over.js';
import { unfinishedOutcomes } from './unfinished.js';

/**
 * Runs one entity's steps until the deadline, a long wait, or a step whose role `ports` lacks.
 * It rejects only when it cannot save its state or tell whether a write ran; invoke it again then.
 */
export async function invoke(
  task: Task,
  settings: Settings,
  ports: Ports,
  ownDeadlineMs: number,
): Promise<Handoff> {
  const { runId, action } = task;
  const entity = findEntity(settings, task.entity);
  const standing = standingOf(await followSettings(settings, ports), entity);
  const { state, version, damage } = await loadEntityState(entity.view, ports);
  if (state.lastOutcome?.runId === runId) return { next: 'done', outcome: state.lastOutcome };
  const skipped = (holder?: string): Handoff => ({
    next: 'done',
    outcome: skippedOutcome(runId, entity, ports, holder),
  });
  if (isHeld(state, ports, runId)) return skipped(state.run?.runId);

  const earlier = state.run;
  const stop = new QuietStop(settings, task.isScheduled, ports.clock.nowMs());
  if (stop.hasCome && earlier?.runId !== runId)
    return { next: 'done', outcome: quietOutcome(runId, entity, ports, stop.problem) };
  const deadlineMs = stop.deadlineMs(ownDeadlineMs);
  const run = earlier?.runId === runId ? earlier : openRun(runId, action, ports.clock.nowMs());
  if (earlier && earlier !== run) run.unfinished = unfinishedOutcomes(earlier, entity, ports);
  if (earlier?.activeCount && earlier !== run)
    noteLoose(state, layout.activeCounts(entity.view, earlier.runId));
  if (damage) run.notices.push(damage);
  noteStanding(run, standing);
  beginRun(state, run);
  const context = new Context({ settings, entity, ports, deadlineMs, state, version, run });
  if (!standing.objection) await takeOver(context, earlier !== run);
  try {
    const turn = await stop.runSteps(context, flowOf(context));
    if (turn === 'stopped')
      return { next: 'done', outcome: await finishRun(context, stop.problem) };
    return turn ?? { next: 'done', outcome: await finishRun(context) };
  } catch (error) {
    if (error instanceof LeaseLost) return skipped();
    throw error;
  }
}

function flowOf(context: Context): Flow {
  const { state, run, ports } = context;
  return {
    nextStep() {
      const next = nextStep(state, run, ports.engine !== undefined);
      return next && stepOf(context, next);
    },
    progressMark() {
      const { read } = state;
      const segments = read && sumOverSlices(read, (slice) => slice.segments.length);
      return [read?.readId, segments, read?.confirmation?.portions].join();
    },
  };
}
