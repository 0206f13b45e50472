import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { Random } from '../random.js';
import { invoiceLines, METADATA, PAGE_ROWS } from './invoices.js';
import { feedOf, selectedBy } from './selection.js';

export const SLOW_PAGE_ROWS = 500;
export const ANSWER_MS = 300;

export type KeyKind = 'integer' | 'GUID';

export interface Manners {
  readonly keys: KeyKind;
  readonly atOnce: number;
  /** A request beyond `atOnce` gets a 429. Otherwise it waits for its turn. */
  readonly refuses?: boolean;
}

export interface Lines {
  readonly keys: readonly string[];
  readonly texts: readonly string[];
  readonly cents: number;
}

/** GUIDs are in the order of SQL Server, which compares their last group first. */
export function linesOf(rows: number, kind: KeyKind): Lines {
  const random = new Random('keys');
  const hex = (length: number) =>
    Array.from({ length }, () => random.integer(0, 15).toString(16)).join('');
  const guids = () =>
    Array.from({ length: rows }, () => [12, 4, 4, 4, 8].map(hex).join('-'))
      .sort()
      .map((backwards) => backwards.split('-').reverse().join('-'));
  const lines = Array.from({ length: rows / PAGE_ROWS }, (_, page) =>
    invoiceLines(page * PAGE_ROWS),
  ).flat();
  const keys = kind === 'GUID' ? guids() : lines.map(({ Id }) => Id);
  return {
    keys: keys.map(String),
    texts: lines.map((line, at) => JSON.stringify({ ...line, Id: keys[at] })),
    cents: lines.reduce((sum, { Amount }) => sum + Math.round(Number(Amount) * 100), 0),
  };
}

/** An OData service like a hosted ERP's. Every answer takes as long, be it a page, a count or one key. */
export async function serveSlowly(lines: Lines, { keys, atOnce, refuses }: Manners) {
  const places = new Map(lines.keys.map((key, at) => [key, at + 1]));
  const metadata = keys === 'GUID' ? METADATA.replace('Edm.Int32', 'Edm.Guid') : METADATA;
  const tally = { requests: 0, refused: 0, mostAtOnce: 0 };
  const waiting: (() => void)[] = [];
  let underWay = 0;

  function answer(url: URL): string {
    if (url.pathname.endsWith('metadata')) return metadata;
    const selected = selectedBy(
      url,
      places.size,
      (key) => places.get(key) as number,
      SLOW_PAGE_ROWS,
    );
    return feedOf(selected, lines.texts.slice(selected.from, selected.to).join());
  }

  async function serve(url: URL, response: ServerResponse): Promise<void> {
    tally.requests++;
    if (underWay >= atOnce && refuses) {
      tally.refused++;
      return void response.writeHead(429, { 'retry-after': '1' }).end();
    }
    if (underWay < atOnce) underWay++;
    else await new Promise<void>((enter) => waiting.push(enter));
    tally.mostAtOnce = Math.max(tally.mostAtOnce, underWay + waiting.length);
    const delay = setTimeout(ANSWER_MS);
    const text = answer(url);
    await delay;
    const next = waiting.shift();
    if (next) next();
    else underWay--;
    response.end(text);
  }

  const server = createServer((request, response) =>
    serve(new URL(request.url ?? '', 'http://127.0.0.1'), response),
  );
  await new Promise<void>((ready) => server.listen(0, '127.0.0.1', ready));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    tally,
    close: () => server.close().closeAllConnections(),
  };
}
