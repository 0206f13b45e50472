import { DateTime } from 'luxon';
import { SettingsError } from '../base/errors.js';
import type { Calendar, DailyTime } from './finance.js';
import { didYouMean } from './nearest.js';
import type { EntitySettings } from './settings.js';

/** Days are `YYYY-MM-DD`; `from` is included and `before` is not. */
export interface Period {
  readonly name: string;
  readonly from: string;
  readonly before: string;
}

const MONTH = /^[12]\d{3}-(0[1-9]|1[0-2])$/;

function later(day: string, step: { days: number } | { months: number }): string {
  return DateTime.fromISO(day, { zone: 'UTC' }).plus(step).toISODate() as string;
}

/** In order of time. Undefined where periods are calendar months. */
export function fiscalPeriodsOf({ periods }: Calendar): Period[] | undefined {
  return (
    periods &&
    Object.entries(periods)
      .map(([name, { from, to }]) => ({ name, from, before: later(to, { days: 1 }) }))
      .sort((a, b) => a.from.localeCompare(b.from))
  );
}

export function findPeriod(calendar: Calendar, name: string): Period {
  const fiscal = fiscalPeriodsOf(calendar);
  if (!fiscal) {
    if (!MONTH.test(name)) {
      throw new SettingsError(
        `${name} is not a month. Write one as 2026-02, or list fiscal periods under calendar.periods.`,
      );
    }
    return { name, from: `${name}-01`, before: later(`${name}-01`, { months: 1 }) };
  }
  const period = fiscal.find((each) => each.name === name);
  if (period) return period;
  const names = fiscal.map((each) => each.name);
  const hint = didYouMean(name, names) || ` It runs from ${names[0]} to ${names.at(-1)}.`;
  throw new SettingsError(`calendar.periods has no period named ${name}.${hint}`);
}

export function periodAfter(calendar: Calendar, { name, before }: Period): Period {
  const fiscal = fiscalPeriodsOf(calendar);
  const next = fiscal
    ? fiscal.find(({ from }) => from === before)
    : findPeriod(calendar, before.slice(0, 7));
  if (next) return next;
  throw new SettingsError(
    `Changes to ${name} would be booked in the period after it. Add that to calendar.periods, from ${before}.`,
  );
}

export function startOfDayMs(day: string, timeZone: string): number {
  return DateTime.fromISO(day, { zone: timeZone }).toMillis();
}

export function areTimesLocal({ stampTimeZone, timesAreLocal }: EntitySettings): boolean {
  return timesAreLocal ?? stampTimeZone !== 'UTC';
}

/** Where the days of an entity's stored times begin. Local time is stored as if it were UTC. */
export function dayZoneOf(entity: EntitySettings, calendar: Calendar): string {
  return areTimesLocal(entity) ? 'UTC' : calendar.timeZone;
}

export function zoned({ at, timeZone }: DailyTime, calendar: Calendar): Required<DailyTime> {
  return { at, timeZone: timeZone ?? calendar.timeZone };
}

/** `2026-03-02 07:00 Europe/Berlin`. */
export function localTime(timeMs: number, timeZone: string): string {
  const time = DateTime.fromMillis(timeMs, { zone: timeZone, locale: 'en' });
  return `${time.toFormat('yyyy-MM-dd HH:mm')} ${timeZone}`;
}
