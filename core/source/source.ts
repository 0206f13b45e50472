import type {
  ChildPosition,
  KeyParts,
  Manner,
  Page,
  Position,
  Selection,
  SourceRequest,
  SourceResponse,
  SourceRow,
} from '../base/exchange.js';
import type { EntitySchema } from '../schema/types.js';
import type { EntitySettings, Paging } from '../settings/settings.js';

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
  /** Set where the keys are those of parents, which the reply holds as its families. */
  readonly listsParents?: boolean;
  /** `keys` are those that were asked for. */
  parse(response: SourceResponse, keys: readonly KeyParts[]): Page;
}

/** How to ask which keys lie at a place in a range of them. */
export interface KeyRanges {
  /** Whether one value is enough to name a key among the rows of a read. */
  readonly isOfOnePart: boolean;
  /** Without it, `skipRows` must be 0. */
  readonly canSkip: boolean;
  request(selection: Selection, skipRows: number, rows: number): SourceRequest;
  parse(response: SourceResponse): Page;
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
  /** Set where pages and counts can be asked for a range of keys. */
  readonly keyRanges?: KeyRanges;
  /** Set where a 404 is known to answer a request past the end. */
  readonly endsWith404?: boolean;
  /** Set where pages are numbered from above 0: the request for a first page, with no number. */
  readonly bareRequest?: SourceRequest;
  /** Set where pages ask for the count of the rows under each parent. */
  readonly hasNestedCounts?: boolean;
  /** Set where pages list parents: how to ask for more of one parent's rows. */
  readonly moreChildren?: {
    request(position: ChildPosition): SourceRequest;
    parse(response: SourceResponse, parent: KeyParts): Page;
  };
  /** Set where a row that a lookup finds is in the scope only if its parent is one of these. */
  readonly parents?: { readonly collection: Collection; keyOf(row: SourceRow): KeyParts };
  /** Set where the pages can show a row whose parent has gone: how to ask for the parents. */
  readonly unseenParents?: () => Collection['parents'];
  /** Set where a poll reads other pages than a sweep does. */
  readonly polled?: Collection;
  /** Set where the source lists its deleted rows. They are candidates, confirmed like any other. */
  readonly deleted?: Collection;
  /** Set where a filter narrows the scope: the same rows without it, to tell which have left. */
  readonly unfiltered?: Collection;
}
