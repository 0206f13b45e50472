import type { Clock } from '../core/base/ports.js';

/** Time that passes only when someone waits. It suits one caller at a time. */
export class SimulatedClock implements Clock {
  #nowMs: number;

  constructor(startMs: number) {
    this.#nowMs = startMs;
  }

  nowMs(): number {
    return this.#nowMs;
  }

  async sleep(durationMs: number): Promise<void> {
    this.#nowMs += Math.max(0, Math.ceil(durationMs));
  }
}
