import { archiveRuleOf } from '../../settings/archive.js';
import { dayZoneOf } from '../../settings/calendar.js';
import { extraViewsOf, needsHistory } from '../../settings/kept.js';
import type { EntitySettings } from '../../settings/settings.js';
import { companiesOf } from '../../source/companies.js';
import { checksumOf } from '../../storage/documents.js';
import type { EntityState } from '../../storage/state/entity.js';
import type { OpenRun } from '../../storage/state/run.js';
import type { Table } from '../../storage/state/table.js';
import type { ViewSubject } from '../../warehouse/views/view-subject.js';
import { omissionsNow } from '../1-read/follow-omissions.js';
import type { EngineContext, StepContext } from '../context.js';

/** Raise it when publishing makes something else, so that the views which exist are made again. */
const VIEWS_VERSION = 3;

export function viewSettingsOf({
  entity,
  settings,
  run,
}: Pick<StepContext, 'entity' | 'settings'> & { run: Pick<OpenRun, 'standing'> }): string {
  const { businessDate, periods } = entity;
  const { calendar } = settings;
  const zone = dayZoneOf(entity, calendar);
  const shape = needsHistory(entity) && [businessDate, periods, { ...calendar, timeZone: zone }];
  const { withdrawnBy, formers } = run.standing ?? {};
  const omitted = formers && omissionsNow({ entity, settings });
  const archives = archiveRuleOf(entity) && 'archive';
  const ifSet = [withdrawnBy, formers, omitted, archives].filter((part) => part !== undefined);
  return checksumOf(JSON.stringify([VIEWS_VERSION, extraViewsOf(entity), shape, ...ifSet]));
}

export function viewSubjectOf(context: EngineContext, table: Table): ViewSubject {
  const { entity, settings } = context;
  return { target: context.engine(), table, entity, calendar: settings.calendar };
}

/** Whether a copy that is back in the settings has been swept, with no deletes left waiting. */
export function hasCaughtUp({ table, companies }: EntityState, entity: EntitySettings): boolean {
  if (!table) return false;
  return companiesOf(entity, table.schema).every((name = '') => {
    const company = companies[name];
    return company?.definition !== undefined && !company.refusal;
  });
}
