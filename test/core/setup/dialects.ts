import { FakeClock } from '../../support/fake-clock.js';
import { openHome } from '../../support/home.js';
import { doctor, init } from '../../support/onboarding.js';
import { expectVerdict } from '../../support/scenario.js';
import { type Reply, serve } from '../source/http/world.js';

export type Item = Record<string, any>;

/** The part of the list that a request asks for. */
export interface Slice {
  rows: Item[];
  start: number;
  end: number;
  total: number;
  isLast: boolean;
  query: URLSearchParams;
}

/** How a REST API differs from one that sends `{ data }`, ten rows a page, by `?page=` from 1. */
export interface Dialect {
  length?: number;
  item?(id: number): Item;
  /** The index of the first row to send. */
  start?(
    number: (name: string, otherwise: number) => number,
    size: number,
    query: URLSearchParams,
  ): number;
  sizeParameter?: string;
  pageRows?: number;
  maxPageRows?: number;
  filter?(row: Item, query: URLSearchParams): boolean;
  envelope?(slice: Slice): object;
  /** Stands in for the usual reply, where it gives one. */
  reply?(slice: Slice): Reply | false | undefined;
  lookup?(row: Item | undefined, id: string): Reply;
}

export const stampOf = (id: number) => new Date(Date.UTC(2026, 0, 1, 0, id * 7)).toISOString();
export const stamped = (id: number): Item => ({ id, name: `Deal ${id}`, updated_at: stampOf(id) });
export const byOffset: Dialect['start'] = (number) => number('offset', 0);
export const since =
  (parameter: string, shiftMs = 0, member = 'updated_at'): Dialect['filter'] =>
  (row, query) =>
    !query.has(parameter) ||
    Date.parse(row[member]) >= Date.parse(query.get(parameter) as string) + shiftMs;

/** Serves /deals in a dialect. Rows are made on demand, so a list can hold millions. */
export async function serveDeals(dialect: Dialect = {}) {
  const { length = 25, item = (id) => ({ id, name: `Deal ${id}` }), pageRows = 10 } = dialect;
  const clock = new FakeClock();
  const span = (from: number, to: number) =>
    Array.from({ length: Math.max(0, Math.min(to, length) - from) }, (_, at) =>
      item(from + at + 1),
    );
  const answer = ({ pathname, searchParams: query }: URL): Reply => {
    const [, route, id] = pathname.split('/');
    if (route !== 'deals' || (id && !dialect.lookup)) return { status: 404 };
    if (id)
      return dialect.lookup?.(
        span(0, length).find((row) => `${row.id}` === id),
        id,
      ) as Reply;
    const number = (name: string, otherwise: number) => Number(query.get(name) ?? otherwise);
    const asked = number(dialect.sizeParameter ?? '', pageRows);
    const start = Math.max(
      0,
      dialect.start?.(number, asked, query) ?? (number('page', 1) - 1) * asked,
    );
    const stop = start + Math.min(asked, dialect.maxPageRows ?? Infinity);
    const matching =
      dialect.filter && span(0, length).filter((row) => dialect.filter?.(row, query));
    const rows = matching?.slice(start, stop) ?? span(start, stop);
    const total = matching?.length ?? length;
    const slice = { rows, start, end: start + rows.length, total, isLast: stop >= total, query };
    return dialect.reply?.(slice) || { body: { data: rows, ...dialect.envelope?.(slice) } };
  };
  const { url, seen } = await serve((request) => {
    const reply = answer(new URL(request.url, 'http://127.0.0.1'));
    return { ...reply, headers: { date: new Date(clock.nowMs()).toUTCString(), ...reply.headers } };
  });
  return {
    url,
    seen,
    clock,
    async init(source = {}) {
      const found = await init(url, {
        source: { protocol: 'rest', ...source },
        entities: ['deals'],
        clock,
      });
      return { ...found, deals: found.written.entities.deals };
    },
    /** `doctor`, on settings written by hand. */
    async doctor(rest: object = {}, entity: object = {}) {
      const deals = {
        key: 'id',
        columns: { id: 'bigint', name: 'string' },
        rest: { rows: '/data', paging: { type: 'page' }, ...rest },
        ...entity,
      };
      return doctor({ name: 'crm', source: { url, protocol: 'rest' }, entities: { deals } }, clock);
    },
    /** The rows that a first run copies, which must be `ok`. */
    async copy(written: unknown) {
      const home = await openHome(written, { clock });
      expectVerdict(await home.sync(), 'ok');
      return home.query('select * from deals order by id');
    },
  };
}
