import { DAY_MS } from '../clock.js';
import { closedElsewhere } from '../copies/closed-elsewhere.js';
import { SettingsError } from '../errors.js';
import type { EntityState } from '../flow/state.js';
import type { Ports } from '../ports.js';
import type { ProblemCode } from '../record/outcome.js';
import type { Calendar } from '../settings/finance.js';
import type { EntitySettings, Settings } from '../settings/settings.js';
import { lastVerification } from '../verify/result.js';
import { counted } from '../wording.js';
import { findPeriod, localTime, type Period, periodAfter, startOfDayMs } from './calendar.js';
import { everyRowReadSinceMs, freshnessOf, maxLagOf } from './freshness.js';

/**
 * A closed period. Its rows are the versions that were live at `cutMs`, and history only grows, so
 * nothing changes them. It holds its own bounds, so no later setting does either.
 */
export interface Close {
  readonly period: string;
  readonly nextPeriod: string;
  /** Its first day. */
  readonly from: string;
  /** The property that placed rows in it, and the values that did: the first, and the first after. */
  readonly date: string;
  readonly startsMs: number;
  readonly endsMs: number;
  readonly closedAtMs: number;
  /** The time of the last merge before it. */
  readonly cutMs: number;
  readonly rows: number;
  /** By property, over all groups. Each review checks the reported rows against them. */
  readonly totals: Readonly<Record<string, string>>;
  /** The objections that `--force` overruled. */
  readonly overruled: readonly string[];
}

/** A restatement is no fault of the copy, and staleness is judged afresh. */
const NO_OBSTACLE: readonly ProblemCode[] = ['restated', 'not-ready', 'lag-exceeded'];

/** Throws where the name was closed for other days, as when each fiscal year has a P1. */
export function closeOf(state: EntityState, { name, from, before }: Period): Close | undefined {
  const close = state.table?.closes?.find(({ period }) => period === name);
  if (!close || (close.from < before && Date.parse(from) < close.endsMs)) return close;
  throw new SettingsError(
    `${name} was closed as the period from ${close.from}, and now begins on ${from}. Give this one a name of its own under calendar.periods.`,
  );
}

/** Only a comparison with the source finds this, and no sync clears it. */
export async function isFoundWrong({ view }: EntitySettings, { objects }: Ports): Promise<boolean> {
  return (await lastVerification(objects, view))?.verdict === 'different';
}

/** Throws for what no force can mend, since a close cannot be undone. */
export function closablePeriod(calendar: Calendar, name: string, nowMs: number) {
  const period = findPeriod(calendar, name);
  if (nowMs < startOfDayMs(period.from, calendar.timeZone)) {
    throw new SettingsError(`${name} cannot be closed: it begins on ${period.from}.`);
  }
  return { period, next: periodAfter(calendar, period) };
}

/** What stands against relying on the copy now: its lapses, and the faults of its last sync. */
export function doubtsAbout(
  state: EntityState,
  entity: EntitySettings,
  settings: Settings,
  nowMs: number,
) {
  const maxLag = maxLagOf(entity);
  const codes = [...new Set(state.lastSync?.codes)].filter((code) => !NO_OBSTACLE.includes(code));
  return { ...freshnessOf(state, { ...entity, maxLag }, settings, nowMs), codes };
}

/** The source's clock at the last read, if by ours that read came after `sinceMs`. Else `sinceMs`. */
function sourceTimeMs({ companies }: EntityState, sinceMs: number): number {
  const timesMs = Object.values(companies).flatMap(({ answeredMs, lastReadAtMs = 0 }) =>
    answeredMs !== undefined && lastReadAtMs >= sinceMs ? answeredMs : [],
  );
  return timesMs.length > 0 ? Math.max(...timesMs) : sinceMs;
}

/** Why the period should not be closed now, in sentences. */
export async function objectionsToClose(
  state: EntityState,
  entity: EntitySettings,
  settings: Settings,
  period: Period,
  ports: Ports,
): Promise<string[]> {
  const nowMs = ports.clock.nowMs();
  const { timeZone } = settings.calendar;
  const { lapses, codes } = doubtsAbout(state, entity, settings, nowMs);
  const objections = lapses.map(({ message }) => `The copy is stale. ${message}`);
  if (codes.length > 0) {
    objections.push(
      `The last sync ended ${state.lastSync?.verdict} (${codes.join(', ')}). \`truecopy status\` says how to mend it.`,
    );
  }
  if (await isFoundWrong(entity, ports)) {
    objections.push('The last `truecopy verify` found wrong rows. Mend them, and verify again.');
  }
  const elsewhere = await closedElsewhere(entity, settings, period.name, ports);
  if (elsewhere) objections.push(elsewhere);
  const settledAtMs = startOfDayMs(period.before, timeZone) + entity.revisionWindow;
  const settledAt = localTime(settledAtMs, timeZone);
  const sourceMs = sourceTimeMs(state, settledAtMs);
  if (nowMs < settledAtMs) {
    const window = counted(entity.revisionWindow / DAY_MS, 'day');
    objections.push(
      `Edits to ${period.name} may still arrive: its \`revisionWindow\` of ${window} is open until ${settledAt}.`,
    );
  } else if (sourceMs < settledAtMs - DAY_MS) {
    objections.push(
      `At the last read, the source's clock showed ${localTime(sourceMs, timeZone)}, and the revision window is open until ${settledAt}. Check this machine's clock, and run \`truecopy sync --sweep\`.`,
    );
  } else if ((everyRowReadSinceMs(state) ?? 0) < settledAtMs) {
    objections.push(
      `No sweep ${entity.created ? 'of every row ' : ''}has begun since the revision window ended, ${settledAt}. Run \`truecopy sync --sweep\`.`,
    );
  }
  return objections;
}
