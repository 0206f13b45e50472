import { dayText } from '../../../base/clock.js';
import type { Manner, Selection, SourceResponse } from '../../../base/exchange.js';
import { bodyJson, isObject } from '../../../base/json.js';
import { columnReader, pointerReader } from '../../../base/pointer.js';
import { COMPANY_OF_READ, type EntitySchema } from '../../../schema/types.js';
import type { RestPaging, RestSettings } from '../../../settings/rest.js';
import type { EntitySettings, SourceSettings } from '../../../settings/settings.js';
import { belowLimit, countOf } from '../../count.js';
import { Address } from '../../request/address.js';
import { type QueryOptions, splitQuery } from '../../request/query.js';
import type { Collection, Counter } from '../../source.js';
import { lowestStamp, stampOfKeys } from '../../stamp.js';
import { JSON_HEADERS, PagedList, sizeOption } from './list.js';
import { type Routes, restLookups } from './lookups.js';
import { rowReader } from './rows.js';

export function restSettings(source: SourceSettings, entity: EntitySettings): RestSettings {
  return { ...source.rest, ...entity.rest };
}

export function restCollection(
  source: SourceSettings,
  entity: EntitySettings,
  schema: EntitySchema,
  company: string | undefined,
  manner: Manner = {},
): Collection {
  const rest = restSettings(source, entity);
  const [ownPath, ownQuery] = splitQuery(entity.path);
  const addressOf = (route = ownPath) => {
    const [path, query] = splitQuery(route);
    return new Address(source, `${path}?${ownQuery}&${entity.filter ?? ''}&${query}`, company);
  };
  const routes: Routes = {
    entity,
    schema,
    paging: pagingOf(rest, manner),
    rowsPointer: rest.rows ?? '',
    readRows: rowReader(entity, schema, company, rest.times),
    addressOf,
  };
  const address = addressOf();
  const list = new PagedList({ ...routes, address });
  const options = (selection: Selection) => selectionOptions(routes, rest, selection);
  const scope = { url: address.url, query: address.query, headers: address.headers };
  return {
    scope,
    pagings: [list.by],
    linkKind: list.linkKind,
    counters: rest.count && entity.count !== 'none' ? [counter(rest.count, routes, options)] : [],
    isCountNamed: true,
    lookups: restLookups(rest.lookup, routes),
    keyRanges: rest.keyRange && {
      isOfOnePart: true,
      canSkip: list.canSkip,
      request: (selection, skipRows, rows) =>
        list.requestAt(options({ ...selection, onlyKeys: true }), skipRows, rows),
      parse: (response) => list.parse(response),
    },
    endsWith404: routes.paging.pastEnd === 404,
    bareRequest: list.bareRequest(),
    pageRequest: (selection, position) => list.request(options(selection), position),
    parsePage: (response) => list.parse(response),
    deleted: rest.deleted && {
      scope,
      ...deletedRoute(new Address(source, rest.deleted.path, company), rest, routes),
    },
    unfiltered:
      entity.filter === undefined
        ? undefined
        : restCollection(source, { ...entity, filter: undefined }, schema, company, manner),
  };
}

function pagingOf(
  { paging = { type: 'none' } }: RestSettings,
  { earlierPages }: Manner,
): RestPaging {
  if (!earlierPages || !('first' in paging && paging.first)) return paging;
  return { ...paging, first: Math.max(0, paging.first - earlierPages) };
}

function selectionOptions(routes: Routes, rest: RestSettings, selection: Selection): QueryOptions {
  const { entity, schema } = routes;
  const { created, keys, onlyKeys } = selection;
  const midnight = (day: number | undefined) =>
    day === undefined ? day : timeOption(routes, rest, entity.created, `${dayText(day)} 00:00:00`);
  const keyMembers = [...schema.key, ...stampOfKeys(entity, selection)]
    .filter((part) => part !== COMPANY_OF_READ)
    .map((part) => (part.startsWith('/') ? part.split('/')[1] : part));
  return {
    ...sinceOption(routes, rest, sinceParameter(entity, rest), selection),
    ...(created &&
      rest.created && {
        [rest.created.from]: midnight(created.from),
        [rest.created.before]: midnight(created.before),
      }),
    ...(keys &&
      rest.keyRange && {
        [rest.keyRange.after]: keys.after?.at(-1) ?? undefined,
        [rest.keyRange.upTo]: keys.upTo?.at(-1) ?? undefined,
      }),
    ...(onlyKeys && rest.fields && { [rest.fields]: keyMembers.join(',') }),
  };
}

export function sinceParameter(entity: EntitySettings, rest: RestSettings): string | undefined {
  return entity.created && entity.stamp === entity.created ? rest.created?.from : rest.since;
}

function sinceOption(
  routes: Routes,
  rest: RestSettings,
  parameter: string | undefined,
  { stampedFromMs }: Selection,
): QueryOptions {
  if (parameter === undefined || stampedFromMs === undefined) return {};
  const { entity, schema } = routes;
  const lowest = lowestStamp(entity, schema, stampedFromMs);
  return { [parameter]: timeOption(routes, rest, entity.stamp, lowest) };
}

/** `time`, given as `YYYY-MM-DD HH:MM:SS`, as the source writes that property. */
function timeOption(
  { schema }: Routes,
  { times = 'iso' }: RestSettings,
  property: string | undefined,
  time: string,
): string | number {
  const iso = `${time.replace(' ', 'T')}Z`;
  const isDate = schema.columns.some(({ source, type }) => source === property && type === 'date');
  const written = {
    iso: isDate ? iso.slice(0, 10) : iso,
    'epoch-seconds': Date.parse(iso) / 1000,
    'epoch-ms': Date.parse(iso),
  };
  return written[times];
}

function counter(
  { path, at = '', header }: NonNullable<RestSettings['count']>,
  { entity, paging, addressOf }: Routes,
  options: (selection: Selection) => QueryOptions,
): Counter {
  const name = header?.toLowerCase();
  const size = path === undefined ? sizeOption(paging, 1) : {};
  const countIn = (response: SourceResponse) =>
    countOf(name ? response.headers?.[name] : pointerReader(at)(bodyJson(response)));
  return {
    request: (selection) => ({
      ...addressOf(path).request({ ...options(selection), ...size }, JSON_HEADERS),
      ...(name && { keepsHeader: name }),
    }),
    parse: (response) => belowLimit(entity, countIn(response)),
    isCapped: (response) => countIn(response) !== undefined,
  };
}

function deletedRoute(
  address: Address,
  rest: RestSettings,
  routes: Routes,
): Omit<Collection, 'scope'> {
  const { rows, key, since = rest.since } = rest.deleted ?? {};
  const keyName = routes.schema.key.at(-1) ?? '';
  const readKey = columnReader(key ?? keyName);
  const list = new PagedList({
    address,
    paging: routes.paging,
    entity: routes.entity,
    rowsPointer: rows ?? routes.rowsPointer,
    readRows(items) {
      const keys = items.map((item) => (isObject(item) ? readKey(item) : item));
      const whole = routes.readRows(items.map((item) => (isObject(item) ? item : {})));
      return whole.map((row, index) => ({ ...row, [keyName]: keys[index] }));
    },
  });
  return {
    pagings: [list.by],
    linkKind: list.linkKind,
    counters: [],
    lookups: [],
    endsWith404: routes.paging.pastEnd === 404,
    pageRequest: (selection, position) =>
      list.request(sinceOption(routes, rest, since, selection), position),
    parsePage: (response) => list.parse(response),
  };
}
