import type { KeyParts } from '../../core/base/exchange.js';
import type { TextRow } from '../../core/base/ports.js';
import { withoutValues } from '../../core/monitor/alerts/without-values.js';
import {
  type ClosedPeriod,
  type CloseSummary,
  closedPeriodsOf,
} from '../../core/monitor/health/closed-periods.js';
import { type ReportData, reportDataOf } from '../../core/monitor/health/report-data.js';
import type { Status } from '../../core/monitor/health/status.js';
import { keyPartsOf } from '../../core/schema/keys.js';
import { findEntity } from '../../core/settings/parse.js';
import type { Settings } from '../../core/settings/settings.js';
import { readEntityState } from '../../core/storage/state/load.js';
import type { Backend } from '../base/backend.js';
import { textRowsOf } from '../output/results.js';

const MAX_DELETED_ROWS = 12;

/** All that the page shows, and what `report --json` prints. */
export interface Report extends Omit<ReportData, 'latestDeletedRows'> {
  readonly status: Status;
  readonly timeZone: string;
  readonly latestDeletedRows: readonly {
    readonly view: string;
    readonly runId: string;
    readonly deletedAt: string;
    readonly key: KeyParts;
    /** Null where values are not shown. */
    readonly row: TextRow | null;
  }[];
  readonly closedPeriods: readonly ClosedPeriod[];
}

export async function gatherReport(
  settings: Settings,
  backend: Pick<Backend, 'ports' | 'query'>,
  status: Status,
  { days, showsValues }: { days: number; showsValues: boolean },
): Promise<Report> {
  const ports = await backend.ports({ onlyLooks: true });
  const data = await reportDataOf(settings, ports, status, {
    days,
    maxDeletedRows: MAX_DELETED_ROWS,
  });
  const query = async (sql: string) => textRowsOf(await backend.query(sql));
  const closedPeriods: ClosedPeriod[] = [];
  for (const { entity: name } of status.entities) {
    const entity = findEntity(settings, name);
    if (!entity.periods) continue;
    const state = await readEntityState(entity.view, ports);
    closedPeriods.push(...(await closedPeriodsOf(entity, state, query)));
  }
  const latestDeletedRows = data.latestDeletedRows.map(({ view, runId, deletedAt, key, row }) => ({
    view,
    runId,
    deletedAt,
    key: keyPartsOf(key),
    row: showsValues ? row : null,
  }));
  const { timeZone } = settings.calendar;
  const report = { status, timeZone, ...data, latestDeletedRows, closedPeriods };
  return showsValues ? report : withMessagesCut(report);
}

function withMessagesCut(report: Report): Report {
  const { status, incidents, closedPeriods } = report;
  const cut = <T extends { message: string }>(one: T) => ({
    ...one,
    message: withoutValues(one.message),
  });
  const cutClose = <T extends CloseSummary>(close: T) => ({
    ...close,
    overruled: close.overruled.map(withoutValues),
  });
  const entities = status.entities.map((entity) => ({
    ...entity,
    open: entity.open.map(cut),
    closedPeriods: entity.closedPeriods.map(cutClose),
  }));
  return {
    ...report,
    status: { ...status, entities, open: status.open.map(cut) },
    incidents: incidents.map(cut),
    closedPeriods: closedPeriods.map((closed) => ({
      ...cutClose(closed),
      failure: closed.failure && withoutValues(closed.failure),
    })),
  };
}
