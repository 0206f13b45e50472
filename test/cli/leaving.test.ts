import { copyFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { systemClock } from '../../core/base/clock.js';
import { REGISTER_KEY } from '../../core/storage/state/register.js';
import { openProject } from '../support/command-line.js';
import { ODataServer } from '../support/odata-server.js';
import { ordersTable, settingsFor } from '../support/scenario.js';

it('serves no view that has left, even from an older database, and keeps one that a user made', async () => {
  const tables = { Orders: ordersTable(3), Items: ordersTable(2) };
  const server = await ODataServer.start({ tables, clock: systemClock });
  const { folder, run, query } = await openProject(settingsFor(server));
  const database = join(folder, '.truecopy', 'copy.duckdb');
  const backup = join(folder, 'backup.duckdb');
  const expectSynced = async () => expect(await run('sync')).toMatchObject({ exitCode: 0 });
  await expectSynced();
  await copyFile(database, backup);

  const onlyItems = settingsFor(server, {
    settings: { entities: { Items: { stamp: 'Modified' } } },
  });
  await writeFile(join(folder, 'truecopy.yaml'), stringify(onlyItems));
  expect(await run('query', 'select * from orders')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('orders is not served'),
  });
  await expectSynced();
  await copyFile(backup, database);
  await expectSynced();
  await expect(query('SELECT * FROM orders')).rejects.toThrow('no view named orders');

  const instance = await DuckDBInstance.create(database);
  const connection = await instance.connect();
  await connection.run('CREATE VIEW orders AS SELECT * FROM items');
  connection.closeSync();
  instance.closeSync();
  await rm(join(folder, '.truecopy', REGISTER_KEY));
  await expectSynced();
  expect(await query('SELECT * FROM orders')).toHaveLength(2);
});

it('says in `approve` why the deletes wait', async () => {
  const server = await ODataServer.start({
    tables: { Orders: ordersTable(100) },
    clock: systemClock,
  });
  const { run } = await openProject(settingsFor(server));
  await run('sync');
  server.tables.Orders.delete(1, 2, 3, 4);
  expect(await run('sync', '--sweep')).toMatchObject({ exitCode: 0 });
  server.tables.Orders.delete(5, 6, 7, 8);
  expect(await run('sync', '--sweep')).toMatchObject({ exitCode: 1 });
  expect((await run('approve', 'Orders', '--yes')).stdout).toContain(
    'with the 4 rows deleted in the last 24 hours that is over the 5% cap',
  );
});
