import { expect, it } from 'vitest';
import {
  expectVerdict,
  loadedScenario,
  ordersTable,
  range,
  readObject,
} from '../support/scenario.js';

it('records an approval once, though the first try died and a rebuild came before the second', async () => {
  const { server, home, poll, sweep } = await loadedScenario({
    tables: { Orders: ordersTable(100) },
  });
  server.tables.Orders.delete(...range(1, 20));
  expectVerdict(await sweep(), 'refused');
  const key = 'state/entities/orders.json';
  const unapproved = await home.state.read(key);
  await home.approve('Orders');
  await home.state.write(key, unapproved.text, (await home.state.read(key)).version);
  await home.rebuild();

  expect(await home.approve('Orders')).toHaveLength(1);
  const records = await Promise.all(
    (await home.listObjects('raw/orders/ledger/')).map((name) => readObject(home, name)),
  );
  expect(records.filter((bytes) => bytes.includes('"kind":"approved"'))).toHaveLength(1);
  expect(JSON.parse((await home.state.read(key)).text).approvals).toMatchObject([
    { by: 'ada@test', reason: 'A test', rows: 20 },
  ]);
  expectVerdict(await poll(), 'ok');
  expect(await home.query('SELECT count(*) AS n FROM orders')).toEqual([{ n: '80' }]);
});
