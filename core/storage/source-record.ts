import { z } from 'zod';
import { TruecopyError } from '../base/errors.js';
import type { Ports } from '../base/ports.js';
import { SOURCE_RECORD_KEY } from './layout.js';

const MAX_LOST_RACES = 50;
const MAX_CLOCK_SKEW_MS = 60_000;

const signInRefusal = z.object({
  /** Which credentials were refused. */
  tag: z.string(),
  /** A hash of the route or company at which they were. */
  door: z.string().optional(),
  /** False once the credentials are known to work at other doors. */
  stopsAll: z.boolean(),
  /** False where the cause may pass by itself, such as a limit on sessions. */
  isHeldLong: z.boolean(),
  message: z.string(),
  atMs: z.number(),
  retryAtMs: z.number(),
});

export type SignInRefusal = z.output<typeof signInRefusal>;

const sourceRecord = z.object({
  writtenAtMs: z.number().optional(),
  /** The first moment of the request budget that nobody has reserved. */
  budgetFreeFromMs: z.number().optional(),
  /** Requests that may be sent unspaced until that moment, after which as many slots stay empty. */
  budgetAdvance: z.object({ untilMs: z.number(), slots: z.number() }).optional(),
  /** By read: how many requests at once it may send beyond its first. */
  lanes: z.record(z.string(), z.object({ lanes: z.number(), untilMs: z.number() })).optional(),
  breaker: z
    .object({
      strikes: z.number(),
      struckAtMs: z.number(),
      /** Present while the breaker is open. */
      probeAtMs: z.number().optional(),
      /** Set where the source says when to come back. */
      quietUntilMs: z.number().optional(),
    })
    .optional(),
  refreshLockedUntilMs: z.number().optional(),
  /** How many times the refresh token has been rotated. */
  rotations: z.number().optional(),
  signInLockedUntilMs: z.number().optional(),
  /** The version of the credentials that the source last took, and when that was noted. */
  accepted: z.object({ version: z.string(), atMs: z.number() }).optional(),
  refusals: z.array(signInRefusal).optional(),
  /** Where the token server takes the secret of the client with this hash. */
  clientSecret: z.object({ client: z.string(), isIn: z.enum(['body', 'basic']) }).optional(),
});

/** What all workers on one source share. None of it is secret, and all of it can be lost. */
export type SourceRecord = z.output<typeof sourceRecord>;

export async function readSourceRecord(ports: Ports): Promise<SourceRecord> {
  return parse(ports, (await ports.state.read(SOURCE_RECORD_KEY))?.text);
}

/** Applies `change` to the newest record. Resolves to false if it returns nothing to write. */
export async function updateSourceRecord(
  ports: Ports,
  change: (record: SourceRecord) => SourceRecord | undefined,
): Promise<boolean> {
  for (let lostRaces = 0; lostRaces < MAX_LOST_RACES; lostRaces++) {
    const stored = await ports.state.read(SOURCE_RECORD_KEY);
    const record = parse(ports, stored?.text);
    const changed = change(record);
    if (!changed) return false;
    const text = JSON.stringify({ ...record, ...changed, writtenAtMs: ports.clock.nowMs() });
    if ((await ports.state.write(SOURCE_RECORD_KEY, text, stored?.version)) !== undefined)
      return true;
    await ports.clock.sleep(Math.ceil(ports.random() * 20 * lostRaces));
  }
  throw new TruecopyError('run-failed', `Other workers kept changing ${SOURCE_RECORD_KEY}.`);
}

/** A damaged record, or one from a clock since set back, is dropped rather than waited for. */
function parse(ports: Ports, text = '{}'): SourceRecord {
  try {
    const record = sourceRecord.parse(JSON.parse(text));
    return (record.writtenAtMs ?? 0) > ports.clock.nowMs() + MAX_CLOCK_SKEW_MS ? {} : record;
  } catch {
    return {};
  }
}
