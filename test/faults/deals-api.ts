import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import type { Row } from '../support/odata/table.js';

/** `lookup` is /deals/7, `batch` is /deals?ids=7,8 and `count` is /deals/count. */
export type Kind = 'list' | 'count' | 'lookup' | 'batch';

export interface Asked {
  kind: Kind;
  url: URL;
  query: Record<string, string | undefined>;
  /** Of a `lookup`. */
  id?: number;
  /** The rows that match the query, unless a hook passes on others. */
  rows: Row[];
  /** How many of them come before the page. */
  start: number;
  size: number;
}

export interface Page extends Asked {
  served: Row[];
  hasMore: boolean;
  /** Where the next page starts, whether or not there is one. */
  cursor: string;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  /** Sent as JSON. */
  body?: any;
}

export type Hook = (asked: Asked, answer: (changes?: Partial<Asked>) => Reply) => Reply;

export interface Dialect {
  firstPage?: number;
  firstOffset?: number;
  maxPageRows?: number;
  /** Lists then carry `total`. */
  isCounted?: boolean;
  /** Members beside `data`, or in its place. */
  envelope?: (page: Page) => Row;
}

const DEFAULT_PAGE_ROWS = 10;

/** An honest REST API that pages in every way at once, until a test adds a hook. It shares no code with core/. */
export class DealsApi {
  readonly requests: Asked[] = [];
  /** How far the time in `since` is moved before rows are compared with it. */
  sinceShiftMs = 0;
  url = '';
  #hooks: Hook[] = [];

  constructor(
    public rows: Row[],
    readonly dialect: Dialect,
    readonly clock: { nowMs(): number },
  ) {}

  /** Stops when the current test ends. */
  async listen(): Promise<this> {
    const server = createServer((incoming, outgoing) => {
      const asked = this.#read(new URL(incoming.url ?? '', this.url));
      this.requests.push(asked);
      const { status = 200, headers, body } = this.#answer(asked, this.#hooks);
      const date = new Date(this.clock.nowMs()).toUTCString();
      outgoing.writeHead(status, { 'content-type': 'application/json', date, ...headers });
      outgoing.end(JSON.stringify(body));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api`;
    return this;
  }

  /** Puts a hook in front of all others, and returns the function that takes it away. */
  on(kinds: Kind | Kind[], hook: Hook): () => void {
    const chosen: Hook = (asked, answer) =>
      [kinds].flat().includes(asked.kind) ? hook(asked, answer) : answer();
    this.#hooks = [chosen, ...this.#hooks];
    return () => {
      this.#hooks = this.#hooks.filter((other) => other !== chosen);
    };
  }

  /** Leaves a row out of lists and their totals, while lookups still find it. */
  unlist(id: number): () => void {
    return this.on('list', ({ rows }, answer) =>
      answer({ rows: rows.filter((row) => row.id !== id) }),
    );
  }

  now(offsetMs = 0): string {
    return new Date(this.clock.nowMs() + offsetMs).toISOString();
  }

  update(id: number, changes: Row): void {
    Object.assign(this.rows.find((row) => row.id === id) as Row, { updated: this.now() }, changes);
  }

  delete(id: number): void {
    this.rows = this.rows.filter((row) => row.id !== id);
  }

  #read(url: URL): Asked {
    const query: Asked['query'] = Object.fromEntries(url.searchParams);
    const { firstPage = 1, firstOffset = 0, maxPageRows = Infinity } = this.dialect;
    const route = url.pathname.replace(/^\/api\/deals\/?/, '');
    const ids = query.ids?.split(',').map(Number);
    const sinceMs = Date.parse(query.since ?? '') + this.sinceShiftMs;
    const rows = this.rows
      .filter((row) => !ids || ids.includes(row.id))
      .filter((row) => !query.since || Date.parse(row.updated) >= sinceMs)
      .filter((row) => !query.stage || row.stage === query.stage);
    const size = ids?.length ?? Math.min(Number(query.limit ?? DEFAULT_PAGE_ROWS), maxPageRows);
    const start = Math.max(
      0,
      (Number(query.page ?? firstPage) - firstPage) * size,
      Number(query.offset ?? firstOffset) - firstOffset,
      Number(query.cursor ?? 0),
      query.after ? rows.filter(({ id }) => id <= Number(query.after)).length : 0,
    );
    const asked = { url, query, rows, start, size };
    if (route === '') return { ...asked, kind: ids ? 'batch' : 'list' };
    if (route === 'count') return { ...asked, kind: 'count' };
    return { ...asked, kind: 'lookup', id: Number(route) };
  }

  #answer(asked: Asked, [hook, ...inner]: Hook[]): Reply {
    if (hook) return hook(asked, (changes) => this.#answer({ ...asked, ...changes }, inner));
    const { kind, rows, start, size } = asked;
    if (kind === 'count') return { body: { total: rows.length } };
    if (kind === 'lookup') {
      const row = rows.find(({ id }) => id === asked.id);
      return row ? { body: row } : { status: 404, body: { message: 'Not found' } };
    }
    const served = rows.slice(start, start + size);
    const end = start + served.length;
    const page = { ...asked, served, hasMore: end < rows.length, cursor: String(end) };
    const total = this.dialect.isCounted ? rows.length : undefined;
    return { body: { data: served, total, ...this.dialect.envelope?.(page) } };
  }
}
