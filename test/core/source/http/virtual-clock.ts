import type { Clock } from '../../../../core/base/ports.js';

/** Wakes sleepers in order, each once all the others have come to rest. No real I/O may be pending. */
export class VirtualClock implements Clock {
  #nowMs = Date.parse('2026-03-02T08:00:00Z');
  readonly #sleepers: { atMs: number; wake(): void }[] = [];

  nowMs(): number {
    return this.#nowMs;
  }

  sleep(durationMs: number): Promise<void> {
    return new Promise((wake) => {
      if (this.#sleepers.length === 0) setImmediate(() => this.#wakeNext());
      this.#sleepers.push({ atMs: this.#nowMs + durationMs, wake });
    });
  }

  #wakeNext(): void {
    const [next] = this.#sleepers.sort((a, b) => a.atMs - b.atMs).splice(0, 1);
    this.#nowMs = next.atMs;
    if (this.#sleepers.length > 0) setImmediate(() => this.#wakeNext());
    next.wake();
  }
}
