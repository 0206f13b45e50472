import { comparisons } from '../../../eval/odata/filter.js';
import { COUNT_OPTION, parseOptions, type QueryOptions } from '../../../eval/odata/options.js';
import { BadQuery, type Version } from '../../../eval/odata/subject.js';
import { type Reply, type RequestKind, refusal, type ServerRequest } from './exchange.js';
import { Expanded, type Expansion, keyPath, linkOf, rowsUnder, splitExpansion } from './expand.js';
import { matcher, parseFilter, parseKey, subjectOf } from './filter.js';
import { BINARY, type Collation, compare, ordinal } from './ordinal.js';
import type { Row, Table } from './table.js';

export interface QueryRules {
  version: Version;
  collation: Collation;
  maxPageSize: number;
  maxExpandedRows: number;
  tables: Record<string, Table>;
}

const KEY = "(?:\\(((?:'[^']*'|[^')])*)\\))";
const PATH = new RegExp(`^([^(/]+)(?:${KEY}(?:/(\\w+)${KEY}?)?|/\\$count)?$`);

/** Works out which set and rows a request below the service's root is about. */
export function understand(
  request: ServerRequest,
  path: string,
  tables: Record<string, Table>,
  version: Version,
): ServerRequest {
  const [, first, firstKey, navigation, childKey] = PATH.exec(path) ?? [];
  const top = tables[first];
  if (!top || top.isContained) return request;
  const children = top.children[navigation];
  if (navigation && !children) return request;
  const [set, key] = children ? [children.table, childKey] : [first, firstKey];
  const table = tables[set];
  const about = { ...request, set, table, rows: table.rows };
  try {
    if (children) {
      const parent = top.rows.find(matcher(parseKey(firstKey, top, version), top, BINARY));
      if (!parent) return { ...request, kind: key === undefined ? 'children' : 'lookup' };
      about.under = linkOf(parent, children);
      about.rows = rowsUnder(about.under, table.rows);
    }
    const { $filter } = request.options;
    if ($filter !== undefined) about.filter = parseFilter($filter, table, version);
    if (key !== undefined) about.keyInPath = parseKey(key, table, version);
  } catch (error) {
    if (!(error instanceof BadQuery)) throw error;
    about.fault = error.message;
  }
  const kind = children && key === undefined ? 'children' : kindOf(about, table, version);
  return { ...about, kind };
}

function kindOf(request: ServerRequest, table: Table, version: Version): RequestKind {
  const { options, filter, keyInPath } = request;
  if (isCountPath(request) || (options[COUNT_OPTION[version]] && Number(options.$top) <= 1)) {
    return 'count';
  }
  const onKey = comparisons(filter).filter(({ column }) => table.key.includes(column));
  const namesKeys =
    onKey.every(({ operator }) => operator === 'eq') &&
    onKey.some(({ column }) => column === table.key.at(-1));
  return keyInPath || namesKeys ? 'lookup' : 'page';
}

function isCountPath({ url }: ServerRequest): boolean {
  return /\/(\$|%24)count$/.test(url.pathname);
}

export function runQuery(request: ServerRequest, table: Table, rules: QueryRules): Reply {
  if (request.fault) return refusal(400, request.fault);
  try {
    return answerQuery(request, table, rules);
  } catch (error) {
    if (error instanceof BadQuery) return refusal(400, error.message);
    throw error;
  }
}

