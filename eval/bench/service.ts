import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { invoiceLines, METADATA, PAGE_ROWS, wideLines } from './invoices.js';
import { feedOf, selectedBy } from './selection.js';

/** The OData service at `/ROWS` has the first ROWS invoice lines. */
export interface Service {
  readonly port: number;
  /** The sum of the amounts on each page. */
  readonly centsByPage: readonly number[];
}

// Pages are made beforehand, so that no time spent here flatters a slow reader.
const pages = Array.from({ length: Number(process.argv[2]) / PAGE_ROWS }, (_, page) => {
  const value = invoiceLines(page * PAGE_ROWS);
  const cents = value.reduce((sum, { Amount }) => sum + Math.round(Number(Amount) * 100), 0);
  return { body: Buffer.from(JSON.stringify({ value })), cents };
});

function answer(url: URL): string | Buffer {
  const { pathname } = url;
  if (pathname.endsWith('metadata')) return METADATA;
  const selected = selectedBy(url, Number(pathname.split('/')[1]), Number, PAGE_ROWS);
  const { from, to, count } = selected;
  const firstId = from - (from % PAGE_ROWS);
  // Too large to keep, and no load of them is timed.
  const isWide = pathname.endsWith('WideLines');
  const isPage = from === firstId && to === from + PAGE_ROWS && count === undefined;
  const ready = isPage && !isWide && pages[from / PAGE_ROWS]?.body;
  if (ready) return ready;
  const starts = [firstId, firstId + PAGE_ROWS].filter((afterId) => afterId < to);
  const lines = starts.flatMap<object>(isWide ? wideLines : invoiceLines);
  return feedOf(selected, JSON.stringify(lines.slice(from - firstId, to - firstId)).slice(1, -1));
}

const server = createServer((request, response) =>
  response.end(answer(new URL(request.url ?? '', 'http://127.0.0.1'))),
).listen(0, '127.0.0.1', () => {
  const { port } = server.address() as AddressInfo;
  process.send?.({ port, centsByPage: pages.map(({ cents }) => cents) } satisfies Service);
});
process.on('disconnect', () => process.exit());
