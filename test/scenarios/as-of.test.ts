import { expect, it } from 'vitest';
import { loadedScenario, order, ordersTable, settingsFor } from '../support/scenario.js';

it('answers with the past, and refuses where it has none', async () => {
  const { home, server, clock, poll } = await loadedScenario({
    tables: { Orders: ordersTable(2), Notes: ordersTable(0) },
  });
  const thenMs = clock.nowMs();
  const written = settingsFor(server);
  written.entities.Orders.history = true;
  home.configure(written);
  server.tables.Orders.insert(order(3));
  await poll();
  const sql = 'SELECT id AS notes FROM "orders" ORDER BY id';
  expect(await home.queryAsOf(thenMs, sql)).toEqual([{ notes: 1 }, { notes: 2 }]);
  await expect(home.queryAsOf(thenMs - 60_000, sql)).rejects.toThrow('was first loaded at');
  await expect(home.queryAsOf(thenMs, 'SELECT * FROM notes')).rejects.toThrow('keeps no history');
});
