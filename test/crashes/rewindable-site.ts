import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance, DuckDBTimestampValue } from '@duckdb/node-api';
import { onTestFinished } from 'vitest';
import { DuckDbEngine } from '../../cli/laptop/duckdb-engine.js';
import { storePorts } from '../../cli/laptop/open-laptop.js';
import { isoTimestamp } from '../../cli/output/results.js';
import { undiciHttp } from '../../core/source/http/undici.js';
import type { FakeClock } from '../support/fake-clock.js';
import type { QueryRow, Site } from '../support/home.js';
import { laptopSite } from '../support/laptop-site.js';

/**
 * The laptop's folder and engine, which can be put back as they were at `mark`. The database is in
 * memory, since opening its file would be most of each trial. processes.test.ts covers the file.
 */
export async function rewindableSite(clock: FakeClock) {
  const root = await mkdtemp(join(tmpdir(), 'truecopy-crash-'));
  const [folder, marked] = [join(root, 'data'), join(root, 'marked')];
  const scratch = await DuckDBInstance.create(':memory:', { threads: '1' });
  const connection = await scratch.connect();
  const log = () => {};
  const engine = new DuckDbEngine({ folder, log, scratch });
  const http = undiciHttp({});
  onTestFinished(async () => {
    connection.closeSync();
    await Promise.all([engine.close(), http.close()]);
    await rm(root, { recursive: true, force: true });
  });

  const site: Site = {
    ...laptopSite(folder, { clock, log, credentials: {} }),
    withPorts: (run) =>
      run({
        ...storePorts({ folder, env: {}, clock }),
        isSoleWriter: true,
        engine,
        source: { http, credentials: { get: async () => '' } },
      }),
    async query(sql) {
      const cell = (value: unknown) =>
        value instanceof DuckDBTimestampValue ? isoTimestamp(String(value)) : String(value);
      const rows = (await connection.runAndReadAll(sql)).getRowObjects();
      return rows.map(
        (row): QueryRow =>
          Object.fromEntries(Object.entries(row).map(([name, value]) => [name, cell(value)])),
      );
    },
  };
  return {
    site,
    async mark() {
      await site.objects.put('.keep', new Uint8Array());
      await cp(folder, marked, { recursive: true });
      // The engine makes its own schema at its first statement.
      await engine.execute({
        sql: `ATTACH ':memory:' AS marked; COPY FROM DATABASE memory TO marked`,
        token: '',
      });
    },
    async rewind() {
      await rm(folder, { recursive: true });
      await cp(marked, folder, { recursive: true });
      await connection.run(
        `DROP VIEW IF EXISTS orders; DROP VIEW IF EXISTS orders_history; DROP SCHEMA ${engine.tablesDatabase} CASCADE; COPY FROM DATABASE marked TO memory`,
      );
    },
  };
}
