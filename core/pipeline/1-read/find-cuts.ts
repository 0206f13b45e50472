import { LimitExceeded } from '../../base/errors.js';
import {
  type KeyParts,
  NoRows,
  type Selection,
  type SourceRequest,
  type SourceResponse,
} from '../../base/exchange.js';
import { keyColumns, keyPartsOf, keyText } from '../../schema/keys.js';
import type { Gate } from '../../source/http/gate.js';
import { SourceDown } from '../../source/http/retries.js';
import type { KeyRanges } from '../../source/source.js';
import type { ParsedReply } from '../../storage/raw/parsed.js';
import type { Exchange } from '../../storage/raw/segment.js';
import { isRestCounted } from '../../storage/read/cursor.js';
import { listsParents, type OpenRead, type Slice } from '../../storage/read/open-read.js';
import type { SourceContext } from '../context.js';
import { ask } from './ask.js';
import { isSameKey } from './key-ranges.js';
import { keysListedIn, type Route } from './route.js';

/** The read stands still meanwhile, and a source may take minutes over a deep offset. */
const PATIENCE = { attempts: 2, timeoutMs: 20_000 };

export interface CutJob {
  readonly context: SourceContext;
  readonly read: OpenRead;
  readonly route: Route;
  readonly gate: Gate;
}

/**
 * Asks the source where the rest of a slice can be cut, and tries whether it serves ranges of keys
 * rightly. Nothing here can fail a read, which goes on in one piece if it must.
 */
export class CutFinder {
  readonly #job: CutJob;
  readonly #slice: Slice;
  readonly #ranges: KeyRanges;
  readonly #exchanges: Exchange[] = [];
  #wasDown = false;

  constructor(job: CutJob, slice: Slice) {
    this.#job = job;
    this.#slice = slice;
    this.#ranges = job.route.collection.keyRanges as KeyRanges;
  }

  /**
   * `before` and `last` are the last two keys that the slice was served. Resolves to the replies for
   * raw, and to the record of what they showed, unless the trouble may pass.
   */
  async find(endsRows: readonly number[], before: KeyParts, last: KeyParts) {
    const trials = [
      this.#servesRange(before, last),
      this.#countsRange(before, last),
      this.#hasAllUpTo(last),
    ];
    const ends = endsRows.map((rows) => this.#keyAfter(last, rows));
    // None may be left under way when another throws.
    await Promise.allSettled([...trials, ...ends]);
    const isSound = (await Promise.all(trials)).every(Boolean);
    const found = (await Promise.all(ends)).flatMap((key) => (key ? [keyText(key)] : []));
    const distinct = [...new Set(found)].map(keyPartsOf);
    // A source that ignores the offset gives one key for all.
    const keys = distinct.length > 1 ? distinct : [];
    if (!isSound && this.#wasDown) return { replies: this.#exchanges };
    const { entity, ports } = this.#job.context;
    const record: Exchange = {
      entity: entity.name,
      purpose: 'cut',
      keys: isSound ? keys : undefined,
      requestedAtMs: ports.clock.nowMs(),
      elapsedMs: 0,
      url: '',
      status: 0,
      body: new Uint8Array(),
    };
    return { replies: this.#exchanges, record };
  }

  async #servesRange(after: KeyParts, upTo: KeyParts): Promise<boolean> {
    const keys = await this.#keys({ after, upTo }, 0, 2);
    return keys.length === 1 && isSameKey(keys[0], upTo);
  }

  async #countsRange(after: KeyParts, upTo: KeyParts): Promise<boolean> {
    return !isRestCounted(this.#slice.cursor) || (await this.#count({ after, upTo })) === 1;
  }

  /** Unless it was paged by key, only a count shows that the slice has had every key up to there. */
  async #hasAllUpTo(upTo: KeyParts): Promise<boolean> {
    const { cursor, selection } = this.#slice;
    if (cursor.pagedBy === 'key') return true;
    return (
      isRestCounted(cursor) && (await this.#count({ ...selection.keys, upTo })) === cursor.rows
    );
  }

  async #count(keys: Selection['keys']): Promise<number | undefined> {
    const { cursor, selection } = this.#slice;
    const counter = this.#job.route.collection.counters[cursor.counter];
    return counter && this.#ask(counter.request({ ...selection, keys }), counter.parse);
  }

  /** The key that lies about so many rows after `last`. */
  async #keyAfter(last: KeyParts, rows: number): Promise<KeyParts | undefined> {
    const { upTo } = this.#slice.selection.keys ?? {};
    const after = this.#ranges.canSkip ? last : this.#guess(last, rows - 1);
    const [key] = after ? await this.#keys({ after, upTo }, after === last ? rows - 1 : 0, 1) : [];
    if (!key || !canBound(key) || isSameKey(key, upTo)) return undefined;
    // Asked past its end, a source may answer with its last page.
    const isPastGuess = after === last || (numberIn(key) ?? 0n) > (numberIn(after) ?? 0n);
    return isPastGuess ? key : undefined;
  }

  /** Whole numbers are taken to go on as densely as they began. */
  #guess(last: KeyParts, rows: number): KeyParts | undefined {
    const { read } = this.#job;
    const { firstKey = '[]', rows: rowsSoFar } = this.#slice.cursor;
    const type = keyColumns(read.schema).at(-1)?.type;
    const isNumber = (type === 'int' || type === 'bigint') && !listsParents(read);
    const [from, to] = [keyPartsOf(firstKey), last].map(numberIn);
    if (!isNumber || !this.#ranges.isOfOnePart || from === undefined || !to || to <= from)
      return undefined;
    return last.with(-1, String(to + ((to - from) * BigInt(rows)) / BigInt(rowsSoFar - 1 || 1)));
  }

  async #keys(keys: Selection['keys'], skipRows: number, rows: number): Promise<KeyParts[]> {
    const selection = { ...this.#slice.selection, keys };
    const page = await this.#ask(this.#ranges.request(selection, skipRows, rows), (reply) => {
      try {
        return this.#ranges.parse(reply);
      } catch (error) {
        if (error instanceof NoRows) return { rows: [] };
        throw error;
      }
    });
    return page ? keysListedIn(page, this.#job.route) : [];
  }

  async #ask<T extends ParsedReply>(
    request: SourceRequest,
    parse: (response: SourceResponse) => T,
  ): Promise<T | undefined> {
    const { context, read, gate } = this.#job;
    try {
      const question = { purpose: 'boundary', request, parse, gate, patience: PATIENCE } as const;
      const { exchange, value } = await ask(context, read.schema, question);
      this.#exchanges.push(exchange);
      return value;
    } catch (error) {
      if (!(error instanceof SourceDown || error instanceof LimitExceeded)) throw error;
      this.#wasDown = true;
      return undefined;
    }
  }
}

function numberIn(key: KeyParts | undefined): bigint | undefined {
  const text = key?.at(-1) ?? '';
  return /^-?\d+$/.test(text) ? BigInt(text) : undefined;
}

/** Whether the key can be written into a request. */
export function canBound(key: KeyParts): boolean {
  return key.every((part) => part?.isWellFormed());
}
