import type { EntitySchema } from '../schema/types.js';
import type { EntitySettings, Paging } from '../settings/settings.js';
import type { Envelope } from './envelope.js';

/**
 * What the pipeline knows of a protocol. It builds requests and reads bodies, and sends nothing:
 * every function is pure, so stored responses can be replayed through it.
 */
export interface Protocol {
  /** Where the service describes its entities, if it does. */
  readonly metadataUrl?: string;
  readonly metadataHeaders?: Readonly<Record<string, string>>;
  /** The entity's columns and key now, with `key`, `columns`, `select` and `exclude` applied. */
  describe(entity: EntitySettings, metadata: Uint8Array | undefined): EntitySchema;
  collection(
    entity: EntitySettings,
    schema: EntitySchema,
    company: string | undefined,
    manner?: Manner,
  ): Collection;
}

/** How to ask, where trying has shown that the usual way leaves something out. No parser needs it. */
export interface Manner {
  /** Ask for every column by name, and for these other members too. */
  readonly named?: readonly string[];
  /** Start this many page numbers before the one in the settings. */
  readonly earlierPages?: number;
}

/** A row as parsed: numbers that a float would change are `LosslessNumber`s. */
export type SourceRow = Readonly<Record<string, unknown>>;

/** A key's parts in canonical text, in the order of `EntitySchema.key`. */
export type KeyParts = readonly (string | null)[];

export interface SourceRequest {
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** The lower-case name of a response header that the parser needs, besides `link`. */
  readonly keepsHeader?: string;
}

export interface SourceResponse {
  readonly url: string;
  readonly status: number;
  /** Only those that paging needs, such as `link`. */
  readonly headers?: Readonly<Record<string, string>>;
  /** The charset of the body, where it is not UTF-8. */
  readonly charset?: string;
  readonly body: Uint8Array;
}

/** Thrown by a parser for a body that is cut off or is not the answer at all. It is asked for again. */
export class UnreadableBody extends Error {
  override readonly name = 'UnreadableBody';
  /** The part of the message that is taken from the body. */
  readonly quoted: string | undefined;

  constructor(message: string, options?: ErrorOptions & { quoted?: string }) {
    super(message, options);
    this.quoted = options?.quoted;
  }
}

/** A whole reply with no rows in it. Only evidence from elsewhere can make it the end of a list. */
export class NoRows extends UnreadableBody {
  readonly end: 'no-list' | 'trouble';

  constructor(end: NoRows['end'], message: string, quoted?: string) {
    super(message, { quoted });
    this.end = end;
  }
}

/** `trouble` is in the source's own words. */
export function errorSentAsSuccess(trouble: string): NoRows {
  return new NoRows('trouble', `the reply is an error sent as a success (${trouble})`, trouble);
}

/** Which of a collection's rows a request is about. */
export interface Selection {
  /** Rows stamped at or after this instant. */
  readonly stampedFromMs?: number;
  readonly created?: DayRange;
  /** In the source's own order. An end that is not given is open. */
  readonly keys?: { readonly after?: KeyParts; readonly upTo?: KeyParts };
  /** Rows need hold nothing but their key. */
  readonly onlyKeys?: true;
  /** Leave out the count of the rows under each parent, which some sources refuse. */
  readonly withoutNestedCounts?: true;
}

/** Days since 1970, `from` included and `before` not. An end that is not given is open. */
export interface DayRange {
  readonly from?: number;
  readonly before?: number;
}

export type Position =
  | { readonly by: 'key'; readonly after?: KeyParts }
  /** `next` is the last page's. Without one, `skipRows` asks once more for what follows. */
  | {
      readonly by: 'link';
      readonly next?: string;
      readonly skipRows?: number;
      readonly isUnordered?: boolean;
    }
  | { readonly by: 'offset'; readonly skipRows: number };

export interface Page {
  readonly rows: readonly SourceRow[];
  /** The next link, moved onto the configured origin, or the next cursor. */
  readonly next?: string;
  /** Set where the page lists parents. `rows` then holds the rows of them all. */
  readonly families?: readonly Family[];
  /** Set where the settings name a flag, and the reply has it. */
  readonly saysMore?: boolean;
  /** What `next` would have been, had the flag not ended the list. */
  readonly pastFlag?: string;
  /** A sign that more pages follow, by a way that the settings do not take. */
  readonly unfollowed?: string;
  readonly envelope?: Envelope;
}

