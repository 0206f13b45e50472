import { carryCloses } from '../copies/former-copies.js';
import type { Register } from '../copies/register.js';
import { followSettings, hasCaughtUp, standingOf } from '../copies/standing.js';
import { dayZoneOf } from '../finance/calendar.js';
import type { Context } from '../flow/context.js';
import type { Table } from '../flow/state.js';
import { extraViewsOf, needsHistory } from '../history/kept.js';
import { extraViews, type View, type ViewSubject } from '../history/views.js';
import { dismissUnlisted } from '../plan/dismissal.js';
import { omissionsNow } from '../purge/follow-omissions.js';
import { purgeFormerCopies } from '../purge/former-copies.js';
import { viewColumns } from '../sql/columns.js';
import { statement } from '../sql/render.js';
import { checksumOf } from '../stored.js';
import { execute } from './table.js';

export function viewSettingsOf({ entity, settings, run }: Context): string {
  const { businessDate, periods } = entity;
  const { calendar } = settings;
  const zone = dayZoneOf(entity, calendar);
  const shape = needsHistory(entity) && [businessDate, periods, { ...calendar, timeZone: zone }];
  const { withdrawnBy, formers } = run.standing ?? {};
  const omitted = formers && omissionsNow({ entity, settings });
  const ifSet = [withdrawnBy, formers, omitted].filter((part) => part !== undefined);
  return checksumOf(JSON.stringify([extraViewsOf(entity), shape, ...ifSet]));
}

export function viewSubjectOf(context: Context): ViewSubject {
  const { state, entity, settings } = context;
  const table = state.table as Table;
  return { target: context.engine(), table, entity, calendar: settings.calendar };
}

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

/** With no `views`, the entity has none at all. An older database file may have brought some back. */
async function replaceViews(
  context: Context,
  views: readonly View[] | undefined,
  { copies }: Register,
) {
  const { state, run, entity } = context;
  const engine = context.engine();
  const table = state.table as Table;
  // A view that was withdrawn in this run needs a new statement, though its text is the same.
  const occasion = [
    run.runId,
    state.readsOpened,
    state.ledgerLength,
    run.standing?.withdrawnBy,
  ].join();
  const send = (name: string, values: object) =>
    engine.execute(statement(engine, name, values, occasion));
  const columns = viewColumns(engine.dialect, table.schema);
  await send(views ? 'create-view' : 'drop-view', {
    view: entity.view,
    table: table.name,
    columns,
  });
  for (const view of views ?? []) await send('history/create-view', view);
  const made = views?.map(({ view }) => view) ?? [];
  const ofOthers = copies.flatMap((copy) =>
    copy.hasLeft || copy.view === entity.view ? [] : copy.views,
  );
  for (const view of table.extraViews ?? []) {
    if (!made.includes(view) && !ofOthers.includes(view)) await send('drop-view', { view });
  }
  table.extraViews = made;
}
