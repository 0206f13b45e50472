import { Pause } from '../../base/errors.js';
import type { Clock } from '../../base/ports.js';

const MAX_WAIT_MS = 60_000;
const MAX_OVERRUN_MS = 60_000;

/** An invocation's time. With a finite end, a long wait is handed to the driver as a `Pause`. */
export class Deadline {
  readonly #clock: Clock;
  readonly #atMs: number;

  constructor(clock: Clock, atMs: number) {
    this.#clock = clock;
    this.#atMs = atMs;
  }

  /** How long a request sent now may run. */
  leftMs(): number {
    return this.#atMs + MAX_OVERRUN_MS - this.#clock.nowMs();
  }

  pauseIfFar(untilMs: number, reason: string): void {
    const waitMs = untilMs - this.#clock.nowMs();
    if (waitMs <= 0 || !Number.isFinite(this.#atMs)) return;
    if (untilMs > this.#atMs || waitMs > MAX_WAIT_MS) throw new Pause(Math.ceil(untilMs), reason);
  }

  async waitUntil(untilMs: number, reason: string): Promise<void> {
    this.pauseIfFar(untilMs, reason);
    const waitMs = Math.ceil(untilMs - this.#clock.nowMs());
    if (waitMs > 0) await this.#clock.sleep(waitMs);
  }
}
