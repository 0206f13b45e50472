import { isoTime } from '../core/base/clock.js';
import { startsRun } from '../core/run/run-times.js';
import { variable } from './contract/inputs.js';
import { SCHEDULED_SYNC } from './contract/run.js';
import { names, settings } from './deployment.js';
import { startOnce } from './start-verify.js';

export interface Tick {
  /** The time for which the schedule fired, in ISO 8601. */
  readonly tick: string;
}

/** A tick that is not due starts no execution, so quiet hours cost no transitions. */
export async function startDueRun({ tick }: Tick): Promise<void> {
  const tickMs = Date.parse(tick);
  if (!startsRun(settings, tickMs)) return;
  const [, partition, , region, account] = variable('TRUECOPY_TOPIC_ARN').split(':');
  await startOnce(
    `arn:${partition}:states:${region}:${account}:stateMachine:${names.stateMachine}`,
    `${isoTime(tickMs).replace(/[-:]|\.\d+/g, '')}-scheduled`,
    { action: SCHEDULED_SYNC },
  );
}
