import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Clock, Http } from '../../core/base/ports.js';
import type { Erp, ErpResponse } from './messages.js';

/** What signing in or being turned away takes. */
const ROUND_TRIP_MS = 50;

function elapsedMs(response: ErpResponse): number {
  return Math.max(response.latencyMs ?? 0, ROUND_TRIP_MS);
}

/** The ERP as an HTTP port with no network. Each answer takes its time on `clock`. */
export function erpHttp(erp: Erp, clock: Clock): Http {
  return async (request) => {
    const response = erp({ ...request, headers: Object.fromEntries(new Headers(request.headers)) });
    await clock.sleep(Math.min(elapsedMs(response), request.timeoutMs));
    if (elapsedMs(response) > request.timeoutMs) throw new Error('The request timed out.');
    if (response.isCutOff) throw new Error('The connection closed before the body ended.');
    return { status: response.status, headers: response.headers, body: Buffer.from(response.body) };
  };
}

export interface ErpServer {
  readonly origin: string;
  close(): Promise<void>;
}

/** Serves the ERP on loopback. Answers take their time on `clock`, if there is one. */
export async function serveErp(
  erp: Erp,
  options: { port?: number; clock?: Clock } = {},
): Promise<ErpServer> {
  const respond = async (request: IncomingMessage, outgoing: ServerResponse) => {
    const response = erp({
      method: request.method ?? 'GET',
      url: `http://${request.headers.host}${request.url}`,
      headers: { authorization: request.headers.authorization },
      body: await text(request),
    });
    await options.clock?.sleep(elapsedMs(response));
    outgoing.writeHead(response.status, response.headers);
    if (response.isCutOff) outgoing.write(response.body, () => outgoing.destroy());
    else outgoing.end(response.body);
  };
  const server = createServer((request, outgoing) => {
    respond(request, outgoing).catch((error) => outgoing.writeHead(500).end(String(error)));
  });
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
