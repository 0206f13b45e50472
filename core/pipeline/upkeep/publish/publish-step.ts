import { setHasLeft } from '../../../storage/state/entity-transitions.js';
import type { Table } from '../../../storage/state/table.js';
import { notePublished } from '../../../storage/state/table-transitions.js';
import { extraViews } from '../../../warehouse/views/history-views.js';
import { replaceViews } from '../../7-publish/replace-views.js';
import { viewSettingsOf, viewSubjectOf } from '../../7-publish/view-settings.js';
import type { EngineContext } from '../../context.js';
import { execute } from '../../table.js';
import { carryCloses } from '../copies/former-copies.js';
import { followSettings, hasCaughtUp, standingOf } from '../copies/standing.js';
import { purgeFormerCopies } from '../purge/former-copies.js';
import { dismissUnlisted } from './dismissal.js';

/** Points the views at the table, then drops the views and tables that are no longer wanted. */
export async function publishStep(context: EngineContext, table: Table): Promise<void> {
  const { state, run, entity, settings, ports } = context;
  await dismissUnlisted(context, table);
  if (state.read) return;
  const register = await followSettings(settings, ports);
  run.standing = standingOf(register, entity);
  await purgeFormerCopies(context);
  const lostRows = await carryCloses(context, table);
  const { views, hasPeriods, faults } = extraViews(viewSubjectOf(context, table));
  if (hasCaughtUp(state, entity)) setHasLeft(state, false);
  await replaceViews(context, table, state.hasLeft ? undefined : views, register);
  for (const unused of state.unusedTables ?? []) {
    await execute(context, 'drop-table', { table: unused });
  }
  notePublished(state, table, {
    viewSettings: viewSettingsOf(context),
    viewFaults: [...faults, ...lostRows],
    review: hasPeriods && table.closes?.length ? {} : undefined,
  });
}
