import { z } from 'zod';
import { DAY_MS } from '../../base/clock.js';
import type { CheckOutcome, EntityOutcome } from '../../base/outcome.js';
import type { Ports } from '../../base/ports.js';
import { meaningOf } from '../../base/problems.js';
import { decodeDocument, encodeDocument, withMembers } from '../../storage/documents.js';
import { ALERTS_KEY } from '../../storage/layout.js';
import { type Alert, type Condition, composeAlert } from './compose.js';

const MAX_WRITE_ATTEMPTS = 5;

interface StoredAlerts {
  /** By problem code, entity and occasion. */
  readonly sentAtMs: Readonly<Record<string, number>>;
}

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
  const { sentAtMs } = await readSent(ports);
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

async function readSent({ state, clock, log }: Ports) {
  const stored = await state.read(ALERTS_KEY);
  let sent: [string, number][] = [];
  try {
    if (stored)
      sent = Object.entries(
        decodeDocument<StoredAlerts>(
          stored.text,
          ALERTS_KEY,
          withMembers({ sentAtMs: z.record(z.string(), z.number()) }),
        ).sentAtMs,
      );
  } catch {
    log({ level: 'warn', message: `${ALERTS_KEY} is damaged, so an alert may be sent again.` });
  }
  const recent = sent.filter(([key, atMs]) => Math.abs(clock.nowMs() - atMs) < quietMsOf(key));
  return { sentAtMs: Object.fromEntries(recent), version: stored?.version };
}

async function remember(conditions: readonly Condition[], ports: Ports): Promise<void> {
  for (let attempt = 0; attempt < MAX_WRITE_ATTEMPTS; attempt++) {
    const { sentAtMs, version } = await readSent(ports);
    for (const condition of conditions) sentAtMs[keyOf(condition)] = ports.clock.nowMs();
    const text = encodeDocument({ sentAtMs });
    if (await ports.state.write(ALERTS_KEY, text, version)) return;
  }
}
