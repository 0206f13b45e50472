import { HOUR_MS } from '../clock.js';
import { defends } from '../defences.js';
import { TruecopyError } from '../errors.js';
import type { Context } from '../flow/context.js';
import { companyState } from '../flow/state.js';
import { layout } from '../layout.js';
import { type Exchange, encodeSegment } from '../raw/segment.js';
import { UNDECLARED_PROPERTIES } from '../schema/types.js';
import type { EntitySettings } from '../settings/settings.js';
import {
  type Collection,
  type Manner,
  NoRows,
  type Page,
  type Selection,
  type SourceRequest,
  type SourceResponse,
  type SourceRow,
} from '../source/source.js';
import { instantOfStamp } from '../source/stamp.js';
import { keyText } from '../stage/keys.js';
import { noMembers } from '../stage/members.js';
import type { Staging } from '../stage/stage-page.js';
import { checksumOf } from '../stored.js';
import { ask } from './ask.js';
import { matchesBaseline } from './completeness.js';
import { type Route, startCursor } from './cursor.js';
import { listsParents, pagesOf } from './kinds.js';
import {
  membersOf,
  type OpenRead,
  pagedSlices,
  reachedStampOf,
  stagedRowsOf,
} from './open-read.js';

/** By how much a source may shift the time in a filter. A day's worth covers a filter by day. */
const SHIFTS_MS = [0, 1, 2, 4, 8, 16, 32].map((hours) => hours * HOUR_MS);
/** A source may read "since" as "after". */
const JUST_BEFORE_MS = 1000;

/** What a few requests by another way showed of a finished read. Its own pages could not show it. */
export interface Trials {
  /** How far before a row's stamp a filter must start to bring it; null where no start does. */
  readonly filterShiftMs?: number | null;
  readonly skipsFirstPage?: boolean;
  /** The read left values out that come when it is asked in this manner. */
  readonly manner?: Manner;
}

type Readers = Pick<Staging, 'readKey' | 'readStamp' | 'countMembers'>;

export async function runTrials(
  context: Context,
  read: OpenRead,
  route: Route,
  readers: Readers,
): Promise<Trials> {
  const trial = new Trial(context, read, route.collection, readers);
  const triesReads = defends(context.ports, 'read-evidence');
  const triesValues = defends(context.ports, 'value-evidence');
  try {
    if (read.kind === 'incremental' && triesReads) await trial.checkKey();
    if (read.kind !== 'sweep') return {};
    return {
      manner: triesValues ? await trial.namedColumns() : undefined,
      skipsFirstPage: triesReads && (await trial.skipsFirstPage()),
      filterShiftMs: triesReads ? await trial.filterShiftMs() : undefined,
    };
  } finally {
    await trial.store();
  }
}

class Trial {
  readonly #context: Context;
  readonly #read: OpenRead;
  readonly #collection: Collection;
  readonly #readers: Readers;
  readonly #exchanges: Exchange[] = [];

  constructor(context: Context, read: OpenRead, collection: Collection, readers: Readers) {
    this.#context = context;
    this.#read = read;
    this.#collection = collection;
    this.#readers = readers;
  }

