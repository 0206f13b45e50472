import { expect, it } from 'vitest';
import { expectVerdict, loadedScenario, ordersTable, range } from '../support/scenario.js';
import { smallStatements } from '../support/small-statements.js';

const VIEWS = ['orders', 'orders_history', '_deleted_rows'];

it('rebuilds a long sweep a segment at a time, unless it was served a key twice', async () => {
  const { home, server, sweep } = await loadedScenario({
    tables: { Orders: ordersTable(600) },
    entity: { history: true, pageSize: 4, parallel: 1, maxDeletePercent: 60 },
  });
  const { Orders } = server.tables;
  const statementsOfRebuild = async () => {
    const before = await Promise.all(VIEWS.map(home.snapshot));
    for (const key of await home.listObjects('audit/orders/')) await home.removeObject(key);
    const statements = home.statementCount;
    expect((await home.rebuild()).entities[0].notices.join()).toContain('was rebuilt');
    expect(await Promise.all(VIEWS.map(home.snapshot))).toEqual(before);
    return home.statementCount - statements;
  };
  // More than one file of lookups, which make one audit.
  Orders.delete(...range(1, 260));
  Orders.update(599, { Quantity: 1 });
  expectVerdict(await sweep(), 'ok');
  const inOne = await statementsOfRebuild();
  home.wrapPorts(smallStatements(50, 'maxHeldValues'));
  expect(await statementsOfRebuild()).toBeGreaterThanOrEqual(inOne + 4 * 3);

  // The first page and the last both serve order 261, in two versions.
  Orders.update(261, { Quantity: 1 });
  const moved = { ...Orders.rows[0], Quantity: 2 };
  server.on('page', async (_, answer) => {
    const reply: any = await answer();
    if (reply.rows.at(-1)?.Id === 596) reply.rows.splice(1, 0, moved);
    return reply;
  });
  await sweep();
  expect(await home.query('SELECT quantity FROM orders WHERE id = 261')).toEqual([{ quantity: 2 }]);
  await statementsOfRebuild();
});
