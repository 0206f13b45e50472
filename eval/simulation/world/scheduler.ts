import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Clock } from '../../../core/base/ports.js';

const IDLE_WAIT_MS = 10;
const MAX_IDLE_WAITS = 200;
const MAX_EVENTS = 200_000;

/** A broken promise of the product. `invariant` names which. */
export class Violation extends Error {
  readonly invariant: string;

  constructor(invariant: string, message: string) {
    super(message);
    this.invariant = invariant;
  }
}

interface Event {
  readonly atMs: number;
  readonly happen: () => Promise<void>;
}

/**
 * Simulated time. Events happen one at a time, and all that one sets off comes to rest before the
 * next, so the order of everything follows from the seed alone.
 */
export class Scheduler implements Clock {
  readonly trace: string[] = [];
  readonly #events: Event[] = [];
  #nowMs: number;
  #failure: unknown;

  constructor(startMs: number) {
    this.#nowMs = startMs;
  }

  nowMs(): number {
    return this.#nowMs;
  }

  sleep(durationMs: number): Promise<void> {
    return this.after(durationMs, () => {});
  }

  /** Time stands still while `effect` runs, so it must not wait for another event. */
  after<T>(delayMs: number, effect: () => T | Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const atMs = this.#nowMs + Math.max(0, Math.ceil(delayMs));
      const happen = async () => {
        try {
          resolve(await effect());
        } catch (error) {
          // The product must never get to catch its own verdict.
          if (error instanceof Violation) this.fail(error);
          else reject(error);
        }
      };
      const place = this.#events.findLastIndex((event) => event.atMs <= atMs) + 1;
      this.#events.splice(place, 0, { atMs, happen });
    });
  }

  note(actor: string, text: string): void {
    const time = new Date(this.#nowMs).toISOString().slice(5, -1).replace('T', ' ');
    this.trace.push(`${time}  ${actor.padEnd(18)} ${text}`);
  }

  fail(error: unknown): void {
    this.#failure ??= error;
  }

  async run(story: () => Promise<void>): Promise<void> {
    let isOver = false;
    let idleWaits = 0;
    story().then(
      () => (isOver = true),
      (error) => this.fail(error),
    );
    for (let count = 0; ; count++) {
      // The second turn is for a reader that itself waits one.
      await nextTurn();
      await nextTurn();
      if (this.#failure) throw this.#failure;
      if (isOver) return;
      const event = this.#events.shift();
      if (!event) {
        if (++idleWaits > MAX_IDLE_WAITS)
          throw new Violation('ends', 'A run waits for something that will never happen.');
        // A large segment is compressed on another thread, in real time.
        await sleep(IDLE_WAIT_MS);
        continue;
      }
      idleWaits = 0;
      if (count > MAX_EVENTS) throw new Violation('ends', 'A run goes on for ever.');
      this.#nowMs = event.atMs;
      await event.happen();
    }
  }
}
