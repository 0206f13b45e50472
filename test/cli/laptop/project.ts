import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { openCopy } from '../../../cli/library.js';
import { systemClock } from '../../../core/base/clock.js';
import { ODataServer } from '../../support/odata-server.js';
import { ordersTable } from '../../support/scenario.js';

export function ordersServer(count: number): Promise<ODataServer> {
  return ODataServer.start({ clock: systemClock, tables: { Orders: ordersTable(count) } });
}

/** Writes a settings file for the server's orders, and opens its copy. */
export function copyAt(config: string, name: string, server: ODataServer, more: object = {}) {
  const settings = { name, source: server.source(), entities: { Orders: {} }, ...more };
  writeFileSync(config, stringify(settings));
  return openCopy({ config });
}

export async function countOf(config: string): Promise<number> {
  const { rows } = await (await openCopy({ config })).query('SELECT count(*) FROM orders');
  return Number(rows[0][0]);
}

export function pathsIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true }).map((name) => join(folder, `${name}`));
}

/** Each path under the folder, with a digest of each file. */
export function contentsOf(folder: string): Record<string, string> {
  const digestOf = (path: string) =>
    statSync(path).isFile() ? createHash('sha256').update(readFileSync(path)).digest('hex') : '';
  return Object.fromEntries(pathsIn(folder).map((path) => [path, digestOf(path)]));
}
