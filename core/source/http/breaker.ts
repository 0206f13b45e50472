import type { Ports } from '../../base/ports.js';
import {
  readSourceRecord,
  type SourceRecord,
  updateSourceRecord,
} from '../../storage/source-record.js';
import type { Deadline } from './deadline.js';

const STRIKES_TO_OPEN = 2;
const STRIKE_LIFE_MS = 60_000;
const PROBE_EVERY_MS = 5000;
const MAX_QUIET_MS = 60_000;
const LOOK_WHILE_CLOSED_MS = 5000;
const LOOK_WHILE_OPEN_MS = 1000;
const REASON = 'The source keeps failing, so all requests to it are paused.';

/**
 * Opens when requests keep meeting 429 or 5xx and none succeeds. While it is open, one request at a
 * time probes and the rest wait. Any good answer closes it. It only delays, and never fails anything.
 */
export class Breaker {
  #seen: SourceRecord['breaker'];
  #seenAtMs = Number.NEGATIVE_INFINITY;

  /**
   * Waits for the breaker to close or for a turn to probe, and resolves to the patience left. The
   * probes may all come from a broken entity, so a request out of patience goes ahead.
   */
  async admit(ports: Ports, deadline: Deadline, patienceMs: number): Promise<number> {
    const { clock } = ports;
    const isStale = Math.abs(clock.nowMs() - this.#seenAtMs) >= LOOK_WHILE_CLOSED_MS;
    if (isStale || this.#seen) await this.#look(ports);
    if (this.#seen?.probeAtMs === undefined) return patienceMs;

    await deadline.waitUntil(this.#seen.quietUntilMs ?? 0, REASON);
    const impatientAtMs = clock.nowMs() + patienceMs;
    while (clock.nowMs() < impatientAtMs && !(await this.#mayGo(ports))) {
      await deadline.waitUntil(clock.nowMs() + LOOK_WHILE_OPEN_MS, REASON);
    }
    return impatientAtMs - clock.nowMs();
  }

  /** Reports a request that keeps failing. A throttle is about the whole source, so one is enough. */
  async strike(ports: Ports, throttle: { waitMs: number } | undefined): Promise<void> {
    const wasOpen = this.#seen?.probeAtMs !== undefined;
    await updateSourceRecord(ports, ({ breaker }) => {
      const nowMs = ports.clock.nowMs();
      const troubledAtMs = breaker?.probeAtMs ?? breaker?.struckAtMs ?? 0;
      const recent = nowMs - troubledAtMs < STRIKE_LIFE_MS ? breaker : undefined;
      const strikes = (recent?.strikes ?? 0) + (throttle ? STRIKES_TO_OPEN : 1);
      const quietUntilMs = Math.max(
        recent?.quietUntilMs ?? 0,
        nowMs + Math.min(throttle?.waitMs ?? 0, MAX_QUIET_MS),
      );
      const probeAtMs = Math.max(quietUntilMs, recent?.probeAtMs ?? nowMs + PROBE_EVERY_MS);
      this.#seen = {
        strikes,
        struckAtMs: nowMs,
        ...(strikes >= STRIKES_TO_OPEN && { probeAtMs, quietUntilMs }),
      };
      return { breaker: this.#seen };
    });
    if (!wasOpen && this.#seen?.probeAtMs !== undefined) {
      ports.log({ level: 'warn', message: REASON });
    }
  }

  async close(ports: Ports): Promise<void> {
    if (!this.#seen) return;
    this.#seen = undefined;
    await updateSourceRecord(ports, ({ breaker }) => breaker && { breaker: undefined });
  }

  async #look(ports: Ports): Promise<void> {
    this.#seen = (await readSourceRecord(ports)).breaker;
    this.#seenAtMs = ports.clock.nowMs();
  }

  async #mayGo(ports: Ports): Promise<boolean> {
    const isProbe = await updateSourceRecord(ports, ({ breaker }) => {
      const nowMs = ports.clock.nowMs();
      this.#seen = breaker;
      if (breaker?.probeAtMs === undefined || nowMs < breaker.probeAtMs) return undefined;
      return { breaker: { ...breaker, probeAtMs: nowMs + PROBE_EVERY_MS } };
    });
    return isProbe || this.#seen?.probeAtMs === undefined;
  }
}
