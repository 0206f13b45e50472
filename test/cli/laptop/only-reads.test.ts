import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openLaptop } from '../../../cli/laptop/open-laptop.js';
import { rowsOf } from '../../../core/warehouse/sql/render.js';
import { scratchFolder } from '../support.js';
import { contentsOf, copyAt, countOf, ordersServer } from './project.js';

function writesTo(data: string): string[] {
  const file = `'${data}/raw/orders/ledger/00000001.json'`;
  const copying = `WITH x AS (COPY orders TO ${file})`;
  const text = (sql: string) => `'${sql.replaceAll("'", "''")}'`;
  const serialized = `FROM json_execute_serialized_sql(json_serialize_sql(${text(`${copying} SELECT 1 a`)}))`;
  return [
    'DELETE FROM truecopy_tables.orders__1',
    "SELECT $$'$$) a; DELETE FROM truecopy_tables.orders__1; SELECT * FROM (SELECT $$'$$",
    `SELECT 1; COPY orders TO ${file}`,
    `SELECT 1); COPY orders TO ${file}; SELECT (1`,
    `SELECT 1 /* /* */ ' */; COPY orders TO ${file}; -- '`,
    `COPY orders TO ${file}`,
    `EXPLAIN ANALYZE COPY orders TO ${file}`,
    `EXPLAIN (ANALYZE) ${copying} SELECT 1`,
    `${copying} SELECT 1`,
    `${copying} PIVOT orders ON id`,
    `FROM query(${text(`${copying} SELECT 1`)})`,
    serialized,
    `FROM query(${text(serialized)})`,
    `PIVOT (${serialized}) ON a`,
    `PIVOT (FROM query(${text(serialized)})) ON a`,
    `PIVOT (FROM query_table(${text(`(${serialized})`)})) ON a`,
    `ATTACH '${data}/other.duckdb'`,
    `EXPORT DATABASE '${data}/exported'`,
    `SET log_query_path = ${file}`,
    `FROM enable_logging(storage = 'file', storage_path = '${data}/logs')`,
    `FROM enable_profiling(format = 'json', save_location = ${file})`,
  ];
}

async function loadedCopy() {
  const folder = await scratchFolder();
  const [config, data] = [join(folder, 'truecopy.yaml'), join(folder, '.truecopy')];
  const server = await ordersServer(3);
  const copy = await copyAt(config, 'erp', server);
  await copy.sync();
  return { folder, config, data, server, copy };
}

it('lets no query change the data folder', async () => {
  const { copy, data } = await loadedCopy();
  const before = contentsOf(data);
  for (const sql of writesTo(data)) {
    await expect(copy.query(sql), sql).rejects.toThrow();
    expect(contentsOf(data), sql).toEqual(before);
  }
});

it("lets no SQL from the settings change it, though a run's engine gets it", async () => {
  const { data } = await loadedCopy();
  const { engine, close } = await openLaptop({ folder: data, env: {} });
  const before = contentsOf(data);
  for (const sql of writesTo(data)) {
    await expect(rowsOf(engine, { sql, token: '', isUsers: true }), sql).rejects.toThrow();
  }
  await close();
  expect(contentsOf(data)).toEqual(before);
});

it('fails a check or an active count that hides a write, and lets one read a file', async () => {
  const { folder, config, server } = await loadedCopy();
  const hiding = (end: string) =>
    `/* /* */ ' */ ); DELETE FROM truecopy_tables.orders__1; ${end} -- '`;
  writeFileSync(join(folder, 'billing.csv'), 'id\n2\n');
  const checks = {
    writes: { sql: `SELECT 1 ${hiding('SELECT * FROM (SELECT 1 WHERE false')}` },
    reads: { sql: `FROM '${folder}/billing.csv' ANTI JOIN orders USING (id) WHERE $$;$$ <> '';` },
  };
  const activeCount = {
    source: 'Id gt 0',
    copy: `true ${hiding('SELECT 3 active_rows WHERE (true')}`,
  };
  const copy = await copyAt(config, 'erp', server, {
    checks,
    entities: { Orders: { activeCount } },
  });
  const run = await copy.sync({ sweep: true });
  expect(run.checks).toMatchObject([{ verdict: 'failed' }, { verdict: 'ok' }]);
  expect(run.entities[0].problems[0].message).toContain('only reads');
  expect(await countOf(config)).toBe(3);
});

it('answers every kind of query', async () => {
  const { copy } = await loadedCopy();
  for (const sql of [
    'show tables',
    'describe orders',
    'summarize orders',
    "/* é */ select 'é;' a, $$'$$ a from copy.main.orders;; -- end",
    'pivot copy.orders on customer using sum(amount)',
    'explain from orders',
    'explain analyze from orders',
    'explain (format json) from orders',
  ]) {
    expect((await copy.query(sql)).rows, sql).not.toEqual([]);
  }
  await expect(copy.query('selec 1')).rejects.toThrow(/^Parser Error: syntax error/);
});
