import { DAY_MS } from '../../base/clock.js';
import type { CheckOutcome, EntityOutcome } from '../../base/outcome.js';
import type { Ports } from '../../base/ports.js';
import { meaningOf } from '../../base/problems.js';
import { readSentAlerts, writeSentAlerts } from '../../storage/reports/alerts.js';
import { type Alert, type Condition, composeAlert } from './compose.js';

const MAX_WRITE_ATTEMPTS = 5;

type Found = Pick<EntityOutcome, 'entity' | 'verdict' | 'problems'>;

interface ReportedRun {
  /** The source's name in the settings. */
  readonly name: string;
  /** Undefined where no run found them. */
  readonly runId?: string;
  readonly outcomes: readonly Found[];
  readonly checks?: readonly CheckOutcome[];
}

/**
 * Sends one alert for all that this run found and nobody was told of in the last day. A condition
 * that clears is remembered for its day too, so one that comes and goes is no louder than one that
 * stays, and a good run reads and writes nothing.
 */
export async function alertOnce(
  { name, runId, outcomes, checks = [] }: ReportedRun,
  ports: Ports,
  send: (alert: Alert) => Promise<void>,
): Promise<void> {
  const ofChecks = checks.map((check) => ({ ...check, entity: check.check }));
  const found = [...outcomes, ...ofChecks].flatMap(conditionsOf);
  if (found.length === 0) return;
  const { sentAtMs } = await readRecent(ports);
  const due = found.filter((condition) => !(keyOf(condition) in sentAtMs));
  if (due.length === 0) return;
  // Sending comes first: dying in between repeats an alert, where the other order would lose it.
  await send(composeAlert(name, runId, due));
  await remember(due, ports);
}

/** Overlapping runs are harmless, and the run that holds the entity reports for it. */
function conditionsOf({ entity, verdict, problems }: Found): Condition[] {
  return problems
    .filter(({ code }) => meaningOf(code).verdict !== 'skipped')
    .map((problem) => ({ entity, verdict, ...problem }));
}

function keyOf({ entity, code, occasion }: Condition): string {
  return [code, entity, occasion].filter(Boolean).join(' ');
}

const quietMsOf = (key: string) => meaningOf(key.replace(/ .*/s, '')).quietDays * DAY_MS;

async function readRecent(ports: Ports) {
  const { sent, version } = await readSentAlerts(ports);
  const { clock } = ports;
  const recent = sent.filter(([key, atMs]) => Math.abs(clock.nowMs() - atMs) < quietMsOf(key));
  return { sentAtMs: Object.fromEntries(recent), version };
}

async function remember(conditions: readonly Condition[], ports: Ports): Promise<void> {
  for (let attempt = 0; attempt < MAX_WRITE_ATTEMPTS; attempt++) {
    const { sentAtMs, version } = await readRecent(ports);
    for (const condition of conditions) sentAtMs[keyOf(condition)] = ports.clock.nowMs();
    if (await writeSentAlerts(ports.state, { sentAtMs }, version)) return;
  }
}
