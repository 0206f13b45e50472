import { DAY_MS, HOUR_MS } from '../../core/base/clock.js';

/** A Monday. The plant keeps UTC, and works two shifts from Monday to Friday. */
export const OPENING_MS = Date.UTC(2026, 0, 5);

export function isWorkday(day: number): boolean {
  return day % 7 < 5;
}

export function nextWorkday(day: number): number {
  return isWorkday(day + 1) ? day + 1 : nextWorkday(day + 1);
}

export function timeAt(day: number, hour: number): number {
  return OPENING_MS + day * DAY_MS + Math.round(hour * HOUR_MS);
}
