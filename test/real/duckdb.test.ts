import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { HEALTH_VIEWS } from '../../core/warehouse/views/health-views.js';
import { copyAt, ordersServer } from '../cli/laptop/project.js';
import { scratchFolder, truecopy } from '../cli/support.js';
import { openSample, readSample } from '../stored/sample.js';

/** Asks conda-forge's DuckDB, which run.sh puts on the PATH, from a folder far from the copy. */
function ask(file: string, sql: string) {
  const output = execFileSync('duckdb', ['-readonly', '-json', file, sql], { cwd: '/' });
  return JSON.parse(String(output));
}

/** The number of rows in each view, with each cell read. */
function countsIn(file: string): Record<string, number> {
  expect(ask(file, 'SELECT version() v')[0].v).toMatch(/^v1\.5\./);
  const views: string[] = ask(file, 'SHOW TABLES').map(({ name }) => name);
  expect(views).toEqual(expect.arrayContaining(HEALTH_VIEWS.map(({ name }) => name)));
  const count = (view: string) => ask(file, `SELECT count(CAST(v AS varchar)) n FROM "${view}" v`);
  return Object.fromEntries(views.map((view) => [view, count(view)[0].n]));
}

it('DuckDB 1.5 reads every view of a new copy, before and after its first delete', async () => {
  const folder = await scratchFolder();
  const server = await ordersServer(30);
  const periods = { date: 'Modified', amounts: 'Amount' };
  await copyAt(join(folder, 'truecopy.yaml'), 'erp', server, {
    calendar: { timeZone: 'Europe/Berlin' },
    entities: { Orders: { history: true, deletes: 'mark', periods } },
  });
  const file = join(folder, '.truecopy', 'copy.duckdb');
  expect((await truecopy(folder, ['sync'])).code).toBe(0);
  expect(countsIn(file)).toMatchObject({ orders: 30, _runs: 1, _freshness: 1, _deleted_rows: 0 });

  expect((await truecopy(folder, ['close', '2026-01', '--force'])).code).toBe(0);
  server.tables.Orders.delete(7);
  await truecopy(folder, ['sync', '--sweep']);
  expect(countsIn(file)).toMatchObject({
    orders: 29,
    orders_all: 30,
    orders_reported: 30,
    orders_adjustments: 1,
    _deleted_rows: 1,
  });
});

it('DuckDB 1.5 reads a copy of format 1 after one sync', async () => {
  const sample = readSample('format-1');
  const { site, run } = await openSample(sample);
  const file = site.objects.locate('copy.duckdb');
  expect(() => countsIn(file)).toThrow('version number 999');
  await run('sync');
  const counts = countsIn(file);
  for (const [view, count] of Object.entries(counts)) {
    expect(await site.query(`FROM "${view}"`), view).toHaveLength(count);
  }
  expect(counts.orders).toBe(sample.views.orders.length);
});
