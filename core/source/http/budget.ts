import { MINUTE_MS } from '../../base/clock.js';
import type { Ports } from '../../base/ports.js';
import { updateSourceRecord } from '../../storage/source-record.js';
import type { Deadline } from './deadline.js';

/** How long after its moment a slot can still be used. */
const USABLE_MS = 1500;
/** Allows for requests that reach the source later than others, and for workers' clocks. */
const TRANSIT_MS = 300;
/** A grant may begin this far back, so the time spent reserving it is not lost. */
const BACKDATE_MS = 400;
/** The longest that one worker's grant keeps the next worker waiting. */
const MAX_GRANT_MS = 4000;
const REASON = 'Waiting for the request budget (source.requestsPerMinute).';

/**
 * Time is cut into evenly spaced slots, one request each. Workers reserve runs of them (grants),
 * first come first served, by moving one number in the source record. The slots that can be used
 * in any minute lie within a minute plus USABLE_MS, and the spacing fits only the limit in that.
 */
export class Budget {
  readonly #spacingMs: number;
  #queue: Promise<unknown> = Promise.resolve();
  #nextSlotMs = 0;
  #slotsLeft = 0;
  #slotsUsed = 0;
  #lastTakenMs = Number.NEGATIVE_INFINITY;
  /** How long this worker has lately taken to come back for another slot. */
  #paceMs = 0;
  #reservingMs = 0;

  constructor(requestsPerMinute: number) {
    this.#spacingMs = (MINUTE_MS + USABLE_MS + TRANSIT_MS) / requestsPerMinute;
  }

  /** Resolves when one request may be sent. Callers in one process take turns. */
  take(ports: Ports, deadline: Deadline): Promise<void> {
    const turn = this.#queue.then(() => this.#takeSlot(ports, deadline));
    this.#queue = turn.catch(() => {});
    return turn;
  }

  async #takeSlot(ports: Ports, deadline: Deadline): Promise<void> {
    const awayMs = ports.clock.nowMs() - this.#lastTakenMs;
    // Quick to believe a slow pace and slow to forget it, since a slot not used is lost to all.
    if (awayMs > MAX_GRANT_MS || awayMs < 0) this.#startAfresh();
    else this.#paceMs += (awayMs - this.#paceMs) * (awayMs > this.#paceMs ? 0.5 : 0.2);

    for (;;) {
      if (this.#slotsLeft === 0) await this.#reserve(ports, deadline);
      await deadline.waitUntil(this.#nextSlotMs, REASON);
      const isUsable = ports.clock.nowMs() <= this.#nextSlotMs + USABLE_MS;
      this.#nextSlotMs += this.#spacingMs;
      this.#slotsLeft--;
      if (isUsable) break;
    }
    this.#slotsUsed++;
    this.#lastTakenMs = ports.clock.nowMs();
  }

  #startAfresh(): void {
    this.#slotsLeft = 0;
    this.#slotsUsed = 0;
  }

  async #reserve(ports: Ports, deadline: Deadline): Promise<void> {
    const startedMs = ports.clock.nowMs();
    let fromMs = 0;
    let count = 0;
    await updateSourceRecord(ports, ({ budgetFreeFromMs = Number.NEGATIVE_INFINITY }) => {
      const readyMs = ports.clock.nowMs() + this.#reservingMs;
      fromMs = Math.max(budgetFreeFromMs, readyMs - BACKDATE_MS);
      // Before reserving: a paused worker would come back to find its own grant in the way.
      deadline.pauseIfFar(budgetFreeFromMs, REASON);
      count = this.#grantSize(Math.max(0, readyMs - fromMs));
      return { budgetFreeFromMs: fromMs + count * this.#spacingMs };
    });
    this.#reservingMs = (ports.clock.nowMs() - startedMs) / 2;
    this.#nextSlotMs = fromMs;
    this.#slotsLeft = count;
    this.#slotsUsed = 0;
  }

  /** Doubles with use, up to what this worker can use in time at its own pace. */
  #grantSize(lateMs: number): number {
    const lagPerSlotMs = Math.max(0, this.#paceMs - this.#spacingMs);
    const usable = 1 + (USABLE_MS * 0.8 - lateMs) / lagPerSlotMs;
    const wanted = Math.max(2, this.#slotsUsed * 2);
    return Math.max(1, Math.floor(Math.min(wanted, usable, MAX_GRANT_MS / this.#spacingMs)));
  }
}
