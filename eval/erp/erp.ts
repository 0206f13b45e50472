import { type Mess, skewMs } from '../mess.js';
import type { History } from '../plant/history.js';
import type { Table } from '../plant/tables.js';
import { Random } from '../random.js';
import { countRows, listRows, type Moment } from './collection.js';
import {
  type Erp,
  type ErpRequest,
  type ErpResponse,
  errorReply,
  refusingBadQueries,
  reply,
  withHeaders,
} from './messages.js';
import { type Client, DEMO_CLIENT, isSignedIn, signIn } from './sign-in.js';
import { metadataXml } from './wire.js';

export interface ErpOptions {
  readonly history: History;
  readonly mess: Mess;
  readonly seed: number;
  /** The caller's time, by which tokens expire and throttling ends. */
  readonly clock: { nowMs(): number };
  /** The instant of the history that is served at the caller's time. By default, the same one. */
  readonly replayMs?: (nowMs: number) => number;
  readonly client?: Client;
  /** Overrules the chance of a lying count, to stage one or to rule it out. */
  readonly hiddenPercent?: (table: Table) => number | undefined;
}

/** Throttled spells are drawn from the time alone, so every instance agrees on them. */
function throttledForMs({ mess, seed, nowMs }: Moment): number {
  if (!mess.throttling) return 0;
  const spellMs = mess.throttling.retryAfterSeconds * 1000;
  const spell = new Random(seed, 'throttle', Math.floor(nowMs / spellMs));
  return spell.chance(mess.throttling.percent) ? spellMs - (nowMs % spellMs) : 0;
}

function serve(url: URL, moment: Moment): ErpResponse {
  const { tables } = moment.history;
  const path = url.pathname.replaceAll('%24', '$').replace(/\/$/, '');
  if (path === '/odata/$metadata') return reply(200, metadataXml(tables), 'application/xml');
  if (path === '/odata') {
    const value = tables.map(({ name }) => ({ name, kind: 'EntitySet', url: name }));
    const context = `${url.origin}/odata/%24metadata`;
    return reply(200, JSON.stringify({ '@odata.context': context, value }));
  }
  for (const table of tables) {
    if (path === `/odata/${table.name}`) return listRows(url, table, moment);
    if (path === `/odata/${table.name}/$count`) return countRows(url, table, moment);
  }
  return errorReply(404, `There is nothing at ${path}. GET /odata lists the entity sets.`);
}

function answer(request: ErpRequest, client: Client, moment: Moment): ErpResponse {
  const { mess, random, nowMs } = moment;
  const url = new URL(request.url);
  if (request.method === 'POST' && url.pathname === '/token') {
    return signIn(request, { client, mess, random }, nowMs);
  }
  if (request.method !== 'GET') return errorReply(405, 'The ERP is read-only.');
  if (!isSignedIn(request, client, nowMs)) {
    const refusal = errorReply(401, 'The token is missing or has expired. POST /token gives one.');
    return withHeaders(refusal, { 'www-authenticate': 'Bearer error="invalid_token"' });
  }
  const waitMs = throttledForMs(moment);
  if (waitMs > 0) {
    const refusal = errorReply(429, 'Too many requests.');
    return withHeaders(refusal, { 'retry-after': String(Math.ceil(waitMs / 1000)) });
  }
  const response = random.chance(mess.serverErrors?.percent ?? 0)
    ? errorReply(500, 'The transaction was chosen as a deadlock victim.')
    : refusingBadQueries(() => serve(url, moment));
  return { ...response, latencyMs: mess.secondsPerRequest * 1000 };
}

/** An OData v4 service at /odata, with OAuth at /token, that serves a history as it unfolds. */
export function createErp(options: ErpOptions): Erp {
  const { history, mess, seed, clock, client = DEMO_CLIENT } = options;
  return (request) => {
    const nowMs = clock.nowMs();
    const replayMs = Math.min(options.replayMs?.(nowMs) ?? nowMs, history.endMs);
    const random = new Random(seed, 'request', nowMs, request.url.replace(/^.*?\/\/[^/]*/, ''));
    const serverTime = new Date(replayMs + skewMs(mess));
    return withHeaders(answer(request, client, { ...options, random, nowMs, replayMs }), {
      'odata-version': '4.0',
      'x-server-time': serverTime.toISOString(),
      date: serverTime.toUTCString(),
    });
  };
}
