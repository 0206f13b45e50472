import { MINUTE_MS } from '../../base/clock.js';
import type { Ports } from '../../base/ports.js';
import { ENTITIES_AT_ONCE } from '../../base/task.js';
import type { EntitySettings, Settings } from '../../settings/settings.js';
import { type SourceRecord, updateSourceRecord } from '../../storage/source-record.js';

const RENEW_AFTER_MS = MINUTE_MS;
/** How long a worker that died keeps its lanes from the others. */
const LEASE_MS = 5 * MINUTE_MS;

/** Undefined where the entities that run together cannot pass the limit anyway. */
export function spareLanesOf(
  { source: { requestsAtOnce = Infinity }, entities }: Settings,
  entity: EntitySettings,
  ports: Ports,
  holder: string,
): SpareLanes | undefined {
  const busiest = entities
    .map(({ parallel }) => parallel)
    .sort((a, b) => b - a)
    .slice(0, ENTITIES_AT_ONCE);
  if (busiest.reduce((sum, parallel) => sum + parallel, 0) <= requestsAtOnce) return undefined;
  return new SpareLanes(ports, holder, entity.parallel - 1, requestsAtOnce - busiest.length);
}

/**
 * A lane carries one request at a time. Each running entity has one of its own, so a poll never
 * waits or writes. Long reads lease the rest of `requestsAtOnce` through the source record.
 */
export class SpareLanes {
  readonly #ports: Ports;
  readonly #holder: string;
  readonly #wanted: number;
  readonly #inAll: number;
  #lease = { lanes: 0, untilMs: 0 };
  #askedAtMs = Number.NEGATIVE_INFINITY;
  #renewing: Promise<void> | undefined;

  constructor(ports: Ports, holder: string, wanted: number, inAll: number) {
    this.#ports = ports;
    this.#holder = holder;
    this.#wanted = wanted;
    this.#inAll = inAll;
  }

  get held(): number {
    return this.#ports.clock.nowMs() < this.#lease.untilMs ? this.#lease.lanes : 0;
  }

  async renewIfDue(): Promise<void> {
    const nowMs = this.#ports.clock.nowMs();
    if (Math.abs(nowMs - this.#askedAtMs) >= RENEW_AFTER_MS) {
      this.#askedAtMs = nowMs;
      this.#renewing = this.#hold(this.#wanted);
    }
    await this.#renewing;
  }

  async release(): Promise<void> {
    // Lanes that are not handed back lapse by themselves.
    if (this.#lease.lanes > 0) await this.#hold(0).catch(() => {});
  }

  async #hold(wanted: number): Promise<void> {
    let lease = this.#lease;
    await updateSourceRecord(this.#ports, ({ lanes = {} }): SourceRecord | undefined => {
      const nowMs = this.#ports.clock.nowMs();
      const others = Object.entries(lanes).filter(
        ([holder, { untilMs }]) => holder !== this.#holder && untilMs > nowMs,
      );
      const free = others.reduce((left, [, other]) => left - other.lanes, this.#inAll);
      lease = { lanes: Math.max(0, Math.min(wanted, free)), untilMs: nowMs + LEASE_MS };
      if (lease.lanes === 0 && !lanes[this.#holder]) return undefined;
      const own = lease.lanes > 0 ? { [this.#holder]: lease } : {};
      return { lanes: { ...Object.fromEntries(others), ...own } };
    });
    this.#lease = lease;
  }
}
