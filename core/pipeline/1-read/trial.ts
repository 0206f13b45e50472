import {
  NoRows,
  type Page,
  type Selection,
  type SourceRequest,
  type SourceResponse,
  type SourceRow,
} from '../../base/exchange.js';
import { keyText } from '../../schema/keys.js';
import type { Collection } from '../../source/source.js';
import { sha256Of } from '../../storage/documents.js';
import { layout } from '../../storage/layout.js';
import { type Exchange, encodeSegment } from '../../storage/raw/segment.js';
import type { Cursor } from '../../storage/read/cursor.js';
import { type OpenRead, pagedSlices, type Slice } from '../../storage/read/open-read.js';
import type { SourceContext } from '../context.js';
import { ask } from './ask.js';
import { startCursor } from './cursor.js';
import { checkRemarks } from './list-end.js';
import type { Staging } from './stage/stage-page.js';

export type Readers = Pick<
  Staging,
  'schema' | 'typeRow' | 'readKey' | 'readStamp' | 'countMembers'
>;

/** Sends the requests by which a finished read is checked, and keeps their replies for raw. */
export class Trial {
  readonly context: SourceContext;
  readonly read: OpenRead;
  readonly collection: Collection;
  readonly readers: Readers;
  readonly #exchanges: Exchange[] = [];

  constructor(context: SourceContext, read: OpenRead, collection: Collection, readers: Readers) {
    this.context = context;
    this.read = read;
    this.collection = collection;
    this.readers = readers;
  }

  async store(): Promise<void> {
    if (this.#exchanges.length === 0) return;
    const { entity, ports } = this.context;
    const segment = await encodeSegment(this.#exchanges);
    const hash = sha256Of(segment);
    await ports.objects.putIfAbsent(layout.trials(entity.view, this.read.readId, hash), segment);
    this.read.trialsHash = hash;
  }

  get #cursor(): Cursor {
    return (pagedSlices(this.read).at(-1) as Slice).cursor;
  }

  keyOf(row: SourceRow): string {
    return keyText(this.readers.readKey(row));
  }

  firstPage(selection: Selection, collection = this.collection): Promise<Page | undefined> {
    const { position } = startCursor(this.#cursor.pagedBy, false);
    const request = collection.pageRequest({ ...selection, withoutNestedCounts: true }, position);
    return this.ask(request, collection);
  }

  /** Undefined where the source would not answer. */
  async ask(request: SourceRequest | undefined, collection = this.collection) {
    if (!request) return undefined;
    const parse = (response: SourceResponse): Page => {
      try {
        const page = response.status === 404 ? { rows: [] } : collection.parsePage(response);
        if (page.rows.length === 0) checkRemarks(page, this.#cursor, {});
        return page;
      } catch (error) {
        if (error instanceof NoRows && error.end === 'no-list') return { rows: [] };
        throw error;
      }
    };
    const question = {
      purpose: 'trial',
      request,
      parse,
      accepts404: true,
      mayBreak: true,
    } as const;
    const { exchange, value } = await ask(this.context, this.read.schema, question);
    this.#exchanges.push(exchange);
    return value;
  }
}
