import { DateTime, Duration } from 'luxon';
import { DAY_MS, HOUR_MS, isoTime } from '../../base/clock.js';
import type { Problem } from '../../base/outcome.js';
import { localTime, zoned } from '../../settings/calendar.js';
import type { EntitySettings, Settings } from '../../settings/settings.js';
import type { CompanyState } from '../../storage/state/company.js';
import type { EntityState, StoredFreshness } from '../../storage/state/entity.js';
import { lastOccurrenceMs } from '../1-read/schedule.js';

export interface Freshness extends StoredFreshness {
  /** The promises that are broken now. */
  readonly lapses: readonly Problem[];
}

interface Deadline {
  readonly atMs: number;
  readonly lapse: Problem;
}

type Timing = Pick<Settings, 'sweep' | 'calendar'>;

/** For an entity that makes no promise of its own: a daily run, or its own cadence, and some slack. */
export function maxLagOf({ maxLag, stamp, sweepEvery = 0 }: EntitySettings): number {
  return maxLag ?? Math.max(DAY_MS, stamp ? 0 : sweepEvery) + 2 * HOUR_MS;
}

export function freshnessOf(
  state: EntityState,
  entity: EntitySettings,
  settings: Timing,
  nowMs: number,
): Freshness {
  const companies = listedIn(state);
  const readAtMs = earliest(companies, 'lastReadAtMs');
  const sweptAtMs = earliest(companies, 'lastSweepAtMs');
  const isSweptNightly = (entity.sweepEvery ?? DAY_MS) === DAY_MS;
  const deadlines = [
    readyDeadline(entity, settings, nowMs, isSweptNightly ? sweptAtMs : readAtMs),
    lagDeadline(entity, settings, nowMs, readAtMs),
  ].filter((deadline) => deadline !== undefined);
  const staleAtMs = deadlines.map(({ atMs }) => atMs).sort((a, b) => a - b)[0];
  return {
    entity: entity.name,
    view: entity.view,
    newestEventAt: newestEvent(companies, entity),
    lastReadAt: timeOrNull(readAtMs),
    lastSweepAt: timeOrNull(sweptAtMs),
    lastLoadAt: timeOrNull(state.table?.loadedAtMs),
    verdict: state.lastSync?.verdict ?? null,
    staleAt: timeOrNull(staleAtMs),
    lapses: deadlines.filter(({ atMs }) => atMs <= nowMs).map(({ lapse }) => lapse),
  };
}

function listedIn({ companies, listedCompanies = Object.keys(companies) }: EntityState) {
  return listedCompanies.map((name) => companies[name]);
}

/** Where sweeps go by day, a night's reads only a share of the older rows. */
export function everyRowReadSinceMs(state: EntityState): number | undefined {
  return earliest(listedIn(state), 'reconciledAtMs');
}

const timeOrNull = (timeMs: number | undefined) => (timeMs === undefined ? null : isoTime(timeMs));

function earliest(
  companies: readonly (CompanyState | undefined)[],
  time: 'lastReadAtMs' | 'lastSweepAtMs' | 'reconciledAtMs',
): number | undefined {
  const timeMs = Math.min(...companies.map((company) => company?.[time] ?? -Infinity));
  return Number.isFinite(timeMs) ? timeMs : undefined;
}

function newestEvent(
  companies: readonly (CompanyState | undefined)[],
  { stampTimeZone }: EntitySettings,
): string | null {
  const stamps = companies.flatMap((company) => company?.newestStamp ?? []).sort();
  return DateTime.fromSQL(stamps.at(-1) ?? '', { zone: stampTimeZone })
    .toUTC()
    .toISO();
}

/** A night's work is whatever began at or after `sweep.at`, and it is due at the next `readyBy`. */
function readyDeadline(
  { readyBy }: EntitySettings,
  { sweep, calendar }: Timing,
  nowMs: number,
  doneAtMs: number | undefined,
): Deadline | undefined {
  if (!readyBy) return undefined;
  const daily = zoned(readyBy, calendar);
  const dueAtMs = lastOccurrenceMs(daily, nowMs);
  const next = (time: typeof daily, afterMs: number) => lastOccurrenceMs(time, afterMs, -1);
  const shown = (timeMs: number) => localTime(timeMs, daily.timeZone);
  const last = doneAtMs === undefined ? 'There has been none' : `The last began ${shown(doneAtMs)}`;
  return {
    atMs: doneAtMs === undefined ? dueAtMs : next(daily, next(sweep, doneAtMs)),
    lapse: {
      code: 'not-ready',
      // Deadlines are 23 hours apart when the clocks go forward, and each miss must be told.
      occasion: isoTime(dueAtMs),
      message: `The night's read was not complete by ${shown(dueAtMs)}. ${last}. \`truecopy sync\` catches up.`,
    },
  };
}

function lagDeadline(
  { maxLag }: EntitySettings,
  { calendar }: Timing,
  nowMs: number,
  readAtMs: number | undefined,
): Deadline | undefined {
  if (maxLag === undefined) return undefined;
  const allowed = Duration.fromMillis(maxLag, { locale: 'en' }).rescale().toHuman();
  const last =
    readAtMs === undefined
      ? 'has not been read yet'
      : `was last read ${localTime(readAtMs, calendar.timeZone)}`;
  return {
    atMs: readAtMs === undefined ? nowMs : readAtMs + maxLag + 1,
    lapse: {
      code: 'lag-exceeded',
      message: `The source ${last}, and may lag by ${allowed}. \`truecopy sync\` catches up.`,
    },
  };
}
