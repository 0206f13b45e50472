import { isoTime } from '../base/clock.js';
import type { EntityOutcome } from '../base/outcome.js';
import type { Ports } from '../base/ports.js';
import type { EntitySettings } from '../settings/settings.js';
import type { OpenRun } from '../storage/state/run.js';

/** Bounds the state while every run dies. */
const MAX_UNFINISHED = 24;

/**
 * The records of a run that died, and of those that died before it. The run that takes over carries
 * them to its end, so that no committed read is missing from the journal.
 */
export function unfinishedOutcomes(
  run: OpenRun,
  { name, view }: EntitySettings,
  { clock, codeVersion }: Ports,
): EntityOutcome[] {
  const { runId, reads, requests, notices } = run;
  const message = `Run ${runId} stopped before its end. The next run went on from its last checkpoint.`;
  const outcome: EntityOutcome = {
    runId,
    entity: name,
    view,
    verdict: 'failed',
    startedAt: isoTime(run.startedAtMs),
    endedAt: isoTime(clock.nowMs()),
    codeVersion,
    reads,
    requests,
    problems: [...run.failures, ...run.problems, { code: 'run-failed', message }],
    notices,
  };
  return [...(run.unfinished ?? []), outcome].slice(-MAX_UNFINISHED);
}
