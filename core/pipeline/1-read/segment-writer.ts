import { Pause } from '../../base/errors.js';
import { compress, decompress, sha256Of } from '../../storage/documents.js';
import { layout } from '../../storage/layout.js';
import { type Exchange, hashListOf, partsOf } from '../../storage/raw/segment.js';
import { matchesBaseline } from '../../storage/read/completeness.js';
import type { Cursor } from '../../storage/read/cursor.js';
import { expectedRows } from '../../storage/read/kinds.js';
import { listsParents, type OpenRead, type Slice } from '../../storage/read/open-read.js';
import type { StepContext } from '../context.js';
import { linksOf } from './cursor.js';
import { ByteWriter } from './stage/byte-writer.js';
import type { Staged } from './stage/stage-page.js';

/** A segment is what a crash can cost, and what one write to storage carries. */
const SEGMENT_BYTES = 4 * 1024 * 1024;
const SEGMENT_EXCHANGES = 50;
const MAX_SHARES = 4;

interface Buffers extends Staged {
  readonly raw: ByteWriter;
}

const emptyBuffers = (): Buffers => ({
  raw: new ByteWriter(),
  lines: new ByteWriter(),
  listedKeys: new ByteWriter(),
});

/**
 * Stores one slice's responses in raw and its lines in staged files, a segment at a time. The read
 * gets a new checkpoint only once everything up to it is stored.
 */
export class SegmentWriter {
  readonly #context: StepContext;
  readonly #read: OpenRead;
  readonly #slice: number;
  // One is filled while the other is stored. New ones would pile up until a full garbage collection.
  #filling = emptyBuffers();
  #closed = emptyBuffers();
  #exchanges = 0;
  #mayLackLinks = false;
  #segmentCount: number;
  #storing: Promise<void> = Promise.resolve();

  constructor(context: StepContext, read: OpenRead, slice: number) {
    this.#context = context;
    this.#read = read;
    this.#slice = slice;
    this.#segmentCount = read.slices[slice]?.segments.length ?? 0;
  }

  get staged(): Staged {
    return this.#filling;
  }

  /** The next segment, if an earlier attempt stored it and died before its checkpoint. */
  findStored(): Promise<Uint8Array | undefined> {
    return this.#context.ports.objects.get(this.#key(this.#segmentCount));
  }

  add(exchange: Exchange): void {
    this.#exchanges++;
    this.#mayLackLinks ||= exchange.changed !== undefined;
    for (const part of partsOf(exchange)) this.#filling.raw.bytes(part);
  }

  get isFull(): boolean {
    const { raw, lines } = this.#filling;
    // Rows that leave out their nulls can make lines many times as long.
    const sizeBytes = Math.max(raw.written.length, lines.written.length / 2);
    // Slices read at once share the size, so that memory does not grow with them.
    const shares = Math.min(this.#context.entity.parallel, this.#read.slices.length, MAX_SHARES);
    return sizeBytes >= SEGMENT_BYTES / shares || this.#exchanges >= SEGMENT_EXCHANGES;
  }

  /** Starts storing what is buffered, once the segment before it is stored. */
  async close({ selection, cursor, tally }: Slice, adopted?: Uint8Array): Promise<void> {
    const reached = structuredClone({ selection, cursor, tally });
    await this.#storing;
    [this.#filling, this.#closed] = [this.#closed, this.#filling];
    const { raw, lines, listedKeys } = this.#filling;
    for (const buffer of [raw, lines, listedKeys]) buffer.clear();
    this.#exchanges = 0;
    this.#storing = this.#store(this.#segmentCount++, reached, adopted);
    this.#storing.catch(() => {});
  }

  async finish(reached: Slice): Promise<void> {
    if (this.#exchanges > 0) await this.close(reached);
    await this.#storing;
  }

  async #store(
    number: number,
    reached: Omit<Slice, 'segments'>,
    adopted: Uint8Array | undefined,
  ): Promise<void> {
    const read = this.#read;
    const segment = adopted ?? (await this.#addToRaw(number, reached.cursor));
    const content = adopted ? await decompress(adopted) : this.#closed.raw.written;
    const { segments, hashLists, largestStagedBytes = 0 } = read.slices[this.#slice] as Slice;
    const [lines, listedKeys] = [this.#closed.lines.written, this.#closed.listedKeys.written];
    const slice = {
      ...reached,
      segments: [...segments, sha256Of(segment)],
      hashLists: [...(hashLists ?? segments.map(() => null)), sha256Of(hashListOf(content))],
      largestStagedBytes: Math.max(largestStagedBytes, lines.length, listedKeys.length),
    };
    const slices = read.slices.with(this.#slice, slice);
    if (!matchesBaseline({ ...read, slices })) await this.#stage(number, lines, listedKeys);
    read.slices[this.#slice] = slice;
    if (slices.some(({ cursor }) => cursor.phase !== 'done')) await this.#context.saveIfDue();
  }

  /** An engine may stop at a batch with no file, so one that will be read gets even an empty one. */
  async #stage(number: number, lines: Uint8Array, listedKeys: Uint8Array): Promise<void> {
    const read = this.#read;
    const isFirst = number === 0 && this.#slice === read.slices.length - 1;
    const willBeRead = listedKeys.length > 0 || (isFirst && expectedRows(read) === 'all');
    const write = (batch: string, content: Uint8Array) =>
      this.#context.stage(batch, `${this.#slice}-${number}`, content);
    if (lines.length > 0 || willBeRead) await write(read.readId, lines);
    if (listedKeys.length > 0 || (willBeRead && listsParents(read))) {
      await write(layout.listedKeysOf(read.readId), listedKeys);
    }
  }

  async #addToRaw(number: number, cursor: Cursor): Promise<Uint8Array> {
    const { objects, clock } = this.#context.ports;
    const segment = await compress(this.#closed.raw.written);
    if (this.#mayLackLinks && linksOf(cursor).length > 0) {
      (this.#read.slices[this.#slice] as Slice).upcoming = {
        checksum: sha256Of(segment),
        cursor,
      };
      await this.#context.save();
    }
    if (!(await objects.putIfAbsent(this.#key(number), segment))) {
      throw new Pause(clock.nowMs(), 'An earlier attempt stored this segment; it will be adopted.');
    }
    return segment;
  }

  #key(number: number): string {
    return layout.segment(this.#context.entity.view, this.#read.readId, this.#slice, number);
  }
}
