import { DAY_MS } from '../base/clock.js';
import { SettingsError } from '../base/errors.js';
import type { Ports } from '../base/ports.js';
import { meaningOf } from '../base/problems.js';
import { counted } from '../base/wording.js';
import { everyRowReadSinceMs, freshnessOf, maxLagOf } from '../pipeline/6-record/freshness.js';
import {
  findPeriod,
  localTime,
  type Period,
  periodAfter,
  startOfDayMs,
} from '../settings/calendar.js';
import type { Calendar } from '../settings/finance.js';
import type { EntitySettings, Settings } from '../settings/settings.js';
import type { Close } from '../storage/closes.js';
import type { EntityState } from '../storage/state/entity.js';
import { lastVerification } from '../storage/verify/result.js';
import { closedElsewhere } from './closed-elsewhere.js';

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

/** Throws for what no force can overrule, since a close cannot be undone. */
export function closablePeriod(calendar: Calendar, name: string, nowMs: number) {
  const period = findPeriod(calendar, name);
  if (nowMs < startOfDayMs(period.from, calendar.timeZone)) {
    throw new SettingsError(`${name} cannot be closed: it begins on ${period.from}.`);
  }
  return { period, next: periodAfter(calendar, period) };
}

/** What stands against relying on the copy now: its lapses, and the faults of its last sync. */
export function faultsOfCopy(
  state: EntityState,
  entity: EntitySettings,
  settings: Settings,
  nowMs: number,
) {
  const maxLag = maxLagOf(entity);
  const codes = [...new Set(state.lastSync?.codes)].filter(
    (code) => !['age', 'figures'].includes(meaningOf(code).about),
  );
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
  const { lapses, codes } = faultsOfCopy(state, entity, settings, nowMs);
  const objections = lapses.map(({ message }) => `The copy is stale. ${message}`);
  if (codes.length > 0) {
    objections.push(
      `The last sync ended ${state.lastSync?.verdict} (${codes.join(', ')}). \`truecopy status\` says how to fix it.`,
    );
  }
  if (await isFoundWrong(entity, ports)) {
    objections.push('The last `truecopy verify` found wrong rows. Fix them, and verify again.');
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
      `At the last read, the source's clock showed ${localTime(sourceMs, timeZone)}, and the revision window is open until ${settledAt}. Once the source has passed that time, run \`truecopy sync --sweep\`. If its date is right and this machine's is not, correct this machine's clock.`,
    );
  } else if ((everyRowReadSinceMs(state) ?? 0) < settledAtMs) {
    objections.push(
      `No sweep ${entity.created ? 'of every row ' : ''}has begun since the revision window ended, ${settledAt}. Run \`truecopy sync --sweep\`.`,
    );
  }
  return objections;
}
