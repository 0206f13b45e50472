import { describe, expect, it } from 'vitest';
import { StatementFailed } from '../../../core/base/errors.js';
import { parseAsOf } from '../../../core/warehouse/as-of/as-of.js';
import { invoicesTable } from '../../support/finance.js';
import { intercept } from '../../support/intercept.js';
import { expectVerdict, loadedScenario, ordersTable, settingsFor } from '../../support/scenario.js';

const VERSIONS = 'SELECT * FROM orders_history ORDER BY id, _loaded_at';

it('fills a history from raw when it is turned on, and drops it when turned off', async () => {
  const { home, server, poll, sweep } = await loadedScenario({
    tables: { Orders: ordersTable(30) },
  });
  server.tables.Orders.update(1, { Quantity: 0 });
  const edit = await poll();
  server.tables.Orders.delete(1);
  await sweep();
  const entity = { history: true, businessDate: 'Modified' };
  const settings = { calendar: { timeZone: 'Pacific/Auckland' } };
  home.configure(settingsFor(server, { entity, settings }));
  await expect(home.queryAsOf(0, 'SELECT * FROM orders')).rejects.toThrow('not complete yet');
  expectVerdict(await poll(), 'ok');
  const versions = await home.query(VERSIONS);
  expect(versions).toHaveLength(31);
  expect(versions.slice(0, 3)).toMatchObject([
    { quantity: 3, _superseded_at: '2026-03-02T09:00:00.000000Z', _business_date: '2026-01-16' },
    {
      quantity: 0,
      _superseded_at: '2026-03-02T10:00:00.000000Z',
      _was_deleted: true,
      _run_id: edit.runId,
    },
    { id: 2, _superseded_at: null, _was_deleted: false },
  ]);

  home.configure(settingsFor(server));
  expectVerdict(await poll(), 'ok');
  const left = "SELECT table_name FROM information_schema.tables WHERE table_name LIKE '%history'";
  expect(await home.query(left)).toEqual([]);
});

it('follows a new column, and is made again from raw when an append fails', async () => {
  const { home, server, poll } = await loadedScenario({
    tables: { Orders: ordersTable(1) },
    entity: { history: true, deletes: 'mark' },
  });
  const { Orders } = server.tables;
  Orders.columns.IsActive = 'Edm.Boolean';
  Orders.update(1, { IsActive: false });
  expectVerdict(await poll(), 'ok');
  expect(await home.query('SELECT source_is_active, is_active FROM orders_all')).toEqual([
    { source_is_active: false, is_active: true },
  ]);

  const mend = home.wrapPorts((ports) => ({
    ...ports,
    engine: intercept(ports.engine, (method, args, call) => {
      if (method !== 'merge' || !args[1].table.endsWith('__history')) return call(...args);
      mend();
      return args[1].table === 'orders__1__history'
        ? Promise.reject(new StatementFailed('No room.'))
        : call(...args);
    }),
  }));
  Orders.update(1, { Quantity: 0 });
  expect((await poll()).entities[0].notices.join()).toMatch(/No room.*rebuilt/);
  expect(await home.query(VERSIONS)).toMatchObject([
    { quantity: 3, is_active: null },
    { quantity: 3, is_active: false },
    { quantity: 0, is_active: false },
  ]);
});

it('costs an entity that keeps none no query, and one that does a query for each change', async () => {
  const { home, server, poll } = await loadedScenario({
    tables: { Orders: ordersTable(3), Invoices: invoicesTable([[1, '2026-01-05', '1.00']]) },
  });
  const written = settingsFor(server, { settings: { calendar: { timeZone: 'Asia/Tokyo' } } });
  Object.assign(written.entities.Invoices, { periods: { date: 'Posted', amounts: 'Amount' } });
  home.configure(written);
  async function queriesOf(entity: string) {
    const before = home.statementCount;
    await home.sync({ entities: [entity] });
    return home.statementCount - before;
  }
  expect(await queriesOf('Orders')).toBe(0);
  await poll();
  server.tables.Orders.update(1, { Quantity: 0 });
  server.tables.Invoices.update(1, { Amount: '2.00' });
  expect([await queriesOf('Orders'), await queriesOf('Invoices')]).toEqual([2, 3]);
  await home.close('2026-01', { force: true });
  expect([await queriesOf('Orders'), await queriesOf('Invoices')]).toEqual([0, 0]);
  server.tables.Invoices.update(1, { Amount: '3.00' });
  expect(await queriesOf('Invoices')).toBe(4);
});

describe('as of a time', () => {
  it.each([
    ['2026-03-02', '2026-03-02T22:59:59.999Z'],
    [' 2026-07-02 07:00', '2026-07-02T05:00:00.000Z'],
    ['2026-03-02T07:00:00.123000Z', '2026-03-02T07:00:00.123Z'],
    ['2026-03-02 07:00:00 -05:00', '2026-03-02T12:00:00.000Z'],
  ])('reads %s', (written, instant) => {
    expect(parseAsOf(written, 'Europe/Berlin')).toBe(Date.parse(instant));
  });

  it.each(['', '2026', '2026-03', '07:00', '02/03/2026', '2026-02-30'])(
    'refuses "%s"',
    (written) => {
      expect(() => parseAsOf(written, 'UTC')).toThrow('is not a time');
    },
  );

  it("never answers with today's rows", async () => {
    const { home, server, clock, poll } = await loadedScenario({
      tables: { Orders: ordersTable(2), Customer: ordersTable(1) },
    });
    const beforeMs = clock.nowMs();
    const written = settingsFor(server);
    written.entities.Orders.history = true;
    home.configure(written);
    server.tables.Orders.update(1, { Customer: 'New' });
    await poll();
    const then = (sql: string) => home.queryAsOf(beforeMs, sql);
    for (const sql of [
      'SELECT customer FROM main."orders" WHERE id = 1',
      'select customer from "Orders" where id = 1; -- with a comment',
      "/* with */ WITH RECURSIVE x AS (SELECT ';') SELECT customer FROM ORDERS, x WHERE id = 1",
      'WITH orders AS (SELECT * FROM orders WHERE id = 1) SELECT customer FROM orders ORDER BY id',
    ]) {
      expect(await then(sql)).toEqual([{ customer: 'Customer 1' }]);
    }
    await expect(then('SELECT * FROM orders, customer')).rejects.toThrow(
      'customer keeps no history, so',
    );
    expect(await then('SELECT run_id FROM _runs')).toHaveLength(2);
    await expect(then('SELECT * FROM _freshness')).rejects.toThrow('_freshness keeps no history');
    await expect(then('SELECT 1; SELECT * FROM orders')).rejects.toThrow('one query');
  });
});
