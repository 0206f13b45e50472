import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import type { Version } from '../../eval/odata/subject.js';
import { type KeyOf, type Row, Table, type TableSpec } from '../support/odata/table.js';

const { default: MockServer } = createRequire(import.meta.url)('@sap-ux/fe-mockserver-core');

export function samplePath(name: string): string {
  const path = fileURLToPath(new URL(`../../../shared/samples/${name}`, import.meta.url));
  if (!existsSync(path))
    throw new Error(
      `${path} is missing. These tests need ../shared/samples beside the repository.`,
    );
  return path;
}

/**
 * Serves the rows through SAP's mock server, an OData implementation that we did not write. Edits
 * go to it over HTTP, and to `tables`, which is what the copy must equal.
 */
export async function startSapMock(
  version: Version,
  metadataPath: string,
  specs: Record<string, TableSpec>,
) {
  const mockdataPath = await mkdtemp(join(tmpdir(), 'truecopy-mock-'));
  onTestFinished(() => rm(mockdataPath, { recursive: true }));
  const tables: Record<string, Table> = {};
  for (const [set, spec] of Object.entries(specs)) {
    tables[set] = new Table(spec, () => new Date().toISOString());
    const rows = tables[set].rows.map((row) => onWire(row, tables[set], version));
    await writeFile(join(mockdataPath, `${set}.json`), JSON.stringify(rows));
  }
  const mock = new MockServer({ services: [{ urlPath: '/odata', metadataPath, mockdataPath }] });
  await mock.isReady;
  const http = createServer((request, response) =>
    mock.getRouter()(request, response, () => response.writeHead(404).end()),
  );
  await once(http.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(async () => {
    http.close();
    http.closeAllConnections();
    await mock.dispose();
  });
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}/odata`;

  async function send(method: string, set: string, row: Row, changes?: Row) {
    const key = tables[set].key.map(
      (name) => `${name}=${typeof row[name] === 'string' ? `'${row[name]}'` : row[name]}`,
    );
    const response = await fetch(`${url}/${set}(${key})`, {
      method,
      headers: { 'content-type': 'application/json' },
      body: changes && JSON.stringify(onWire(changes, tables[set], version)),
    });
    expect(response.ok, await response.text()).toBe(true);
  }

  return {
    tables,
    source: { url, protocol: `odata-${version}` },
    async update(set: string, key: KeyOf, changes: Row) {
      await send('PATCH', set, tables[set].get(key), changes);
      tables[set].updateUnstamped(key, changes);
    },
    async delete(set: string, key: KeyOf) {
      await send('DELETE', set, tables[set].get(key));
      tables[set].delete(key);
    },
  };
}

/** The mock server sends values as its files hold them, so they are written as the version spells them. */
function onWire(row: Row, table: Table, version: Version): Row {
  const spelled = (value: any, type: string | undefined) => {
    if (value === null) return null;
    if (version === 'v4') return type === 'Edm.Decimal' ? Number(value) : value;
    if (type === 'Edm.DateTime') return `/Date(${Date.parse(value)})/`;
    return type === 'Edm.DateTimeOffset' ? `/Date(${Date.parse(value)}+0000)/` : value;
  };
  return Object.fromEntries(
    Object.entries(row).map(([name, value]) => [name, spelled(value, table.typeOf(name))]),
  );
}
