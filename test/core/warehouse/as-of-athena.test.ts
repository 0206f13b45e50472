import { expect, it } from 'vitest';
import { queryAthenaAsOf } from '../../../core/warehouse/as-of/as-of-athena.js';
import { loadedScenario, ordersTable, settingsFor } from '../../support/scenario.js';

const target = { dialect: 'athena', viewsDatabase: 'erp', tablesDatabase: 'erp__tables' } as const;

it("sends Athena no query whose plan reads today's rows", async () => {
  const { home, server, clock, poll } = await loadedScenario({
    tables: { Orders: ordersTable(1), Notes: ordersTable(1) },
  });
  const written = settingsFor(server);
  written.entities.Orders.history = true;
  home.configure(written);
  await poll();
  const { table } = JSON.parse((await home.state.read('state/entities/orders.json')).text);
  const past = { settings: home.settings, ports: home, asOfMs: clock.nowMs() };
  const sent: string[] = [];
  const ask = (sql: string, ...inputs: string[]) =>
    queryAthenaAsOf(sql, past, target, async (text) => {
      const inputTableColumnInfos = inputs.map((name) => ({
        table: { schemaTable: { schema: target.tablesDatabase, table: name } },
      }));
      if (!text.startsWith('EXPLAIN')) sent.push(text);
      const lines = JSON.stringify({ inputTableColumnInfos }, null, 1).split('\n');
      return { rows: lines.map((line) => [line]) };
    });

  const history = `${table.name}__history`;
  await expect(ask('SELECT * FROM bi.sales', table.name)).rejects.toThrow('as it is today');
  await expect(ask('SELECT * FROM bi.versions', history)).rejects.toThrow('as it is today');
  await expect(ask('SELECT * FROM "erp" /**/ . orders_history')).rejects.toThrow('as it is today');
  await expect(ask('SELECT * FROM notes', 'notes__1')).rejects.toThrow('keeps no history');
  expect(sent).toEqual([]);
  await ask('SELECT * FROM orders, _runs', history, 'run_lines');
  expect(sent).toEqual([expect.stringMatching(/^WITH .*"orders" AS \(.*FROM orders, _runs$/s)]);
});
