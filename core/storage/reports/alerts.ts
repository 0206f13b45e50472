import { z } from 'zod';
import type { ObjectStore, Ports, StateStore } from '../../base/ports.js';
import {
  decodeDocument,
  encodeDocument,
  getDocument,
  putDocument,
  unlessDamaged,
  withMembers,
} from '../documents.js';
import { ALERTS_KEY, DAILY_EMAIL_KEY } from '../layout.js';

const sentAlerts = z.object({
  /** By problem code, entity and occasion. */
  sentAtMs: z.record(z.string(), z.number()),
});

const sentEmail = z.object({ sentAtMs: z.number() });

type SentAlerts = z.output<typeof sentAlerts>;
type SentEmail = z.output<typeof sentEmail>;

/** A damaged record counts as empty. */
export async function readSentAlerts({ state, log }: Ports) {
  const stored = await state.read(ALERTS_KEY);
  let sent: [key: string, atMs: number][] = [];
  try {
    const fromFormat1 = withMembers<SentAlerts>(sentAlerts.shape);
    if (stored)
      sent = Object.entries(decodeDocument(stored.text, ALERTS_KEY, fromFormat1).sentAtMs);
  } catch {
    log({ level: 'warn', message: `${ALERTS_KEY} is damaged, so an alert may be sent again.` });
  }
  return { sent, version: stored?.version };
}

/** Resolves to false when another writer won. */
export async function writeSentAlerts(
  state: StateStore,
  alerts: SentAlerts,
  version: string | undefined,
): Promise<boolean> {
  return Boolean(await state.write(ALERTS_KEY, encodeDocument(alerts), version));
}

/** A damaged record counts as none. */
export function lastDailyEmail(objects: ObjectStore): Promise<SentEmail | undefined> {
  const fromFormat1 = withMembers<SentEmail>(sentEmail.shape);
  return getDocument(objects, DAILY_EMAIL_KEY, fromFormat1).catch(unlessDamaged);
}

export function storeDailyEmail(objects: ObjectStore, email: SentEmail): Promise<void> {
  return putDocument(objects, DAILY_EMAIL_KEY, email);
}
