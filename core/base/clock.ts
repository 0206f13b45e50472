import { setTimeout } from 'node:timers/promises';
import type { Clock } from './ports.js';

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export const systemClock: Clock = {
  nowMs: () => Date.now(),
  sleep: (durationMs) => setTimeout(durationMs),
};

export function isoTime(timeMs: number): string {
  return new Date(timeMs).toISOString();
}

/** `YYYY-MM-DD` of a day counted from 1970. */
export function dayText(day: number): string {
  return isoTime(day * DAY_MS).slice(0, 10);
}

export function dayOf(timeMs: number): number {
  return Math.floor(timeMs / DAY_MS);
}

/** The canonical text of a timestamp value, which sorts as the instants do. */
export function timestampText(timeMs: number): string {
  return `${isoTime(timeMs).replace('T', ' ').slice(0, -1)}000`;
}

/** Clocks are set back by less than this in the ordinary course of things. */
const TOLERANCE_MS = 5 * MINUTE_MS;

export const isFuture = (timeMs: number | undefined, nowMs: number) =>
  timeMs !== undefined && timeMs > nowMs + TOLERANCE_MS;
