import { DAY_MS, HOUR_MS } from '../core/base/clock.js';
import type { Clock } from '../core/base/ports.js';
import { NIGHTLY_MS } from './extractors/baselines.js';
import type { Extractor } from './extractors/extractor.js';
import type { History } from './plant/history.js';
import { LossWatch } from './score/losses.js';
import { type Score, scoreCopy } from './score/score.js';

/** Long enough for a whole sweep of the slowest ERP to start and end on a quiet source. */
export const QUIET_DAYS = 3;
/** The nightly run at 02:00, and one at 14:00 while the plant is writing. */
export const POLL_HOURS = 12;

export interface Result extends Score {
  readonly liveButDeleted: number;
  readonly errors: number;
  readonly runs: number;
}

export interface Following {
  readonly history: History;
  readonly clock: Clock;
  readonly pollHours: number;
  readonly quietDays?: number;
  afterRun?(): Promise<void> | void;
}

/**
 * Runs an extractor on a schedule that includes 02:00, through the whole history and some quiet
 * days, and scores its copy. A run that overruns makes it miss the polls in between.
 */
export async function follow(extractor: Extractor, following: Following): Promise<Result> {
  const { history, clock, pollHours, quietDays = QUIET_DAYS, afterRun } = following;
  const losses = new LossWatch(history);
  const untilMs = history.endMs + quietDays * DAY_MS;
  let errors = 0;
  let runs = 0;
  for (let dueMs = history.startMs + NIGHTLY_MS; dueMs < untilMs; dueMs += pollHours * HOUR_MS) {
    if (dueMs < clock.nowMs()) continue;
    await clock.sleep(dueMs - clock.nowMs());
    errors += await extractor.run();
    runs++;
    // After polls too: the newest rows, which only a poll has seen, are those a short sweep lacks.
    for (const table of history.tables)
      losses.look(table, await extractor.keys(table), clock.nowMs());
    await afterRun?.();
  }
  const score = await scoreCopy(history, (table) => extractor.rows(table), history.endMs);
  return { ...score, liveButDeleted: losses.liveButDeleted, errors, runs };
}
