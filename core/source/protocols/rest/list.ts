import {
  errorSentAsSuccess,
  NoRows,
  type Page,
  type Position,
  type SourceRequest,
  type SourceResponse,
  UnreadableBody,
} from '../../../base/exchange.js';
import { bodyJson, isObject } from '../../../base/json.js';
import { pointerReader } from '../../../base/pointer.js';
import { plainNumber } from '../../../schema/values-number.js';
import { REVERSED_FLAG, type RestPaging } from '../../../settings/rest.js';
import type { EntitySettings, Paging } from '../../../settings/settings.js';
import { envelopeOf, membersAround, saysNothingFound, troubleIn } from '../../envelope.js';
import { flagAt } from '../../flags.js';
import type { Address } from '../../request/address.js';
import type { QueryOptions } from '../../request/query.js';
import type { Collection } from '../../source.js';
import type { RowReader } from './rows.js';

export const JSON_HEADERS = { accept: 'application/json' };

export const NO_CONTENT = 204;

/** One link of a Link header (RFC 8288): its target, then its parameters. */
const LINK = /<([^>]*)>((?:[^"<]|"[^"]*")*)/g;
const REL = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i;

const MORE_FLAG = /^(has_)?(more|next)(_(pages?|records|results|items|rows|data))?$/;
const NEXT_TOKEN = /(^|\/)next(_?(page)?_?(cursor|token|link|url|uri)|_?page)?(\/(after|href))?$/i;

/** The body of a reply that lists rows, and the list in it. */
export function parseList(response: SourceResponse, pointer: string, paging: RestPaging) {
  if (response.status === NO_CONTENT) return { body: undefined, items: [] };
  const body = bodyJson(response);
  const found = pointerReader(pointer)(body);
  const position = 'parameter' in paging ? paging.parameter : undefined;
  const envelope = envelopeOf(body, pointer, Array.isArray(found), position);
  if (Array.isArray(found) && found.length > 0)
    return { body, items: found as unknown[], envelope };
  const isError = isObject(body) && [body.error, body.errors].flat().some(Boolean);
  // Many services write an empty list as null.
  const isEmpty = Array.isArray(found) || (found === null && pointer !== '');
  if (isEmpty && !isError) return { body, items: [], envelope };

  const trouble = troubleIn(envelope);
  if (trouble) throw errorSentAsSuccess(trouble);
  const hint = rowsHint(body, pointer);
  const isEnd = paging.pastEnd === 'no-list' && (!hint || saysNothingFound(envelope));
  if (isEmpty || isEnd) return { body, items: [], envelope };
  const lack = pointer === '' ? 'is not a list of rows' : `has no list of rows at ${pointer}`;
  if (hint) throw new UnreadableBody(`the reply ${lack}.${hint}`);
  throw new NoRows(
    'no-list',
    `the reply ${lack}. Check \`rest.rows\`. If that is how the source answers past the end, set \`pastEnd: no-list\` under \`rest.paging\`.`,
  );
}

/** Rows that stand elsewhere show that the list has moved, and not ended. */
function rowsHint(body: unknown, rowsPointer: string): string | undefined {
  const holdsRows = (value: unknown) => Array.isArray(value) && isObject(value[0]);
  if (holdsRows(body)) return " Did you mean `rest: { rows: '' }`?";
  const list = [...membersAround(body, rowsPointer || '/')].find(
    ({ name, value }) => holdsRows(value) && !/links|errors|messages|warnings/.test(name),
  );
  return list && ` Did you mean \`rest: { rows: ${list.pointer} }\`?`;
}

export function sizeOption(paging: RestPaging, size: number): QueryOptions {
  return paging.type !== 'none' && paging.sizeParameter ? { [paging.sizeParameter]: size } : {};
}

interface ListOptions {
  readonly entity: EntitySettings;
  readonly address: Address;
  readonly paging: RestPaging;
  readonly rowsPointer: string;
  readonly readRows: RowReader;
}

/** A route that lists rows, page by page. */
export class PagedList {
  /** Page numbers follow one another like links: a row count would miscount pages the source cut. */
  readonly by: Paging;
  readonly linkKind: Collection['linkKind'];
  readonly #options: ListOptions;

  constructor(options: ListOptions) {
    const { type } = options.paging;
    this.by = type === 'offset' || type === 'key' ? type : 'link';
    this.linkKind = type === 'page' ? 'page number' : type === 'cursor' ? type : undefined;
    this.#options = options;
  }

  request(selection: QueryOptions, position: Position): SourceRequest | undefined {
    const { address, paging, entity } = this.#options;
    if (position.by !== this.by) return undefined;
    if (position.by === 'link' && position.next === undefined && position.skipRows) {
      return undefined;
    }
    const place = placeOf(position);
    if (place === null) return undefined;
    if (paging.type === 'link' && place !== undefined) {
      return address.follow(String(place), JSON_HEADERS);
    }
    const first = paging.type === 'page' || paging.type === 'offset' ? paging.first : undefined;
    const at = typeof place === 'number' ? place + (first ?? 0) : (place ?? first);
    // The first page of a slice keeps the slice's own value, where the two share a parameter.
    const placeOption = 'parameter' in paging && at !== undefined ? { [paging.parameter]: at } : {};
    return address.request(
      { ...selection, ...sizeOption(paging, entity.pageSize), ...placeOption },
      JSON_HEADERS,
    );
  }

  /** A page number tells a row's place only where pages can be made one row long. */
  get canSkip(): boolean {
    const { paging } = this.#options;
    return paging.type === 'offset' || (paging.type === 'page' && !!paging.sizeParameter);
  }

  /** A few rows from the start, or the one at an offset. */
  requestAt(selection: QueryOptions, skipRows: number, rows: number): SourceRequest {
    const { address, paging } = this.#options;
    const isNumbered = paging.type === 'page' || paging.type === 'offset';
    const place = isNumbered && { [paging.parameter]: (paging.first ?? 0) + skipRows };
    return address.request({ ...selection, ...sizeOption(paging, rows), ...place }, JSON_HEADERS);
  }

  /** Undefined unless a page could come before the first that is asked for. */
  bareRequest(): SourceRequest | undefined {
    const { address, paging, entity } = this.#options;
    if (!('first' in paging && paging.first)) return undefined;
    return address.request(sizeOption(paging, entity.pageSize), JSON_HEADERS);
  }

  parse(response: SourceResponse): Page {
    const { paging, rowsPointer, readRows } = this.#options;
    const { body, items, envelope } = parseList(response, rowsPointer, paging);
    const page = { rows: readRows(items), envelope, saysMore: moreFlagOf(paging, body) };
    if (page.saysMore === false) return { ...page, pastFlag: this.#pastFlag(response, body) };
    const next = this.#next(response, body, items.length > 0 || page.saysMore === true);
    const knowsWhere = next !== undefined || (this.by !== 'link' && items.length > 0);
    if (page.saysMore && !knowsWhere && !this.#options.entity.isFormat1) {
      throw new UnreadableBody(
        `the reply says more rows follow, but not where. Check \`rest.paging\`: ${REVERSED_FLAG}`,
      );
    }
    return { ...page, next, unfollowed: knowsWhere ? undefined : this.#signOfMore(response, body) };
  }

  /** A last page may hold anything where others hold the way on. */
  #pastFlag(response: SourceResponse, body: unknown): string | undefined {
    try {
      return this.#next(response, body, true);
    } catch (error) {
      if (error instanceof UnreadableBody) return undefined;
      throw error;
    }
  }

  #signOfMore(response: SourceResponse, body: unknown): string | undefined {
    const { paging, rowsPointer } = this.#options;
    const named = 'next' in paging && paging.next && pointerReader(paging.next)(body);
    // A way that counts rows or pages has made sure of the end, and so has a token that says "none".
    const isSure =
      !['none', 'cursor', 'link'].includes(paging.type) || named === null || named === '';
    if (!isSure && headerLink(response)) return 'its Link header names a next page';
    const sign = [...membersAround(body, rowsPointer)].find(({ pointer, name, value }) =>
      value === true
        ? MORE_FLAG.test(name)
        : !isSure && NEXT_TOKEN.test(pointer) && typeof value === 'string' && value !== '',
    );
    return sign && `${sign.pointer} is ${sign.value === true ? 'true' : 'set'}`;
  }

  #next(response: SourceResponse, body: unknown, mayHaveMore: boolean): string | undefined {
    const { address, paging } = this.#options;
    if (paging.type === 'page') {
      const asked = new URL(response.url).searchParams.get(paging.parameter) ?? paging.first;
      return mayHaveMore ? String(Number(asked) + 1) : undefined;
    }
    if (paging.type === 'cursor') return tokenAt(body, paging.next);
    if (paging.type !== 'link') return undefined;
    const link = paging.next === undefined ? headerLink(response) : tokenAt(body, paging.next);
    return link && address.adopt(link);
  }
}

function moreFlagOf(paging: RestPaging, body: unknown): boolean | undefined {
  if (paging.type === 'none') return undefined;
  if (paging.more)
    return pointerReader(paging.more)(body) === null ? false : flagAt(body, paging.more);
  const isLast = flagAt(body, paging.last);
  return isLast === undefined ? undefined : !isLast;
}

/** What tells the source where to go on; null for a key that cannot be sent. */
function placeOf(position: Position): string | number | null | undefined {
  if (position.by === 'key') return position.after?.at(-1);
  return position.by === 'offset' ? position.skipRows : position.next;
}

function tokenAt(body: unknown, pointer: string): string | undefined {
  const token = pointerReader(pointer)(body) ?? false;
  if (token === false || token === '') return undefined;
  const text = typeof token === 'string' ? token : plainNumber(token);
  if (text === undefined) {
    throw new UnreadableBody(
      `the reply holds no cursor or link at ${pointer}. Check \`rest.paging\`.`,
    );
  }
  return text;
}

function headerLink({ headers }: SourceResponse): string | undefined {
  for (const [, target, parameters = ''] of headers?.link?.matchAll(LINK) ?? []) {
    const [, quoted, bare] = REL.exec(parameters) ?? [];
    if ((quoted ?? bare)?.toLowerCase().split(/\s+/).includes('next')) return target;
  }
  return undefined;
}
