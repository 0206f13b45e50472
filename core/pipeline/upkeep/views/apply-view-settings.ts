import { needsHistory } from '../../../settings/kept.js';
import { dropHistory, unpublish } from '../../../storage/state/table-transitions.js';
import { holdsUnlistedCompanies } from '../../2-plan/unlisted-companies.js';
import { hasCaughtUp, viewSettingsOf } from '../../7-publish/view-settings.js';
import type { StepContext } from '../../context.js';
import { startRebuild } from '../../start-rebuild.js';
import { isDismissal } from './dismissal.js';

/** Brings the table and its views in step with settings that changed what is kept. */
export function applyViewSettings(context: StepContext): void {
  const { state, run, entity } = context;
  const { table, read } = state;
  if (!table) return;
  const isBack = state.hasLeft && hasCaughtUp(state, entity);
  if (
    isBack ||
    holdsUnlistedCompanies(state, entity) ||
    table.viewSettings !== viewSettingsOf(context)
  )
    unpublish(table);
  // The list of companies may have changed since, and only the engine can name their keys again.
  if (read && isDismissal(read) && !read.write && read.openedByRunId !== run.runId)
    context.closeRead();
  // A merge under way is finished as it began.
  if (state.rebuild || state.read?.write || table.hasHistory === needsHistory(entity)) return;
  if (table.hasHistory) dropHistory(state, table);
  else startRebuild(context);
}