/** The rows under one parent. */
export interface Family {
  readonly parent: KeyParts;
  /** The parent as it was served. No stored page has it. */
  readonly parentRow?: SourceRow;
  readonly rows: readonly SourceRow[];
  /** Where more of them follow. */
  readonly next?: string;
  /** How many the source says that there are. */
  readonly count?: number;
  /** The parent's, in canonical text. */
  readonly stamp?: string | null;
  /** These came at the parent's own address, after others of the same family. */
  readonly isSequel?: true;
}

/** A place among the rows under one parent: the source's own link, or else an offset. */
export interface FamilyPosition {
  readonly parent: KeyParts;
  readonly link?: string;
  readonly skipRows?: number;
  readonly isUnordered?: true;
}

/** One way to count rows. `parse` gives undefined when the reply holds no exact count. */
export interface Counter {
  request(selection: Selection): SourceRequest;
  parse(response: SourceResponse): number | undefined;
  /** Whether the reply holds a count that stops at a limit. */
  isCapped(response: SourceResponse): boolean;
}

/** One way to ask for rows by key, under the collection's own scope. */
export interface Lookup {
  /**
   * Splits keys into the groups that one request can ask for, leaving room for one more key in a
   * group where `canJoin` allows it. A key that cannot be asked for is in no group.
   */
  group(keys: readonly KeyParts[]): KeyParts[][];
  /** Whether `key` can be asked for in the same request as `group`. */
  canJoin(group: readonly KeyParts[], key: KeyParts): boolean;
  request(keys: readonly KeyParts[]): SourceRequest;
  /** Set where a 404 is the answer "no such row". `parse` then receives it. */
  readonly answersWith404?: boolean;
  /** Set where a reply may hold other rows under a key's parent: names that parent. */
  parentOf?(key: KeyParts): string;
  /** Set where the request names only the parent, so that a row cut from its list looks gone. */
  readonly namesOnlyParent?: boolean;
  /** Set where the request cannot apply the scope's filter, so that only its "no" can be believed. */
  readonly ignoresFilter?: boolean;
  /** Set where another route than the list's answers, which may show a row otherwise. */
  readonly hasOwnRoute?: boolean;
  /** Set where the request is the address of one row, so that any other row there has replaced it. */
  readonly isAddress?: boolean;
  /** `keys` are those that were asked for. */
  parse(response: SourceResponse, keys: readonly KeyParts[]): Page;
}

/** One entity, for one company, as the source serves it. */
export interface Collection {
  /** Everything that decides which rows are visible: address, filter, fixed options and headers. */
  readonly scope: Readonly<Record<string, unknown>>;
  /** The ways to page, best first. The pipeline moves on when one is refused or ignored. */
  readonly pagings: readonly Paging[];
  /** What a message calls paging by `link`, where the source gives no links. */
  readonly linkKind?: 'page number' | 'cursor';
  /** Best first; empty when the source cannot count. */
  readonly counters: readonly Counter[];
  /** Set where the settings say how to count, so that a count which fails is a fault. */
  readonly isCountNamed?: boolean;
  /** Best first; empty when the source has no lookup by key. */
  readonly lookups: readonly Lookup[];
  /** Undefined where the source cannot be asked for that position. */
  pageRequest(selection: Selection, position: Position): SourceRequest | undefined;
  parsePage(response: SourceResponse): Page;
  readonly slicesByKey?: boolean;
  /** Set where a 404 is known to answer a request past the end. */
  readonly endsWith404?: boolean;
  /** Set where pages are numbered from above 0: the request for a first page, with no number. */
  readonly bareRequest?: SourceRequest;
  /** Set where pages ask for the count of the rows under each parent. */
  readonly hasNestedCounts?: boolean;
  /** Set where pages list parents: how to ask for more of one family. */
  readonly relatives?: {
    request(position: FamilyPosition): SourceRequest;
    parse(response: SourceResponse, parent: KeyParts): Page;
  };
  /** Set where a poll reads other pages than a sweep does. */
  readonly polled?: Collection;
  /** Set where the source lists its deleted rows. They are candidates, confirmed like any other. */
  readonly deleted?: Collection;
  /** Set where a filter narrows the scope: the same rows without it, to tell which have left. */
  readonly unfiltered?: Collection;
}
