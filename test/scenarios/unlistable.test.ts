import { expect, it } from 'vitest';
import type { Engine } from '../../core/base/ports.js';
import { expectVerdict, loadedScenario, ordersTable, range } from '../support/scenario.js';

it('refuses from the count where more rows are missing than the engine can list', async () => {
  const { server, home, sweep } = await loadedScenario({
    tables: { Orders: ordersTable(10_010) },
    entity: { overCap: 'confirm' },
  });
  home.wrapPorts((ports) => ({
    ...ports,
    engine:
      ports.engine &&
      (new Proxy(ports.engine, {
        get: (engine, name) => (name === 'maxMissingKeys' ? 10_004 : Reflect.get(engine, name)),
      }) as Engine),
  }));
  for (const id of range(1, 10_005)) server.tables.Orders.delete(id);

  expect(expectVerdict(await sweep(), 'refused', 'deletes-refused')).toMatch(
    /lacks 10,005 of 10,010 rows, and that is more than can be listed.*only the first 10,000/,
  );
  expect(await home.listObjects('lists/')).toHaveLength(1);
  expectVerdict(await sweep(), 'degraded', 'deletes-refused');
  expect(await home.query('SELECT count(*) AS n FROM orders')).toEqual([{ n: '10010' }]);
});
