import { describe, expect, it } from 'vitest';
import { lose } from '../support/accidents.js';
import { expectExact } from '../support/exact.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../support/fake-clock.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  order,
  ordersTable,
  range,
  readLinesAt,
  settingsFor,
} from '../support/scenario.js';

const tables = { Orders: ordersTable(100) };
const COUNT = 'SELECT count(*) AS n FROM orders';

describe('the delete cap', () => {
  it('refuses a sweep that lacks 65 of 565 rows, and lets the next good one run clean', async () => {
    const { server, home, poll, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(565) },
      source: { pageSize: 100 },
    });
    const before = await home.snapshot('orders');
    server.tables.Orders.updateUnstamped(1, { Quantity: 0 });
    const reveal = server.hide(['page', 'count', 'lookup'], ({ Id }) => Id > 500);

    const refused = await sweep();
    const message = expectVerdict(refused, 'refused', 'deletes-refused');
    const { refusedList, ending } = lastRead(refused);
    expect(ending).toBe('refused');
    expect(message).toMatch(/\b65\b/);
    expect(message).toContain(refusedList);
    expect(message).toContain('approve');
    const listed = (await readLinesAt(home, refusedList)).map((line) =>
      Number(JSON.stringify(line).match(/\b5\d\d\b/)),
    );
    expect(listed.sort()).toEqual(range(501, 565));
    expect(await home.snapshot('orders')).toBe(before);

    reveal();
    expect((await poll()).verdict).not.toBe('failed');
    const clean = await sweep();
    expectVerdict(clean, 'ok');
    expect(lastRead(clean).deleted).toBe(0);
    await expectAllExact();
  });

  it('lets polls go on while a refusal is open, and none of them is ok', async () => {
    const { server, home, poll, sweep } = await loadedScenario({ tables });
    server.tables.Orders.delete(...range(1, 20));
    expectVerdict(await sweep(), 'refused');
    server.tables.Orders.insert(order(101));

    expect((await poll()).verdict).toMatch(/degraded|refused/);
    expect(await home.query(COUNT)).toEqual([{ n: '101' }]);
  });

  it('applies the inserts and updates of a second sweep over the cap, and holds back its deletes', async () => {
    const { server, home, sweep } = await loadedScenario({ tables });
    const { Orders } = server.tables;
    const left = Orders.delete(...range(1, 20));
    Orders.updateUnstamped(50, { Quantity: 0 });
    Orders.insert(order(101));
    expectVerdict(await sweep(), 'refused');

    const second = await sweep();
    expect(second.verdict).toMatch(/degraded|refused/);
    expectVerdict(second, second.verdict, 'deletes-refused');
    expect(lastRead(second)).toMatchObject({ inserted: 1, updated: 1, deleted: 0 });
    await expectExact(home, server, 'Orders', { rows: [...Orders.rows, ...left] });
  });

  it('deletes approved keys at the next sweep, but only those the source confirms', async () => {
    const { server, home, sweep, expectAllExact } = await loadedScenario({ tables });
    server.tables.Orders.delete(...range(1, 20));
    server.hide(['page', 'count'], ({ Id }) => Id === 21);
    expectVerdict(await sweep(), 'refused');

    expect(await home.approve('Orders')).toMatchObject([{ count: 21 }]);
    expect(lastRead(await sweep())).toMatchObject({ deleted: 20, nearMisses: 1 });
    await expectAllExact();
    expect(await home.approve('Orders')).toEqual([]);
  });

  it('holds keys beyond the approved ones to the cap', async () => {
    const { server, home, sweep } = await loadedScenario({ tables });
    server.tables.Orders.delete(...range(1, 20));
    await sweep();
    await home.approve('Orders');
    server.tables.Orders.delete(...range(21, 40));

    const run = await sweep();
    expectVerdict(run, run.verdict, 'deletes-refused');
    expect(await home.query(`${COUNT} WHERE id > 20`)).toEqual([{ n: '80' }]);
  });

  it('spends an approval once', async () => {
    const { server, home, sweep } = await loadedScenario({ tables });
    const rows = server.tables.Orders.delete(...range(1, 20));
    await sweep();
    await home.approve('Orders');
    server.tables.Orders.insert(...rows);
    expectVerdict(await sweep(), 'ok');

    server.tables.Orders.delete(...range(1, 20));
    expectVerdict(await sweep(), 'refused', 'deletes-refused');
  });

  it.each([
    { rows: 100, allowed: 5, entity: {} },
    { rows: 100, allowed: 30, entity: { maxDeletePercent: 30 } },
    { rows: 8, allowed: 2, entity: { allowDeleteRows: 2 } },
  ])(
    'allows $allowed of $rows rows and no more with $entity',
    async ({ rows, allowed, entity }) => {
      const { server, sweep, expectAllExact } = await loadedScenario({
        tables: { Orders: ordersTable(rows) },
        entity,
      });
      const [oneTooMany] = server.tables.Orders.delete(...range(1, allowed + 1));
      expectVerdict(await sweep(), 'refused', 'deletes-refused');

      server.tables.Orders.insert(oneTooMany);
      expectVerdict(await sweep(), 'ok');
      await expectAllExact();
    },
  );

  it('rests on confirmation alone with `overCap: confirm`', async () => {
    const { server, sweep, expectAllExact } = await loadedScenario({
      tables,
      entity: { overCap: 'confirm' },
    });
    server.tables.Orders.delete(...range(1, 60));
    server.hide(['page', 'count'], ({ Id }) => Id > 90);

    expect(lastRead(await sweep())).toMatchObject({ deleted: 60, nearMisses: 10 });
    await expectAllExact();
  });

  it('refuses even one delete after a change of scope, until it is approved', async () => {
    const { server, home, poll, sweep } = await loadedScenario({ tables });
    home.configure(settingsFor(server, { entity: { filter: 'Quantity lt 300' } }));
    expectVerdict(await poll(), 'refused', 'deletes-refused');
    const again = await sweep();
    expectVerdict(again, again.verdict, 'deletes-refused');
    await expectExact(home, server, 'Orders');

    await home.approve('Orders');
    expectVerdict(await sweep(), 'ok');
    await expectExact(home, server, 'Orders', { rows: server.tables.Orders.rows.slice(0, 99) });
  });
});

