import { forgetReads } from '../../../storage/state/entity-transitions.js';
import { noteChecked, planReads } from '../../../storage/state/run-transitions.js';
import type { StepContext } from '../../context.js';
import { abandonRebuild, startRebuild } from '../../start-rebuild.js';

/**
 * Makes the table and the state again from raw, and has the source swept after that. Until the new
 * table is whole the state keeps its place in the commit log, so a failure is found again by the next run.
 */
export function startOver(context: StepContext, finding: string): void {
  const { state, run } = context;
  abandonRebuild(context);
  const { checked } = run;
  context.closeRead();
  noteChecked(run, checked);
  forgetReads(state);
  planReads(run, undefined);
  run.notices.push(`${finding}, so its table is rebuilt from raw.`);
  startRebuild(context).mends = true;
}
