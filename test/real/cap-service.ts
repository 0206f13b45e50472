import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Database } from './database.js';

const FOLDER = new URL('cap/', import.meta.url);

export type CapService = Awaited<ReturnType<typeof startCap>>;

/** CAP on a new, filled database, behind a proxy with which a test acts between two requests. */
export async function startCap(databaseName: string) {
  const database = await Database.create(databaseName);
  const child = fork(new URL('server.js', FOLDER), {
    cwd: FOLDER,
    env: { ...process.env, NODE_ENV: 'development', PGDATABASE: databaseName },
    execArgv: [],
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  const errors = text(child.stderr as NodeJS.ReadableStream);
  const [capOrigin] = await Promise.race([
    once(child, 'message'),
    errors.then((said) => Promise.reject(new Error(`CAP did not start: ${said}`))),
  ]);
  await database.run(await readFile(new URL('rows.sql', FOLDER), 'utf8'));

  const proxy = createServer(async (incoming, outgoing) => {
    const { url: path = '', method, headers } = incoming;
    await service.beforeRequest?.(new URL(path, service.origin));
    const forwarded = request(capOrigin, { path, method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode as number, reply.headers)),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');

  const service = {
    database,
    origin: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    /** CAP gets the request once this has ended. */
    beforeRequest: undefined as ((url: URL) => Promise<void>) | undefined,
    async stop() {
      proxy.close().closeAllConnections();
      child.kill('SIGKILL');
      await errors;
    },
  };
  return service;
}
