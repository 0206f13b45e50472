import { HOUR_MS } from '../../../core/base/clock.js';
import { type ErpResponse, errorReply, refusingBadQueries, reply } from '../../erp/messages.js';
import { arrange, linkAfter, parseQuery } from '../../erp/query.js';
import { BadQuery } from '../../odata/subject.js';
import type { Row, Table } from '../../plant/tables.js';
import type { Truth } from '../world/truth.js';
import type { World } from '../world/world.js';
import { type Books, EXTRA, MEMO } from './books.js';
import { EXPAND_LIMIT } from './clerks.js';
import { metadataOf } from './odata-metadata.js';
import type { Dialect } from './swarm.js';

const ROUTE = /^\/(Orders|OrderLines)(?:\(([^)]*)\))?(?:\/(Lines)(?:\(([^)]*)\))?)?(\/\$count)?$/;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

const json = (body: object) => reply(200, JSON.stringify(body));

/** Orders and their lines behind OData v4. */
export class ODataService {
  readonly isHealthy = true;
  readonly #world: World<Dialect>;
  readonly #books: Books;

  constructor(world: World<Dialect>, books: Books) {
    this.#world = world;
    this.#books = books;
  }

  beginSpell(): void {}

  answer(url: URL, path: string, company: string | undefined): ErpResponse {
    const { orders, lines } = this.#books;
    if (path === '/$metadata') {
      const xml = metadataOf(this.#declared(orders), lines && this.#declared(lines));
      return reply(200, xml, 'application/xml');
    }
    return refusingBadQueries(
      () => this.#route(url, path, company) ?? errorReply(404, `There is nothing at ${path}.`),
    );
  }

  #route(url: URL, path: string, company: string | undefined): ErpResponse | undefined {
    const books = this.#books;
    const [, set, key, navigation, lineKey, onlyCount] = ROUTE.exec(path) ?? [];
    const own = this.#world.truths.find(({ table }) => table.name === set);
    if (!own) return undefined;
    const rows = books.rowsOf(own, company);
    if (key === undefined) return this.#list(url, own, rows, !!onlyCount);
    const row = this.#find(own, rows, key);
    if (!row || !navigation) return row && json(this.#written(url, own, row, url.searchParams));
    if (!books.lines) return undefined;
    const lines = books.linesOf(row);
    if (lineKey === undefined) return this.#list(url, books.lines, lines, !!onlyCount);
    const line = this.#find(books.lines, lines, lineKey);
    return line && json(this.#written(url, books.lines, line, url.searchParams));
  }

  #find(truth: Truth, rows: readonly Row[], predicate: string): Row | undefined {
    const { key } = this.#declared(truth);
    const parts = predicate.split(',').map((part) => part.split('=').reverse());
    return rows.find((row) => parts.every(([value, name = key[0]]) => row[`${name}`] === value));
  }

  #list(url: URL, truth: Truth, rows: readonly Row[], onlyCount: boolean): ErpResponse {
    const { query, matching, following } = this.#select(truth, rows, url.searchParams);
    if (onlyCount) return reply(200, String(matching.length), 'text/plain');
    const page = following.slice(0, this.#world.swarm.servedPageSize);
    this.#books.noteServed(truth, page);
    return json({
      ...(query.wantsCount && { '@odata.count': matching.length }),
      value: page.map((row) => this.#written(url, truth, row, url.searchParams)),
      ...(page.length < following.length && {
        '@odata.nextLink': linkAfter(url, this.#declared(truth), query, page),
      }),
    });
  }

  #select(truth: Truth, rows: readonly Row[], asked: URLSearchParams) {
    const shiftMs = this.#world.swarm.filterShiftHours * HOUR_MS;
    const shifted = (time: string) => new Date(Date.parse(time) + shiftMs).toISOString();
    const options = new URLSearchParams(asked);
    options.delete('$expand');
    options.delete('$select');
    const filter = options.get('$filter');
    if (filter) options.set('$filter', filter.replace(TIME, shifted));
    const table = this.#declared(truth);
    const query = parseQuery(table, options);
    const matching = rows.filter(query.matches);
    return { query, matching, following: arrange(table, query, matching).slice(0, query.top) };
  }

  #written(url: URL, truth: Truth, row: Row, options: URLSearchParams): object {
    const { columns } = this.#declared(truth);
    const isShy = this.#world.swarm.schemaChange === 'only-if-named';
    const usual = this.#sent(truth).filter((member) => !isShy || member !== MEMO);
    const members = (options.get('$select') ?? '*').split(',').flatMap((name) => {
      if (name === '*') return usual;
      if (name in columns) return name;
      if (name === 'Lines') return [];
      throw new BadQuery(`There is no property '${name}'.`);
    });
    const values = members.map((member) => {
      const isNumber = columns[member] === 'integer' || columns[member] === 'decimal';
      return [member, isNumber ? Number(row[member]) : row[member]];
    });
    const expand = options.get('$expand');
    return { ...Object.fromEntries(values), ...(expand && this.#expanded(url, row, expand)) };
  }

  #expanded(url: URL, order: Row, expand: string): object {
    const books = this.#books;
    const { expand: limit, nestedCount } = this.#world.swarm;
    const [isLines, nested] = /^Lines(?:\((.*)\))?$/.exec(expand) ?? [];
    const truth = books.lines;
    if (!isLines || !truth) throw new BadQuery(`${expand} cannot be expanded.`);
    const options = new URLSearchParams(nested?.replaceAll(';', '&'));
    const { query, matching, following } = this.#select(truth, books.linesOf(order), options);
    if (query.wantsCount && nestedCount === 'refused')
      throw new BadQuery('$count is not supported within $expand.');
    const page = limit === 'whole' ? following : following.slice(0, EXPAND_LIMIT);
    books.noteServed(truth, page);
    const own = new URL(
      `${url.href.replace(/\/Orders.*/, '')}/Orders(${order.Id})/Lines?${options}`,
    );
    return {
      ...(query.wantsCount &&
        nestedCount === 'honoured' && { 'Lines@odata.count': matching.length }),
      Lines: page.map((line) => this.#written(url, truth, line, options)),
      ...(limit === 'linked' &&
        page.length < following.length && {
          'Lines@odata.nextLink': linkAfter(own, this.#declared(truth), query, page),
        }),
    };
  }

  #sent(truth: Truth): string[] {
    const isContained = this.#world.swarm.lines === 'contained';
    return this.#books.membersOf(truth).filter((member) => !isContained || member !== 'ParentId');
  }

  /** The table as `$metadata` has it now. */
  #declared(truth: Truth): Table {
    const { name, key, columns } = truth.table;
    const isUndeclared = this.#world.swarm.schemaChange === 'undeclared';
    const members = this.#sent(truth).filter((member) => !isUndeclared || member !== EXTRA);
    return {
      name,
      key: key.filter((member) => members.includes(member)),
      columns: Object.fromEntries(Object.entries(columns).filter(([one]) => members.includes(one))),
    };
  }
}
