import type { Clock } from '../../core/base/ports.js';

/**
 * Simulated time for many callers who also do real work, such as compressing or running SQL. It
 * moves when the process has nothing left to do, so that work takes no time. It needs a process of
 * its own: one open socket or timer would stop it.
 */
export class IdleClock implements Clock {
  readonly #sleepers: { atMs: number; wake(): void }[] = [];
  #nowMs: number;

  constructor(startMs: number) {
    this.#nowMs = startMs;
    process.on('beforeExit', () => {
      const next = this.#sleepers.shift();
      if (!next) return;
      this.#nowMs = next.atMs;
      setImmediate(next.wake);
    });
  }

  nowMs(): number {
    return this.#nowMs;
  }

  sleep(durationMs: number): Promise<void> {
    return this.until(this.#nowMs + durationMs);
  }

  until(instantMs: number): Promise<void> {
    const atMs = Math.max(this.#nowMs, Math.ceil(instantMs));
    const place = this.#sleepers.findLastIndex((sleeper) => sleeper.atMs <= atMs) + 1;
    return new Promise((wake) => this.#sleepers.splice(place, 0, { atMs, wake }));
  }
}
