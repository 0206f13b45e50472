import { DAY_MS, systemClock } from '../../core/base/clock.js';
import type { Mess } from '../mess.js';
import { simulatePlant } from '../plant/simulate.js';
import { createErp } from './erp.js';
import type { Erp } from './messages.js';
import type { Client } from './sign-in.js';

export interface Replay {
  readonly seed: number;
  /** The plant's day at `startedAtMs`. */
  readonly day: number;
  /** Plant seconds per second. */
  readonly speed: number;
  readonly startedAtMs: number;
}

/** A month of rows to begin with, and then a plant day every hour. */
export const DEFAULT_REPLAY = { seed: 1, day: 30, speed: 24 };

/** The ERP on the wall clock. Instances with the same arguments serve the same rows. */
export function replayingErp(replay: Replay, mess: Mess, client?: Client): Erp {
  const { seed, day, speed, startedAtMs } = replay;
  const history = simulatePlant(seed, mess);
  const replayMs = (nowMs: number) =>
    history.startMs + Math.floor(day * DAY_MS + Math.max(0, nowMs - startedAtMs) * speed);
  return createErp({ history, mess, seed, clock: systemClock, replayMs, client });
}
