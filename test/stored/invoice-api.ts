import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import type { Clock } from '../../core/base/ports.js';
import type { Row } from '../support/odata/table.js';

const PAGE_ROWS = 10;

/** A REST source with numbered pages and no count, which sends its errors with status 200. */
export class InvoiceApi {
  origin = '';
  /** The page that answers with an error. */
  failingPage?: number;
  /** Left out of lists. A lookup finds them, and sends only some of their members. */
  readonly unlistedIds = new Set<number>();

  private constructor(public invoices: Row[]) {}

  static async start(invoices: Row[], clock: Clock): Promise<InvoiceApi> {
    const api = new InvoiceApi(structuredClone(invoices));
    const server = createServer((request, response) => {
      response.writeHead(200, { date: new Date(clock.nowMs()).toUTCString() });
      response.end(JSON.stringify(api.#answer(new URL(request.url ?? '', api.origin))));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    api.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return api;
  }

  #answer({ pathname, searchParams }: URL): object {
    const id = /^\/api\/invoices\/(\d+)$/.exec(pathname)?.[1];
    if (id) return this.#lookUp(Number(id));
    const page = Number(searchParams.get('page') ?? 1);
    if (page === this.failingPage) return { code: '3001008', data: null };
    const sinceMs = Date.parse(searchParams.get('since') ?? '1970');
    const listed = this.invoices.filter(
      ({ id, updated }) => !this.unlistedIds.has(id) && Date.parse(updated) >= sinceMs,
    );
    const start = Math.max(page - 1, 0) * PAGE_ROWS;
    return { code: '0', data: listed.slice(start, start + PAGE_ROWS) };
  }

  #lookUp(id: number): object {
    const invoice = this.invoices.find((each) => each.id === id);
    if (!invoice) return { id, deleted: true };
    const { amount, note, ...summary } = invoice;
    return this.unlistedIds.has(id) ? summary : invoice;
  }
}
