import { Pause } from '../../base/errors.js';
import { Gate } from '../../source/http/gate.js';
import { spareLanesOf } from '../../source/http/spare-lanes.js';
import { isFinished } from '../../storage/read/cursor.js';
import { expectedRows } from '../../storage/read/kinds.js';
import type { OpenRead, Slice } from '../../storage/read/open-read.js';
import { cutFrom } from '../../storage/read/slice-tree.js';
import type { SourceContext } from '../context.js';
import { endPages } from './cursor.js';
import { avoidedWays } from './habits.js';
import { slicesCutFrom } from './key-slices.js';
import { planCut, SPARE_PIECES } from './plan-cut.js';
import { progressReporter } from './progress.js';
import type { Route } from './route.js';
import { SliceReader } from './slice-reader.js';
import type { Staging } from './stage/stage-page.js';

export type SharedStaging = Omit<Staging, 'slice' | 'sliceCount'>;

/** Reads a read's slices, several at once. While a worker is idle, a long slice hands on its rest. */
export class SlicePool {
  readonly #context: SourceContext;
  readonly #read: OpenRead;
  readonly #route: Route;
  readonly #staging: SharedStaging;
  readonly #running = new Map<number, Promise<void>>();
  /** Those that a reader has had its turn with. */
  readonly #served = new Set<number>();
  readonly #errors: unknown[] = [];
  /** Set from a slice's plan to be cut until it reads on, or its pieces have joined the read. */
  #isCutting = false;

  constructor(context: SourceContext, read: OpenRead, route: Route, staging: SharedStaging) {
    this.#context = context;
    this.#read = read;
    this.#route = route;
    this.#staging = staging;
  }

  /** When one slice stops, the others store what they have before this throws. */
  async run(): Promise<void> {
    const { settings, entity, ports } = this.#context;
    const lanes = spareLanesOf(settings, entity, ports, this.#read.readId);
    const gate = new Gate(entity.parallel, lanes);
    const report = progressReporter(this.#context, this.#read);
    for (;;) {
      const wasIdle = this.#running.size === 0;
      if (this.#errors.length === 0) await this.#followCuts().catch((error) => this.#stop(error));
      for (const index of this.#errors.length === 0 ? this.#due() : []) {
        this.#served.add(index);
        const reading = this.#reader(index, gate, report)
          .run()
          .catch((error) => this.#stop(error));
        this.#running.set(
          index,
          reading.finally(() => this.#running.delete(index)),
        );
      }
      if (this.#running.size > 0) await Promise.race(this.#running.values());
      else if (wasIdle) break;
    }
    await lanes?.release();
    if (this.#errors.length > 0)
      throw this.#errors.find((error) => !(error instanceof Pause)) ?? this.#errors[0];
  }

  #stop(error: unknown): void {
    this.#errors.push(error);
  }

  /** Adds the pieces of each slice that was cut, and lets it count again once they are read. */
  async #followCuts(): Promise<void> {
    const { slices } = this.#read;
    const known = slices.length;
    for (const [index, slice] of [...slices.entries()].reverse()) {
      if (slice.cursor.phase !== 'cut' || this.#running.has(index)) continue;
      const pieces = cutFrom(slices, index);
      if (pieces.length === 0) slices.push(...slicesCutFrom(slice, index));
      else if (pieces.every(({ cursor }) => isFinished(cursor))) {
        endPages(slice.cursor);
        this.#served.delete(index);
      }
    }
    // Raw names a segment by its slice's number, which must therefore outlive this process.
    if (slices.length === known) return;
    await this.#context.save();
    this.#isCutting = false;
  }

  #due(): number[] {
    const { slices } = this.#read;
    const unread = slices.flatMap(({ cursor }, index) => {
      const isOver = isFinished(cursor) || cursor.phase === 'cut' || this.#served.has(index);
      return isOver ? [] : [index];
    });
    // These counts are compared in the order they were taken.
    const isCount = (index: number) => slices[index]?.cursor.isCountOnly;
    const isCounting = [...unread, ...this.#running.keys()].some(isCount);
    const workers = isCounting ? 1 : this.#workers;
    return unread.slice(0, Math.max(0, workers - this.#running.size));
  }

  /** A reader has no request ready while it parses a page or stores a segment, so others wait at the gate. */
  get #workers(): number {
    const { parallel } = this.#context.entity;
    return parallel > 1 && !this.#read.pass ? parallel + SPARE_PIECES : parallel;
  }

  #reader(index: number, gate: Gate, report: ReturnType<typeof progressReporter>): SliceReader {
    const read = this.#read;
    return new SliceReader({
      context: this.#context,
      read,
      gate,
      route: { ...this.#route, upTo: read.slices[index]?.selection.keys?.upTo },
      staging: { ...this.#staging, slice: index, sliceCount: read.slices.length },
      mustStop: () => this.#errors.length > 0,
      onPage: (reached) => report(index, reached),
      onUncut: () => {
        this.#isCutting = false;
      },
      planCut: (reached) => this.#planCut(reached),
    });
  }

  #planCut(reached: Slice): number[] {
    const read = this.#read;
    const { parallel } = this.#context.entity;
    // A reread comes by another way, in case the slices were at fault.
    const mayCut = expectedRows(read) === 'all' && !read.pass && !read.isReread;
    if (!mayCut || !this.#route.collection.keyRanges || this.#errors.length > 0) return [];
    if (this.#running.size >= parallel || this.#isCutting) return [];
    if (avoidedWays(this.#route.habits ?? {}, read.startedAtMs).includes('cuts')) return [];
    const endsRows = planCut(read, reached, parallel);
    this.#isCutting = endsRows.length > 0;
    return endsRows;
  }
}
