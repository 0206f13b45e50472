import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../base/clock.js';
import { counted } from '../../base/wording.js';

const UNITS = [
  ['day', DAY_MS],
  ['hour', HOUR_MS],
  ['minute', MINUTE_MS],
] as const;

/** In the largest unit of which there are at least two, or exactly one. */
export function roughly(durationMs: number): string {
  const fits = (ms: number) => durationMs >= 2 * ms || durationMs === ms;
  const [unit, unitMs] = UNITS.find(([, ms]) => fits(ms)) ?? ['second', 1000];
  return counted(Math.max(1, Math.round(durationMs / unitMs)), unit);
}
