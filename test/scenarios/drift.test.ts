import { describe, expect, it } from 'vitest';
import type { RunOutcome, Verdict } from '../../core/base/outcome.js';
import { dropColumn, setColumn } from '../support/columns.js';
import { expectExact } from '../support/exact.js';
import type { Home } from '../support/home.js';
import { Verbatim } from '../support/odata/table.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  ordersTable,
  range,
  settingsFor,
} from '../support/scenario.js';

const noticesOf = (run: RunOutcome) => run.entities.flatMap(({ notices }) => notices).join('\n');

/** The view is the same after a rebuild, down to the run that last changed each row. */
async function expectReplayed(home: Home, view = 'orders', verdict: Verdict = 'ok') {
  const rowsInView = () => home.query(`SELECT * FROM "${view}" ORDER BY id`);
  const before = await rowsInView();
  expectVerdict(await home.rebuild(), verdict);
  expect(await rowsInView()).toEqual(before);
}

describe('schema drift', () => {
  it('adds a column and fills it by a sweep, and applies each safe widening', async () => {
    const table = ordersTable(25);
    setColumn(table, 'Due', 'Edm.Date', () => '2026-04-01');
    const { server, home, poll, expectAllExact } = await loadedScenario({
      tables: { Orders: table },
    });
    const { Orders } = server.tables;

    setColumn(Orders, 'SalesRegion', 'Edm.String', ({ Id }) => (Id % 5 ? `Region ${Id}` : null));
    setColumn(Orders, 'Id', 'Edm.Int64');
    setColumn(Orders, 'Quantity', 'Edm.Int64');
    setColumn(Orders, 'Amount', 'Edm.Decimal(28,4)');
    Orders.update(1, { Quantity: '9007199254740993', Amount: '123456789012345678901234.5678' });
    const inPlace = await poll();
    expectVerdict(inPlace, 'ok');
    expect(lastRead(inPlace)).toMatchObject({ kind: 'sweep', inserted: 0, updated: 20 });
    expect(noticesOf(inPlace)).toContain('SalesRegion is new, and was added as sales_region');
    expect(noticesOf(inPlace)).toContain('Quantity changed from int to bigint');
    await expectAllExact();

    // Iceberg cannot change these two in place.
    setColumn(Orders, 'Amount', 'Edm.Decimal(30,6)');
    setColumn(Orders, 'Due', 'Edm.DateTimeOffset', () => '2026-04-01T00:00:00Z');
    Orders.update(2, { Amount: '0.000001', Due: '2026-04-01T08:15:00.123456Z' });
    const rewritten = await poll();
    expectVerdict(rewritten, 'ok');
    expect(noticesOf(rewritten)).toContain('Due changed from date to timestamp');
    expect(lastRead(rewritten)).toMatchObject({ inserted: 0, deleted: 0 });
    await expectAllExact();
    await expectReplayed(home);
  });

  it('keeps a dropped column and its values, reads it again on its return, and hides an excluded one', async () => {
    const { server, home, poll, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(25) },
    });
    const { Orders } = server.tables;
    const lastCustomers = new Map(Orders.rows.map(({ Id, Customer }) => [Id, Customer]));

    dropColumn(Orders, 'Customer');
    Orders.update(1, { Quantity: 0 });
    Orders.insert({ Id: 26, Quantity: 1 });
    const dropped = await poll();
    expectVerdict(dropped, 'degraded', 'column-lost');
    expect(noticesOf(dropped)).toContain('Orders.Customer is gone from the source');
    const withLastValues = {
      columns: { ...Orders.columns, Customer: 'Edm.String' },
      rows: Orders.rows.map((row) => ({ ...row, Customer: lastCustomers.get(row.Id) })),
    };
    await expectExact(home, { tables: { Orders: withLastValues } }, 'Orders');
    await expectReplayed(home, 'orders', 'degraded');

    // A row that comes back with no value hashes as it did while the column was gone.
    setColumn(Orders, 'Customer', 'Edm.String', ({ Id }) => (Id % 2 ? null : `New ${Id}`));
    expect(noticesOf(await poll())).toContain('Orders.Customer is read again');
    await expectAllExact();

    home.configure(settingsFor(server, { entity: { exclude: 'Amount' } }));
    server.requests.length = 0;
    const excluded = await poll();
    expectVerdict(excluded, 'ok');
    expect(noticesOf(excluded)).toContain('Orders.Amount is no longer selected');
    const rowReplies = server.requests.filter(({ kind }) => kind !== 'metadata');
    expect(rowReplies.map(({ served }) => served).join()).not.toContain('Amount');
    expect((await home.query('SELECT * FROM orders'))[0]).not.toHaveProperty('amount');
    await expectExact(home, server, 'Orders', { columns: ['Id', 'Customer', 'Quantity'] });
    await expectReplayed(home);
  });

  it('stops only the entity whose key or type changed unsafely, and each way forward works', async () => {
    const tables = { Orders: ordersTable(25), Quotes: ordersTable(25), Returns: ordersTable(25) };
    const { server, home, poll } = await loadedScenario({ tables });
    const { Orders, Quotes, Returns } = server.tables;
    const asLoaded = { tables: structuredClone(tables) as any };

    Orders.key = ['Id', 'Customer'];
    Orders.insert({ Id: 1, Customer: 'A second one' });
    setColumn(Quotes, 'Quantity', 'Edm.String', ({ Id }) => `${Id} boxes`);
    Returns.update(1, { Quantity: 0 });
    const stopped = await poll();
    const messages = expectVerdict(stopped, 'failed', 'schema-changed');
    expect(stopped.entities.map(({ verdict }) => verdict)).toEqual(['failed', 'failed', 'ok']);
    expect(messages).toMatch(/Orders was stopped.*key changed from Id to Id, Customer.*new `view`/);
    expect(messages).toMatch(/Quantity changed from int to string.*put "string" there/);
    await expectExact(home, asLoaded, 'Orders');
    await expectExact(home, asLoaded, 'Quotes');
    await expectExact(home, server, 'Returns');
    await expectReplayed(home, 'quotes');

    const entities = {
      Orders: { stamp: 'Modified', view: 'orders_by_customer' },
      Quotes: { stamp: 'Modified', columns: { Quantity: 'string' } },
    };
    home.configure({ ...settingsFor(server), entities });
    expectVerdict(await poll(), 'ok');
    await expectExact(home, server, 'Orders');
    await expectExact(home, server, 'Quotes');
    await expect(home.query('SELECT id FROM orders')).rejects.toThrow(
      /does not exist|no view named/,
    );
    await expectReplayed(home, 'quotes');
  });
});

