import type { Clock } from '../../core/base/ports.js';

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** Moves only when a test advances it or the product sleeps, so waits cost no real time. */
export class FakeClock implements Clock {
  #nowMs: number;

  /** The default is a Monday morning, well clear of the nightly sweep. */
  constructor(start = '2026-03-02T08:00:00Z') {
    this.#nowMs = Date.parse(start);
  }

  nowMs(): number {
    return this.#nowMs;
  }

  advance(durationMs: number): void {
    this.#nowMs += durationMs;
  }

  set(instant: string): void {
    this.#nowMs = Date.parse(instant);
  }

  async sleep(durationMs: number): Promise<void> {
    const wakeMs = this.#nowMs + durationMs;
    await new Promise(setImmediate);
    this.#nowMs = Math.max(this.#nowMs, wakeMs);
  }
}
