import type { Table } from '../../../storage/state/table.js';
import { extraViews } from '../../../warehouse/views/history-views.js';
import { replaceViews } from '../../7-publish/replace-views.js';
import { viewSettingsOf, viewSubjectOf } from '../../7-publish/view-settings.js';
import type { Context } from '../../context.js';
import { execute } from '../../table.js';
import { carryCloses } from '../copies/former-copies.js';
import { followSettings, hasCaughtUp, standingOf } from '../copies/standing.js';
import { purgeFormerCopies } from '../purge/former-copies.js';
import { dismissUnlisted } from './dismissal.js';

/** Points the views at the table, then drops the views and tables that are no longer wanted. */
export async function publishStep(context: Context): Promise<void> {
  const { state, run, entity, settings, ports } = context;
  const table = state.table as Table;
  await dismissUnlisted(context);
  if (state.read) return;
  const register = await followSettings(settings, ports);
  run.standing = standingOf(register, entity);
  await purgeFormerCopies(context);
  const lostRows = await carryCloses(context);
  const { views, hasPeriods, faults } = extraViews(viewSubjectOf(context));
  if (hasCaughtUp(state, entity)) state.hasLeft = undefined;
  await replaceViews(context, state.hasLeft ? undefined : views, register);
  for (const unused of state.unusedTables ?? []) {
    await execute(context, 'drop-table', { table: unused });
  }
  state.unusedTables = undefined;
  table.isPublished = true;
  table.viewSettings = viewSettingsOf(context);
  table.viewFaults = [...faults, ...lostRows];
  table.review = hasPeriods && table.closes?.length ? {} : undefined;
}