  async store(): Promise<void> {
    if (this.#exchanges.length === 0) return;
    const { entity, ports } = this.#context;
    const segment = await encodeSegment(this.#exchanges);
    const key = layout.trials(entity.view, this.#read.readId, checksumOf(segment));
    await ports.objects.putIfAbsent(key, segment);
  }

  /** A declared property that no row had a value for may be one that is sent only when it is named. */
  async namedColumns(): Promise<Manner | undefined> {
    const read = this.#read;
    const { schema, settings } = read;
    const members = membersOf(read);
    const isNamed = read.manner?.named ?? settings.entity.select ?? settings.entity.exclude;
    if (!members?.rows || isNamed || matchesBaseline(read)) return undefined;
    const empty = schema.columns.flatMap(({ source, sourceType, retired }, index) =>
      sourceType && !retired && source !== UNDECLARED_PROPERTIES && !members.filled[index]
        ? index
        : [],
    );
    if (empty.length === 0) return undefined;
    const manner = { ...read.manner, named: members.others };
    const { collection } = pagesOf(this.#context.protocol(), { ...read, manner });
    const named = noMembers(schema);
    this.#readers.countMembers((await this.#firstPage({}, collection))?.rows ?? [], named);
    const isNew = (at: number) => named.filled[at] || (named.present[at] && !members.present[at]);
    return empty.some(isNew) ? manner : undefined;
  }

  /** The row that a request with no page number begins with must be on the read's first page. */
  async skipsFirstPage(): Promise<boolean> {
    const { bareRequest } = this.#collection;
    const ties = pagedSlices(this.#read).every(({ cursor }) => cursor.rows === cursor.countAfter);
    if (!bareRequest || ties) return false;
    // Twice, since a write between the two requests can move the row.
    for (let attempt = 0; attempt < 2; attempt++) {
      const [row] = (await this.#ask(bareRequest))?.rows ?? [];
      const page = row && (await this.#firstPage({}));
      if (!row || !page || page.rows.some((each) => this.#keyOf(each) === this.#keyOf(row))) {
        return false;
      }
    }
    return true;
  }

  /** Asks, as a poll would, for the newest row that the sweep saw. */
  async filterShiftMs(): Promise<number | null | undefined> {
    const read = this.#read;
    const { source, entity } = read.settings;
    const stamp = reachedStampOf(read);
    if (!stamp || this.#context.run.isOnlyLooking) return undefined;
    // By the stamp alone, or a new row would answer for it.
    const alone = (each: EntitySettings) => ({ ...each, insertStamp: undefined });
    const parentEntity = entity.parentEntity && alone(entity.parentEntity);
    const settings = { source, entity: { ...alone(entity), parentEntity } };
    const { collection, pageSize } = pagesOf(this.#context.protocol(), { ...read, settings });
    let hasRows = false;
    for (const shiftMs of SHIFTS_MS) {
      const stampedFromMs = instantOfStamp(entity, stamp) - JUST_BEFORE_MS - shiftMs;
      const page = await this.#firstPage({ stampedFromMs, onlyKeys: true }, collection);
      // A filter that is turned down fails each poll in plain sight.
      if (!page) return undefined;
      const stamps =
        page.families?.map((one) => one.stamp) ?? page.rows.map(this.#readers.readStamp);
      // Later ones may be new, or placeholders that any filter brings.
      const isReached = stamps.some((each) => each === undefined || (each && each <= stamp));
      const fullRows = Math.min(pageSize, read.slices[0]?.cursor.provenPageRows || Infinity);
      if (isReached || stamps.length >= fullRows) return shiftMs;
      hasRows ||= stamps.length > 0;
    }
    return hasRows ? undefined : null;
  }

  /**
   * A poll that begins with the key that the whole list begins with may just be numbering its rows.
   * It is, if the whole list has an older row under that key, since a stamp does not go back.
   */
  async checkKey(): Promise<void> {
    const read = this.#read;
    const { cursor, tally } = read.slices[0] ?? {};
    const { firstKey } = companyState(this.#context.state, read.company).habits ?? {};
    if (!firstKey || cursor?.firstKey !== firstKey || listsParents(read)) return;
    if (stagedRowsOf(read) === 0 || !tally) return;
    const stampUnder = async (selection: Selection) => {
      const rows = (await this.#firstPage(selection))?.rows;
      const row = rows?.find((each) => this.#keyOf(each) === firstKey);
      return row && (this.#readers.readStamp(row) ?? '');
    };
    const polled = await stampUnder(read.slices[0]?.selection ?? {});
    const listed = polled === undefined ? undefined : await stampUnder({});
    if (polled === undefined || listed === undefined || listed >= polled) return;
    throw new TruecopyError(
      'duplicate-keys',
      `The key ${firstKey} of ${read.settings.entity.name} stands for one row in the whole list and for another among the changed rows, ` +
        `so ${read.schema.key.join(', ')} only numbers each reply. Nothing was changed. Set \`key\` to the properties that identify a row, with a new \`view\`.`,
    );
  }

  #keyOf(row: SourceRow): string {
    return keyText(this.#readers.readKey(row));
  }

  #firstPage(selection: Selection, collection = this.#collection): Promise<Page | undefined> {
    const { pagedBy = 'link' } = pagedSlices(this.#read).at(-1)?.cursor ?? {};
    const { position } = startCursor(pagedBy, false);
    const request = collection.pageRequest({ ...selection, withoutNestedCounts: true }, position);
    return this.#ask(request, collection);
  }

  /** Undefined where the source would not answer. */
  async #ask(request: SourceRequest | undefined, collection = this.#collection) {
    if (!request) return undefined;
    const parse = (response: SourceResponse): Page => {
      try {
        return response.status === 404 ? { rows: [] } : collection.parsePage(response);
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
    const { exchange, value } = await ask(this.#context, question);
    this.#exchanges.push(exchange);
    return value;
  }
}
