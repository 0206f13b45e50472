import { readFileSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished } from 'vitest';
import { DATABASE_FILE } from '../../cli/laptop/database.js';
import type { Ports } from '../../core/base/ports.js';
import type { Task } from '../../core/base/task.js';
import { drive } from '../../core/run/drive.js';
import { resolveSettings } from '../../core/settings/parse.js';
import { FakeClock, HOUR_MS } from '../support/fake-clock.js';
import { laptopSite } from '../support/laptop-site.js';
import type { Row, TableSpec } from '../support/odata/table.js';
import { ODataServer } from '../support/odata-server.js';
import { InvoiceApi } from './invoice-api.js';

/** A data folder as one release left it, with the source and the views of that moment. */
export interface Sample {
  at: string;
  settings: { source?: object; [name: string]: unknown };
  /** What the OData source holds. */
  tables?: Record<string, TableSpec>;
  /** What the REST source holds. */
  invoices?: Row[];
  views: Record<string, object[]>;
  /** In base64, by key. */
  files: Record<string, string>;
}

/** Stands for the test's server, whose port differs each time. */
const ORIGIN = 'https://erp.example.com';

export const fileOf = (name: string) => new URL(`${name}.json.gz`, import.meta.url);

export function readSample(name: string): Sample {
  return JSON.parse(gunzipSync(readFileSync(fileOf(name))).toString());
}

export type OpenSample = Awaited<ReturnType<typeof openSample>>;

export async function openSample(sample: Pick<Sample, 'at' | 'settings'> & Partial<Sample>) {
  const { tables = {}, invoices, files = {}, views = {} } = sample;
  const clock = new FakeClock(sample.at);
  const server = await ODataServer.start({ tables, clock });
  const api = await InvoiceApi.start(invoices ?? [], clock);
  const folder = await mkdtemp(join(tmpdir(), 'truecopy-stored-'));
  const site = laptopSite(folder, { clock, log() {}, credentials: {} });
  onTestFinished(site.close);
  for (const [key, content] of Object.entries(files)) {
    await mkdir(dirname(site.objects.locate(key)), { recursive: true });
    await writeFile(site.objects.locate(key), content, 'base64');
  }

  const { origin } = invoices ? api : server;
  const source = {
    url: `${ORIGIN}/${invoices ? 'api' : 'odata'}`,
    protocol: invoices ? 'rest' : 'odata-v4',
    pageSize: 15,
    ...sample.settings.source,
  };
  const settingsWith = (more: object) =>
    resolveSettings({ ...sample.settings, source: { ...source, ...more } }, 'truecopy.yaml');
  const placeless = ({ objects, source, ...ports }: any): Ports => ({
    ...ports,
    objects: { ...objects, locate: (key) => key },
    source: {
      ...source,
      http: (request) => source.http({ ...request, url: request.url.replace(ORIGIN, origin) }),
    },
  });
  const rowsOf = (view: string) => site.query(`SELECT * FROM ${view} ORDER BY ALL`);

  return {
    clock,
    server,
    api,
    site,
    rowsOf,
    settings: settingsWith({}),
    /** The next hour's run. `source` is added to the settings of that name. */
    run(action: Task['action'], { source = {}, wrap = (ports: Ports) => ports } = {}) {
      clock.advance(HOUR_MS);
      return site.withPorts((ports) =>
        drive(settingsWith(source), wrap(placeless(ports)), { action }),
      );
    },
    async expectViewsAsStored() {
      expect(views).not.toEqual({});
      for (const [view, rows] of Object.entries(views)) {
        expect(rows).not.toEqual([]);
        expect(await rowsOf(view), view).toMatchObject(rows);
      }
    },
    async keepOnlyRaw() {
      for (const key of await site.listObjects('')) {
        if (!key.startsWith('raw/')) await rm(site.objects.locate(key));
      }
    },
    /** The folder, the source and the named views as they are now. */
    async toSample(viewNames: string[]): Promise<Sample> {
      const at = new Date(clock.nowMs()).toISOString();
      const taken: Sample = { at, settings: sample.settings, views: {}, files: {} };
      for (const view of viewNames) taken.views[view] = await rowsOf(view);
      for (const key of await site.listObjects('')) {
        if (!key.includes('/') && key !== DATABASE_FILE) continue;
        taken.files[key] = await readFile(site.objects.locate(key), 'base64');
      }
      if (invoices) return { ...taken, invoices: api.invoices };
      const specs = Object.entries(server.tables).map(([name, { columns, rows }]) => [
        name,
        { ...tables[name], columns, rows },
      ]);
      return { ...taken, tables: Object.fromEntries(specs) };
    },
  };
}