describe('the deletes of the last 24 hours', () => {
  it('count toward the cap, unless they were approved', async () => {
    const { server, home, sweep } = await loadedScenario({ tables: { Orders: ordersTable(500) } });
    let hiddenUpTo = 22;
    server.hide(['page', 'count', 'lookup'], ({ Id }) => Id <= hiddenUpTo);
    expectVerdict(await sweep(), 'ok');

    hiddenUpTo = 43;
    expectVerdict(await sweep(), 'refused', 'deletes-refused');
    expect(await home.query(COUNT)).toEqual([{ n: '478' }]);
    const [{ reason }] = await home.approve('Orders');
    expect(reason).toContain(
      'lacks 21 of 478 rows, and with the 22 rows deleted in the last 24 hours that is over the 5% cap',
    );
    expectVerdict(await sweep(), 'ok');

    hiddenUpTo = 46;
    expectVerdict(await sweep(), 'ok');
    hiddenUpTo = 47;
    expectVerdict(await sweep(), 'refused', 'deletes-refused');
  });

  it('are forgotten by the next night, though its sweep starts a little early', async () => {
    const { server, home, clock, sweep } = await loadedScenario({ tables });
    server.tables.Orders.delete(1, 2, 3, 4);
    expectVerdict(await sweep(), 'ok');

    server.tables.Orders.delete(5, 6, 7, 8);
    clock.advance(DAY_MS - HOUR_MS);
    expectVerdict(await home.sync({ sweep: true }), 'refused');
    clock.advance(HOUR_MS - MINUTE_MS);
    expectVerdict(await home.sync({ sweep: true }), 'ok');
  });

  it('outlast the state, and use up the allowance of a tiny table', async () => {
    const { server, home, sweep } = await loadedScenario({
      tables: { Orders: ordersTable(8) },
      entity: { allowDeleteRows: 2 },
    });
    server.tables.Orders.delete(1, 2);
    expectVerdict(await sweep(), 'ok');
    await lose(home, 'state/entities/orders.json');

    server.tables.Orders.delete(3);
    expectVerdict(await sweep(), 'refused', 'deletes-refused');
  });

  it('include those of polls, and no near miss', async () => {
    const { server, home, poll, sweep } = await loadedScenario({
      tables,
      entity: { filter: 'Quantity gt 0' },
    });
    const reveal = server.hide(['page', 'count'], ({ Id }) => Id > 96);
    server.tables.Orders.delete(50);
    expect(lastRead(await sweep())).toMatchObject({ deleted: 1, nearMisses: 4 });
    reveal();
    for (const id of range(1, 4)) server.tables.Orders.update(id, { Quantity: 0 });
    await poll();
    expect(await home.query(COUNT)).toEqual([{ n: '95' }]);

    server.tables.Orders.update(5, { Quantity: 0 });
    expectVerdict(await poll(), 'refused', 'deletes-refused');
    expect(await home.query(COUNT)).toEqual([{ n: '95' }]);
  });
});

describe('an empty table', () => {
  it('has a view throughout, and its last delete waits for approval', async () => {
    const { server, home, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(0) },
    });
    const { Orders } = server.tables;
    expect(await home.query('SELECT id, quantity, _loaded_at, _run_id FROM orders')).toEqual([]);
    Orders.insert(order(1));
    expectVerdict(await sweep(), 'ok');

    Orders.delete(1);
    expectVerdict(await sweep(), 'refused', 'deletes-refused');
    expect(await home.query(COUNT)).toEqual([{ n: '1' }]);
    await home.approve('Orders');
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();

    Orders.insert(order(2), order(3));
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });

  it('loses its last row without approval under the row allowance', async () => {
    const { server, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(1) },
      entity: { allowDeleteRows: 1 },
    });
    server.tables.Orders.delete(1);

    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });

  it.each([{ overCap: 'confirm' }, { maxDeletePercent: 100 }])(
    'is not believed on %o alone, since there is no control',
    async (entity) => {
      const { server, home, sweep } = await loadedScenario({ tables, entity });
      server.hide(['page', 'count', 'lookup'], () => true);

      expect((await sweep()).verdict).toMatch(/degraded|refused/);
      expect(await home.query(COUNT)).toEqual([{ n: '100' }]);
    },
  );
});
