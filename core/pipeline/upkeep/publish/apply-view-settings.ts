import { historyTableOf, needsHistory } from '../../../settings/kept.js';
import { holdsUnlistedCompanies } from '../../2-plan/unlisted-companies.js';
import { viewSettingsOf } from '../../7-publish/view-settings.js';
import type { Context } from '../../context.js';
import { startRebuild } from '../../start-rebuild.js';
import { hasCaughtUp } from '../copies/standing.js';
import { isDismissal } from './dismissal.js';

/** Brings the table and its views in step with settings that changed what is kept. */
export function applyViewSettings(context: Context): void {
  const { state, run, entity } = context;
  const { table, read } = state;
  if (!table) return;
  const isBack = state.hasLeft && hasCaughtUp(state, entity);
  if (
    isBack ||
    holdsUnlistedCompanies(state, entity) ||
    table.viewSettings !== viewSettingsOf(context)
  )
    table.isPublished = false;
  // The list of companies may have changed since, and only the engine can name their keys again.
  if (read && isDismissal(read) && !read.write && read.openedByRunId !== run.runId)
    context.closeRead();
  // A merge under way is finished as it began.
  if (state.rebuild || state.read?.write || table.hasHistory === needsHistory(entity)) return;
  if (table.hasHistory) {
    table.hasHistory = false;
    table.isPublished = false;
    state.unusedTables = [...(state.unusedTables ?? []), historyTableOf(table.name)];
  } else startRebuild(context);
}
