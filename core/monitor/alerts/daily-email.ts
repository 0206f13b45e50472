import pMap from 'p-map';
import { DAY_MS, isFuture } from '../../base/clock.js';
import { STATES_AT_ONCE } from '../../base/limits.js';
import type { Ports } from '../../base/ports.js';
import { faultsOfCopy, isFoundWrong } from '../../periods/closes.js';
import { lastOccurrenceMs } from '../../pipeline/1-read/schedule.js';
import { freshnessOf } from '../../pipeline/6-record/freshness.js';
import { localTime, zoned } from '../../settings/calendar.js';
import type { EntitySettings, Settings } from '../../settings/settings.js';
import { unlessDamaged } from '../../storage/documents.js';
import { lastDailyEmail, storeDailyEmail } from '../../storage/reports/alerts.js';
import { lastChecks } from '../../storage/reports/checks.js';
import { completenessOfCopy } from '../../storage/state/entity.js';
import { loadEntityState } from '../../storage/state/load.js';
import { keepTheHeads } from '../health/heads.js';
import { NOT_PROVEN, unprovenNote } from '../health/proof.js';
import type { Alert } from './compose.js';

interface EmailDay {
  readonly settings: Settings;
  readonly timeZone: string;
  readonly nowMs: number;
  /** When the email before this one was sent. */
  readonly sinceMs: number;
}

/** Sends the day's email if its time has come and it has not been sent. */
export async function sendDailyEmail(
  settings: Settings,
  ports: Ports,
  send: (email: Alert) => Promise<void>,
): Promise<void> {
  if (!settings.alerts.daily) return;
  const daily = zoned(settings.alerts.daily, settings.calendar);
  const nowMs = ports.clock.nowMs();
  const stored = await lastDailyEmail(ports.objects);
  const last = isFuture(stored?.sentAtMs, nowMs) ? undefined : stored;
  if (last && last.sentAtMs >= lastOccurrenceMs(daily, nowMs)) return;
  const sinceMs = last?.sentAtMs ?? nowMs - DAY_MS;
  // Sending comes first: dying in between repeats an email, where the other order would lose it.
  await send(await compose({ settings, timeZone: daily.timeZone, nowMs, sinceMs }, ports));
  await storeDailyEmail(ports.objects, { sentAtMs: nowMs });
}

async function compose(emailDay: EmailDay, ports: Ports): Promise<Alert> {
  const { settings, timeZone, nowMs } = emailDay;
  const entities = await pMap(settings.entities, (entity) => describe(entity, emailDay, ports), {
    concurrency: STATES_AT_ONCE,
  });
  const failedChecks = ((await lastChecks(ports.objects).catch(unlessDamaged))?.checks ?? [])
    .filter(({ check, verdict }) => verdict !== 'ok' && Object.hasOwn(settings.checks, check))
    .map(({ check }) => `The check ${check} is FAILING.`);
  const doubted = entities.filter(({ isSound }) => !isSound);
  const findings = [
    ...(doubted.length > 0 ? [`${doubted.length} of ${entities.length} tables not current`] : []),
    ...(failedChecks.length > 0 ? ['checks failing'] : []),
  ];
  const unproven = entities.filter(({ completeness }) => completeness === 'unproven');
  const caveat = unproven.length > 0 ? `; ${unproven.length} ${NOT_PROVEN}` : '';
  const body = [
    `The copy of ${settings.name} at ${localTime(nowMs, timeZone)}.`,
    ...failedChecks,
    unprovenNote(entities),
    ...[...doubted, ...entities.filter(({ isSound }) => isSound)].map(({ text }) => text),
    keepTheHeads(
      entities.map(({ head }) => head),
      'this email',
    ),
  ];
  return {
    subject: `Truecopy ${settings.name}: ${findings.join(', ') || 'every table is current'}${caveat}`,
    body: body.filter(Boolean).join('\n\n'),
  };
}

async function describe(entity: EntitySettings, emailDay: EmailDay, ports: Ports) {
  const { settings, timeZone, nowMs, sinceMs } = emailDay;
  const { state, damage } = await loadEntityState(entity.view, ports);
  const freshness = freshnessOf(state, entity, settings, nowMs);
  const { lapses, codes } = faultsOfCopy(state, entity, settings, nowMs);
  const doubts: string[] = [...lapses.map(({ code }) => code), ...codes];
  const isWrong = await isFoundWrong(entity, ports).catch(unlessDamaged);
  if (isWrong) doubts.push('verify-different');
  if (damage || isWrong === undefined) doubts.push('raw-damaged');
  const shown = (time: string | null) => time && localTime(Date.parse(time), timeZone);
  const restated = (state.restatements ?? [])
    .filter(({ atMs }) => atMs > sinceMs)
    .flatMap(({ periods, unclosedPeriods = [] }) => [...periods, ...unclosedPeriods]);
  const completeness = completenessOfCopy(state);
  const facts = {
    'Read up to': shown(freshness.lastReadAt) ?? 'never',
    'Last full read': shown(freshness.lastSweepAt) ?? 'never',
    'Proven complete': completeness && (completeness === 'proven' ? 'yes' : 'no'),
    'Newest event at the source': shown(freshness.newestEventAt),
    'Last change loaded': shown(freshness.lastLoadAt),
    'Last period closed': state.table?.closes?.toSorted((a, b) => b.endsMs - a.endsMs)[0]?.period,
    'Restated since the last email': [...new Set(restated)].join(', '),
    Head: state.ledgerHash ?? 'none yet',
  };
  const lines = Object.entries(facts).flatMap(([label, fact]) =>
    fact ? `  ${label}: ${fact}` : [],
  );
  const isSound = doubts.length === 0;
  const verdict = isSound ? 'current' : `NOT CURRENT (${doubts.join(', ')})`;
  const text = [`${entity.view}: ${verdict}`, ...lines].join('\n');
  return { view: entity.view, completeness, isSound, text, head: state.ledgerHash };
}