it("copies a table wider than Athena's MERGE limit, to the last digit, as it drifts", async () => {
  const table = ordersTable(25);
  for (const at of range(6, 340)) setColumn(table, `C${at}`, 'Edm.Int32', ({ Id }) => Id * at);
  setColumn(table, 'Price', 'Edm.Decimal(38,10)', () => '1234567890123456789012345678.0123456789');
  setColumn(table, 'Shipped', 'Edm.DateTimeOffset', () => '2026-02-28T23:59:59.999999Z');
  // With these, more timestamps lie past column 100 than can be stored flat.
  for (const at of range(10, 44)) {
    setColumn(table, `T${at}`, 'Edm.DateTimeOffset', () => `2026-02-28T23:59:${at}.999999Z`);
  }
  setColumn(table, 'Serial', 'Edm.Int64', () => '-9223372036854775808');
  setColumn(table, 'Weight', 'Edm.Double', ({ Id }) => Id / 3);
  setColumn(table, 'Due', 'Edm.Date', () => '0001-01-01');
  setColumn(table, 'IsOpen', 'Edm.Boolean', ({ Id }) => Id % 2 === 0);
  setColumn(table, 'Note', 'Edm.String', ({ Id }) => [null, '', `"It's", [ü]\\`][Id % 3]);
  const { server, home, poll, expectAllExact } = await loadedScenario({
    tables: { Orders: table },
  });
  await expectAllExact();
  const isLastMicrosecond = "shipped = TIMESTAMP '2026-02-28 23:59:59.999999'";
  expect(await home.query(`SELECT id FROM orders WHERE ${isLastMicrosecond}`)).toHaveLength(25);

  const { Orders } = server.tables;
  setColumn(Orders, 'Late', 'Edm.DateTimeOffset', () => '2026-03-01T00:00:00.000001Z');
  setColumn(Orders, 'C330', 'Edm.Int64');
  const dropped = [...range(20, 50), ...range(200, 230), 320].filter((at) => at % 2 === 0);
  for (const at of dropped) dropColumn(Orders, `C${at}`);
  Orders.update(1, { C7: null, C330: '4294967296', Price: '-0.0000000001' });
  Orders.delete(25);
  expectVerdict(await poll(), 'degraded', 'column-lost');
  const ofDropped = (cellAt: (at: number) => unknown) =>
    Object.fromEntries(dropped.map((at) => [`C${at}`, cellAt(at)]));
  const withLastValues = {
    columns: { ...Orders.columns, ...ofDropped(() => 'Edm.Int32') },
    rows: Orders.rows.map((row) => ({ ...row, ...ofDropped((at) => row.Id * at) })),
  };
  await expectExact(home, { tables: { Orders: withLastValues } }, 'Orders');
  await expectReplayed(home, 'orders', 'degraded');
});

it('keeps the old version of poison rows, until the row or the setting is mended', async () => {
  const { server, home, poll, expectAllExact } = await loadedScenario({
    tables: { Orders: ordersTable(25) },
  });
  const { Orders } = server.tables;
  const oldVersions = structuredClone(Orders.rows.slice(0, 2));

  Orders.update(1, { Quantity: new Verbatim('"plenty"') });
  Orders.update(2, { Quantity: 1.5 });
  Orders.update(3, { Quantity: 0 });
  const poisoned = await poll();
  expect(expectVerdict(poisoned, 'degraded', 'dead-letters')).toContain('2 rows of Orders');
  expect(lastRead(poisoned)).toMatchObject({ deadLettered: 2, updated: 1 });
  await expectExact(home, server, 'Orders', { rows: [...oldVersions, ...Orders.rows.slice(2)] });

  Orders.update(1, { Quantity: 5 });
  const stillOpen = expectVerdict(await poll(), 'degraded', 'dead-letters');
  const [, type] = /1 row of Orders.*`columns: \{ Quantity: (\w+) \}`/.exec(stillOpen) ?? [];
  home.configure(settingsFor(server, { entity: { columns: { Quantity: type } } }));
  expectVerdict(await poll(), 'ok');
  await expectAllExact();
  await expectReplayed(home);
});
