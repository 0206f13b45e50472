import { isFuture } from '../../base/clock.js';
import { type OpenRead, sourceClockOf } from '../../storage/read/open-read.js';
import type { StepContext } from '../context.js';

/** Now, by our clock and by the source's if it tells the time. */
export function clocksNow({ ports }: StepContext, read: OpenRead): [ours: number, source?: number] {
  const nowMs = Math.floor(ports.clock.nowMs());
  const answeredMs = sourceClockOf(read)?.answeredMs;
  if (answeredMs === undefined) return [nowMs];
  return [nowMs, Math.floor(answeredMs + nowMs - read.startedAtMs)];
}

/** Each merge is later than the last. Where our clock has fallen behind that, the source's dates it. */
export function nextLoadMs(
  [nowMs, sourceMs = 0]: ReturnType<typeof clocksNow>,
  lastMs = 0,
): number {
  return Math.max(isFuture(lastMs, nowMs) ? sourceMs : nowMs, lastMs + 1);
}
