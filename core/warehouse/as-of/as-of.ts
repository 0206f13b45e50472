import { DateTime } from 'luxon';
import pMap from 'p-map';
import { isFuture, isoTime, timestampText } from '../../base/clock.js';
import { SettingsError, TruecopyError } from '../../base/errors.js';
import { STATES_AT_ONCE } from '../../base/limits.js';
import type { Ports } from '../../base/ports.js';
import { needsHistory, viewNamesOf } from '../../settings/kept.js';
import type { EntitySettings, Settings } from '../../settings/settings.js';
import { getCommitRecord } from '../../storage/raw/commit-log.js';
import { readEntityState } from '../../storage/state/load.js';
import { renderSql } from '../sql/render.js';
import { HEALTH_VIEWS } from '../views/health-views.js';
import { extraViews, historyValues, type View } from '../views/history-views.js';
import type { SqlTarget } from '../views/shown-columns.js';

const DAY_ALONE = /^\d{4}-\d\d-\d\d$/;
const DAY_FIRST = /^\d{4}-\d\d-\d\d([T ]|$)/i;

/** A time with no offset is in the business's zone, and a day alone means its end. */
export function parseAsOf(written: string, timeZone: string): number {
  const text = written.trim();
  const iso = DateTime.fromISO(text, { zone: timeZone });
  const time = iso.isValid ? iso : DateTime.fromSQL(text, { zone: timeZone });
  if (!time.isValid || !DAY_FIRST.test(text)) {
    throw new SettingsError(
      `--as-of ${written} is not a time. Write 2026-03-02, "2026-03-02 07:00" or 2026-03-02T07:00:00Z.`,
    );
  }
  return (DAY_ALONE.test(text) ? time.endOf('day') : time).toMillis();
}

export interface Past {
  readonly settings: Settings;
  readonly ports: Pick<Ports, 'state' | 'objects' | 'clock'>;
  readonly asOfMs: number;
}

interface PastViews {
  readonly views: View[];
  /** Why each of the other views cannot be shown as it stood, by its name. */
  readonly refusals: Map<string, Error>;
}

export function everyViewOf({ entities }: Settings): string[] {
  return [...entities.flatMap(viewNamesOf), ...HEALTH_VIEWS.map(({ name }) => name)];
}

/** The health views and those of the entities, as they stood. */
export async function pastViews(
  past: Past,
  target: SqlTarget,
  entities = past.settings.entities,
): Promise<PastViews> {
  const views: View[] = [];
  const refusals = new Map<string, Error>();
  const asOf = timestampText(past.asOfMs);
  for (const { name: view, since } of HEALTH_VIEWS) {
    const select = since && renderSql(target, 'history/view-journal', { view, since, asOf });
    if (select) views.push({ view, select });
    else
      refusals.set(view, noHistory(view, '_runs has the verdict and the last read of each run.'));
  }
  const add = async (entity: EntitySettings) => {
    try {
      views.push(...(await pastViewsOf(entity, past, target)));
    } catch (error) {
      if (!(error instanceof TruecopyError)) throw error;
      for (const view of viewNamesOf(entity)) refusals.set(view, error);
    }
  };
  await pMap(entities, add, { concurrency: STATES_AT_ONCE });
  return { views, refusals };
}

async function pastViewsOf(entity: EntitySettings, past: Past, target: SqlTarget): Promise<View[]> {
  const { settings, ports, asOfMs } = past;
  const { view } = entity;
  if (!needsHistory(entity)) {
    throw noHistory(view, 'Set `history: true` on its entity: the next sync fills it from raw.');
  }
  const { table, read } = await readEntityState(view, ports);
  const isBehind = read?.write && !read.history?.isDone && read.write.loadedAtMs <= asOfMs;
  const firstLoadMs = table?.firstLoadMs ?? (await firstLoadOf(view, ports));
  if (!table?.hasHistory || isBehind || firstLoadMs === undefined) {
    throw new TruecopyError(
      'table-missing',
      `The history of ${view} is not complete yet. Let the run finish, or run \`truecopy sync\`.`,
    );
  }
  const nowMs = ports.clock.nowMs();
  if (isFuture(table.loadedAtMs, nowMs) && !isFuture(asOfMs, nowMs)) {
    throw new TruecopyError(
      'table-missing',
      `Rows of ${view} are dated ${isoTime(table.loadedAtMs)}, which by this clock is still to come. Once the clock is right, \`truecopy sync\` corrects their times.`,
    );
  }
  if (asOfMs < firstLoadMs) {
    throw new SettingsError(
      `${view} was first loaded at ${isoTime(firstLoadMs)}, so the copy cannot say what it held at ${isoTime(asOfMs)}. Give --as-of a time since that first load.`,
    );
  }
  const subject = { target, table, entity, calendar: settings.calendar, asOfMs };
  const select = renderSql(target, 'history/view-live', historyValues(subject));
  return [{ view, select }, ...extraViews(subject).views];
}

async function firstLoadOf(view: string, { objects }: Past['ports']): Promise<number | undefined> {
  for (let number = 1; ; number++) {
    const { entry } = (await getCommitRecord(objects, view, number)) ?? {};
    if (!entry || entry.kind === 'merged') return entry?.atMs;
  }
}

function noHistory(view: string, fix: string): SettingsError {
  return new SettingsError(`${view} keeps no history, so --as-of cannot show it. ${fix}`);
}

export function notAView(what: string): SettingsError {
  return new SettingsError(
    `The query reads ${what} as it is today, so --as-of cannot answer it. Name the copy's views instead, without their database.`,
  );
}