function answerQuery(request: ServerRequest, table: Table, rules: QueryRules): Reply {
  const { own: options, expansion } = splitExpansion(request.options, rules.version);
  // The filter is the request's, which a hook may have replaced.
  const query = queryOf({ ...options, $filter: undefined }, table, rules.version);
  const expand = expansion && expander(expansion, request, table, rules);
  const matching = [request.filter, request.keyInPath].reduce(
    (rows, filter) => (filter ? rows.filter(matcher(filter, table, rules.collation)) : rows),
    request.rows,
  );
  const selected = (row: Row): Row => ({
    ...project(row, table, query),
    ...expand?.(row),
  });
  if (request.keyInPath) {
    return matching[0] ? { row: selected(matching[0]) } : refusal(404, 'There is no such row.');
  }
  if (isCountPath(request)) {
    return { headers: { 'content-type': 'text/plain' }, body: String(matching.length) };
  }
  const wanted = ordered(matching, query, table, rules.collation).slice(
    query.skip,
    query.skip + query.top,
  );
  const preferred = /maxpagesize=(\d+)/.exec(String(request.headers.prefer))?.[1];
  const start = Number(options.$skiptoken ?? 0);
  const most = request.under ? rules.maxExpandedRows : rules.maxPageSize;
  const end = start + Math.min(most, Number(preferred ?? Infinity));
  return {
    rows: wanted.slice(start, end).map(selected),
    count: options[COUNT_OPTION[rules.version]] ? matching.length : undefined,
    next: end < wanted.length ? nextLink(request.url, end) : undefined,
  };
}

/** An empty `$select` is what is left of one that named only an expansion. */
function searchOf({ ...options }: Expansion['options']): URLSearchParams {
  options.$select ||= undefined;
  return new URLSearchParams(
    Object.entries(options).filter(([, text]) => text !== undefined) as string[][],
  );
}

function queryOf(options: Expansion['options'], table: Table, version: Version): QueryOptions {
  return parseOptions(searchOf(options), subjectOf(table, version));
}

function project(row: Row, table: Table, { select }: QueryOptions): Row {
  if (!select && !table.isContained) return { ...blankRow(table), ...row };
  const names = select ?? Object.keys(table.columns);
  return Object.fromEntries(names.map((name) => [name, row[name] ?? null]));
}

function expander(expansion: Expansion, request: ServerRequest, parents: Table, rules: QueryRules) {
  const { navigation, options } = expansion;
  const { version, collation, maxExpandedRows } = rules;
  const children = parents.children[navigation];
  if (!children) throw new BadQuery(`There is no navigation property named ${navigation}.`);
  const table = rules.tables[children.table];
  const query = queryOf(options, table, version);
  const matches = query.filter ? matcher(query.filter, table, collation) : () => true;
  return (parent: Row): Row => {
    const rows = rowsUnder(linkOf(parent, children), table.rows).filter(matches);
    const onward = new URL(request.url);
    const setPath = onward.pathname.replace(/\([^/]*$/, '');
    onward.pathname = `${setPath}${keyPath(parent, parents, version)}/${navigation}`;
    onward.search = `${searchOf(options)}`;
    const page = rows.slice(0, maxExpandedRows).map((row) => project(row, table, query));
    const next = rows.length > maxExpandedRows ? nextLink(onward, maxExpandedRows) : undefined;
    return { [navigation]: new Expanded(table, page, next) };
  };
}

function blankRow(table: Table): Row {
  return Object.fromEntries(Object.keys(table.columns).map((name) => [name, null]));
}

/** Rows that tie, or that no order was asked for, keep the order in which they are held. */
function ordered(rows: Row[], { orderBy }: QueryOptions, table: Table, collation: Collation) {
  return rows
    .map((row) => ({
      row,
      ranks: orderBy.map(({ column }) =>
        ordinal(row[column], table.typeOf(column) as string, collation),
      ),
    }))
    .sort((left, right) => {
      for (const [at, { sign }] of orderBy.entries()) {
        const order = compare(left.ranks[at], right.ranks[at]);
        if (order !== 0) return sign * order;
      }
      return 0;
    })
    .map(({ row }) => row);
}

function nextLink(url: URL, servedRows: number): string {
  const kept = url.search
    .slice(1)
    .split('&')
    .filter((pair) => pair && !/^(\$|%24)skiptoken=/.test(pair));
  return `${url.origin}${url.pathname}?${[...kept, `$skiptoken=${servedRows}`].join('&')}`;
}
