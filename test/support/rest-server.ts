import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import type { Clock } from '../../core/base/ports.js';
import { range } from './scenario.js';

export interface Contact {
  id: number;
  name: string;
  updated: string;
  address: { city: string };
}

/** Smaller than any page that tests ask for, and never announced. */
const MAX_PAGE_ROWS = 7;

export function contact(id: number, updated = '2026-01-15T12:00:00.000Z'): Contact {
  return { id, name: `Contact ${id}`, updated, address: { city: `City ${id % 5}` } };
}

/** A CRM that pages /api/contacts in every way at once, so that settings choose one. */
export class RestServer {
  contacts: Contact[];
  readonly deletedIds: number[] = [];
  readonly requests: URL[] = [];
  /** Left out of lists, though lookups still find them. */
  unlisted = new Set<number>();
  countsUnlisted = false;
  deniesLookups = false;
  url = '';

  private constructor(count: number) {
    this.contacts = range(1, count).map((id) => contact(id));
  }

  static async start(count: number, clock: Clock): Promise<RestServer> {
    const crm = new RestServer(count);
    const server = createServer((request, response) => {
      const url = new URL(request.url ?? '', crm.url);
      crm.requests.push(url);
      const { status = 200, headers, body } = crm.#answer(url);
      response.writeHead(status, { date: new Date(clock.nowMs()).toUTCString(), ...headers });
      response.end(JSON.stringify(body));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => {
      server.close().closeAllConnections();
    });
    crm.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api`;
    return crm;
  }

  delete(id: number): void {
    this.contacts = this.contacts.filter((each) => each.id !== id);
    this.deletedIds.push(id);
  }

  #answer(url: URL): { status?: number; headers?: object; body: unknown } {
    const findable = this.deniesLookups ? [] : this.contacts;
    const route = url.pathname.replace('/api/contacts', '');
    if (route === '/deleted')
      return this.#page(
        url,
        this.deletedIds.map((id) => ({ id })),
        0,
      );
    if (route !== '') {
      const found = findable.find(({ id }) => route === `/${id}`);
      return found ? { body: { data: found } } : { status: 404, body: { message: 'Not found' } };
    }
    const ids = url.searchParams.get('ids')?.split(',').map(Number);
    if (ids)
      return this.#page(
        url,
        findable.filter(({ id }) => ids.includes(id)),
        0,
      );
    const sinceMs = Date.parse(url.searchParams.get('updated_since') ?? '1970');
    const [after, upTo] = ['after', 'up_to'].map((name) => url.searchParams.get(name));
    const changed = this.contacts
      .filter(({ updated }) => Date.parse(updated) >= sinceMs)
      .filter(({ id }) => id > Number(after) && id <= Number(upTo ?? Infinity));
    const listed = changed.filter(({ id }) => !this.unlisted.has(id));
    return this.#page(url, listed, (this.countsUnlisted ? changed : listed).length);
  }

  #page(url: URL, rows: { id: number }[], total: number) {
    const number = (name: string, otherwise: number) =>
      Number(url.searchParams.get(name) ?? otherwise);
    const size = Math.min(number('limit', 5), MAX_PAGE_ROWS);
    const start = number('offset', (number('page', 1) - 1) * size);
    const afterId = Number(
      url.searchParams.get('cursor')?.replace('+/=&', '') ?? number('after', 0),
    );
    const rest = rows.filter(({ id }) => id > afterId).slice(start);
    const data = rest.slice(0, size);
    const cursor = rest.length > size ? `+/=&${data[size - 1].id}` : null;
    // As a service behind a proxy does, it links to an address that only it knows.
    const hidden = new URL(`http://127.0.0.1:1/inner${url.pathname}${url.search}`);
    hidden.searchParams.set('cursor', cursor ?? '');
    const link = cursor && hidden.href;
    return {
      headers: { 'x-total-count': total, ...(link && { link: `<${link}>; rel="next"` }) },
      body: { data, meta: { total, cursor, link } },
    };
  }
}
