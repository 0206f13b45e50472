import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openDatabase } from '../../../cli/laptop/database.js';
import { openBackend } from '../../../cli/operations/open-backend.js';
import { scratchFolder } from '../support.js';
import { copyAt, ordersServer } from './project.js';

it('gives the past or a refusal, however a query names a table', async () => {
  const folder = await scratchFolder();
  const server = await ordersServer(2);
  const entities = { Orders: { history: true }, Plain: { path: 'Orders' } };
  const copy = await copyAt(join(folder, 'truecopy.yaml'), 'erp', server, { entities });
  const beforeLoadMs = Date.now() - 1;
  await copy.sync();
  const thenMs = Date.now();
  server.tables.Orders.insert({ Id: 3 });
  await copy.sync();
  const file = join(folder, '.truecopy', 'copy.duckdb');
  const database = await openDatabase(file, { readOnly: false });
  const connection = await database.connect();
  await connection.run(`CREATE VIEW z AS FROM copy.main.orders; CREATE VIEW mine AS FROM z;
    CREATE VIEW direct AS FROM truecopy_tables.orders__1; CREATE TABLE own AS FROM range(2)`);
  connection.closeSync();
  database.closeSync();

  const backend = await openBackend({ settings: copy.settings, log() {} });
  const count = (from: string, atMs = thenMs) =>
    backend.queryAsOf(`SELECT count(*) FROM ${from}`, atMs);
  for (const from of [
    "query_table('orders')",
    "query_table('ord' || 'ers')",
    "query('from ' || 'orders')",
    "'orders'",
    'main.orders',
    'copy.orders',
    '"copy" . main /* */ . ORDERS',
    'copy.main.orders_history',
    "(SELECT $$'$$), orders, (SELECT $$'$$)",
    'mine',
    'own',
    '_runs',
  ]) {
    expect((await count(from)).rows, from).toEqual([['2']]);
  }
  for (const [from, message] of [
    ["query_table('pla' || 'in')", 'plain keeps no history'],
    ['main.PLAIN WHERE false', 'plain keeps no history'],
    ['truecopy_tables.orders__1', 'as it is today'],
    ['copy.truecopy_tables.orders__1__history', 'as it is today'],
    [`read_duckdb('${file}', table_name = 'orders__1')`, 'as it is today'],
    ['direct', 'no view named direct'],
  ]) {
    await expect(count(from), from).rejects.toThrow(message);
  }
  await expect(count('orders', beforeLoadMs)).rejects.toThrow('orders was first loaded at');
});
