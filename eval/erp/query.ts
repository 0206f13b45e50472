import { comparisons } from '../odata/filter.js';
import { parseOptions, type QueryOptions } from '../odata/options.js';
import { BadQuery } from '../odata/subject.js';
import { compareCells, compareRows } from '../plant/history.js';
import { type Row, STAMP, type Table } from '../plant/tables.js';
import { matcher } from './filter.js';
import { EDM_TYPES } from './wire.js';

export interface Query extends QueryOptions {
  readonly matches: (row: Row) => boolean;
  /** The last row of the page before, as far as the order needs it. */
  readonly after?: Row;
  readonly wantsCount: boolean;
  /** Lists the table, rather than asking for some keys or for recent stamps. */
  readonly isSweep: boolean;
}

export function parseQuery(table: Table, options: URLSearchParams, defaultOrder?: string): Query {
  const typeOf = (name: string) => {
    const type = Object.hasOwn(table.columns, name) && table.columns[name];
    if (type) return EDM_TYPES[type].type;
    const known = Object.keys(table.columns).join(', ');
    throw new BadQuery(`${table.name} has no property '${name}'. It has ${known}.`);
  };
  const parsed = parseOptions(options, { version: 'v4', allowsIn: true, typeOf }, defaultOrder);
  const ranges = comparisons(parsed.filter).filter(({ operator }) => operator !== 'eq');
  const token = options.get('$skiptoken');
  return {
    ...parsed,
    matches: matcher(table, parsed.filter),
    after: token === null ? undefined : Object.fromEntries(new URLSearchParams(token)),
    wantsCount: options.get('$count') === 'true',
    isSweep:
      !parsed.filter || (ranges.length > 0 && ranges.every(({ column }) => column !== STAMP)),
  };
}

export function isInKeyOrder(table: Table, { orderBy }: Query): boolean {
  return orderBy.every(({ column, sign }, index) => sign > 0 && column === table.key[index]);
}

/** Each page of a quiet table would otherwise sort it again. */
const lastSorts = new WeakMap<readonly Row[], { order: string; sorted: readonly Row[] }>();

/** Puts rows that are in key order into the query's order, from its position on. */
export function arrange(table: Table, query: Query, rows: readonly Row[]): readonly Row[] {
  const compare = (a: Row, b: Row) => {
    for (const { column, sign } of query.orderBy) {
      const order = compareCells(table.columns[column], a[column] ?? null, b[column] ?? null);
      if (order !== 0) return sign * order;
    }
    return compareRows(table, table.key, a, b);
  };
  const isKeyOrder = isInKeyOrder(table, query);
  const order = JSON.stringify(query.orderBy);
  if (!isKeyOrder && lastSorts.get(rows)?.order !== order) {
    lastSorts.set(rows, { order, sorted: rows.toSorted(compare) });
  }
  const sorted = isKeyOrder ? rows : (lastSorts.get(rows)?.sorted ?? []);
  const { after } = query;
  const start = after ? sorted.findIndex((row) => compare(row, after) > 0) : 0;
  return start < 0 ? [] : sorted.slice(start + query.skip);
}

function skipTokenOf(table: Table, query: Query, last: Row): string {
  const token = new URLSearchParams();
  for (const column of [...query.orderBy.map(({ column }) => column), ...table.key]) {
    const cell = last[column];
    if (typeof cell === 'string') token.set(column, cell);
  }
  return token.toString();
}

/** A link by offset counts rows, and so drifts when the table changes. */
export function linkAfter(
  url: URL,
  table: Table,
  query: Query,
  page: readonly Row[],
  isByOffset = false,
): string {
  const options = new URLSearchParams(url.searchParams);
  if (query.top !== Infinity) options.set('$top', String(query.top - page.length));
  if (isByOffset) {
    options.set('$skip', String(query.skip + page.length));
  } else {
    options.delete('$skip');
    options.set('$skiptoken', skipTokenOf(table, query, page.at(-1) ?? {}));
  }
  // This writes `$` as %24, without which a Lambda function URL drops the request.
  return `${url.origin}${url.pathname}?${options.toString().replaceAll('+', '%20')}`;
}
