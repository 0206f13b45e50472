import { describe, expect, it } from 'vitest';
import { StatementFailed } from '../../core/base/errors.js';
import { refuseWhatLeft } from '../../core/pipeline/upkeep/copies/query-guard.js';
import { REGISTER_KEY } from '../../core/storage/state/register.js';
import { lose } from '../support/accidents.js';
import { HOUR_MS } from '../support/fake-clock.js';
import { invoicesTable } from '../support/finance.js';
import { intercept } from '../support/intercept.js';
import type { TableSpec } from '../support/odata/table.js';
import {
  expectVerdict,
  loadedScenario,
  ordersTable,
  range,
  settingsFor,
} from '../support/scenario.js';

type Entities = Record<string, object>;

const stamp = 'Modified';
const periods = { date: 'Posted', amounts: 'Amount' };

async function loaded(tables: Record<string, TableSpec>, entities: Entities) {
  const scenario = await loadedScenario({ tables, settings: { entities } });
  const { home, server, clock } = scenario;
  return {
    ...scenario,
    configure(entities: Entities, more = {}) {
      clock.advance(HOUR_MS);
      home.configure(settingsFor(server, { settings: { entities, ...more } }));
    },
    /** As the `query` command, where `home.query` is a BI tool. */
    async query(sql: string) {
      await refuseWhatLeft(sql, home.settings, home);
      return home.query(sql);
    },
    count: async (view: string) =>
      Number((await home.query(`SELECT count(*) AS n FROM ${view}`))[0].n),
    expectGone: (view: string) =>
      expect(home.query(`SELECT * FROM ${view}`)).rejects.toThrow(/does not exist|no view named/),
  };
}

const twoTables = () => ({ Orders: ordersTable(40), Items: ordersTable(3) });

describe('an entity that leaves the settings', () => {
  it('is not served, and comes back only once it has caught up', async () => {
    const both = { Orders: { stamp, history: true }, Items: { stamp } };
    const { home, server, configure, query, count, expectGone, poll, expectAllExact } =
      await loaded(twoTables(), both);

    configure(
      { Items: { stamp } },
      { checks: { small: { sql: 'SELECT * FROM orders WHERE id > 99' } } },
    );
    for (const sql of [
      'SELECT * FROM "Orders"',
      "FROM query_table('ord' || 'ers_history')",
      'FROM _freshness',
    ])
      await expect(query(sql)).rejects.toThrow('no longer in truecopy.yaml');
    expect(await query('SELECT id FROM items')).toHaveLength(3);
    expect((await home.sync()).checks).toMatchObject([{ verdict: 'failed', failingRows: null }]);
    await expectGone('orders');
    await expectGone('orders_history');
    expect(await query('SELECT view_name FROM _freshness')).toEqual([{ view_name: 'items' }]);

    server.tables.Orders.updateUnstamped(1, { Quantity: 0 });
    server.tables.Orders.delete(2, 3, 4);
    configure(both);
    await expect(query('SELECT * FROM orders')).rejects.toThrow('has not caught up');
    expectVerdict(await home.rebuild({ entities: ['Orders'] }), 'degraded', 'sweep-overdue');
    expectVerdict(await poll(), 'refused');
    // The second sweep merges, and holds back its deletes.
    expectVerdict(await poll(), 'degraded', 'deletes-refused');
    await expectGone('orders');
    await home.approve('Orders');
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
    expect(await count('orders_history')).toBe(41);

    const statements = home.statementCount;
    expectVerdict(await poll(), 'ok');
    expect(home.statementCount).toBe(statements);
  });

  it('fails the checks that read it, for as long as its views cannot be dropped', async () => {
    const { home, configure } = await loaded(twoTables(), { Orders: {}, Items: {} });
    configure({ Items: {} }, { checks: { small: { sql: 'SELECT * FROM orders WHERE id > 99' } } });
    home.wrapPorts((ports) => ({
      ...ports,
      engine: intercept(ports.engine, (method, args, call) =>
        method === 'execute' ? Promise.reject(new StatementFailed('Denied.')) : call(...args),
      ),
    }));
    const run = await home.sync();
    expectVerdict(run, 'failed', 'engine-failed');
    expect(run.checks?.[0].problems[0].message).toContain('orders is not served');
  });

  it('is found with no register and no state, though the source is down', async () => {
    const { home, server, configure, query, expectGone } = await loaded(twoTables(), {
      Orders: { deletes: 'mark' },
      Items: {},
    });
    await home.state.write(REGISTER_KEY, '', (await home.state.read(REGISTER_KEY))?.version);
    await lose(home, 'state/entities/orders.json');
    configure({ Items: {} });
    await expect(query('SELECT * FROM orders_all')).rejects.toThrow('is not served');

    server.on('page', () => ({ status: 403, body: '' }));
    expectVerdict(await home.sync(), 'failed');
    await expectGone('orders');
    await expectGone('orders_all');
  });
});

describe("a view's name", () => {
  it('stays with its copy when two are swapped or one is reused, and follows a renamed entity', async () => {
    const { home, configure, count, expectGone, expectAllExact } = await loaded(twoTables(), {
      Orders: {},
      Items: {},
    });
    configure({ Orders: { view: 'items' }, Items: { view: 'orders' } });
    expect(
      expectVerdict(await home.sync({ entities: ['Orders'] }), 'failed', 'bad-settings'),
    ).toMatch(/items, holds the copy of Items.*`view: orders`/);
    await expectGone('orders');
    await expectGone('items');

    await lose(home, REGISTER_KEY);
    configure({ Orders: { view: 'items' } });
    expectVerdict(await home.sync(), 'failed', 'bad-settings');

    configure({ Sales: { path: 'Orders', view: 'orders' }, Items: {} });
    const run = await home.sync();
    expectVerdict(run, 'ok');
    expect(run.entities.map(({ reads }) => reads[0].inserted)).toEqual([0, 0]);
    expect(await count('orders')).toBe(40);
    await expectAllExact();
  });

  it('passes from a history that is turned off to an entity that was added', async () => {
    const ItemsHistory = { path: 'Orders' };
    const { home, configure, count, expectGone } = await loaded(twoTables(), {
      Items: { history: true, deletes: 'mark' },
    });
    expect(() => configure({ Items: { history: true }, ItemsHistory })).toThrow("one of Items's");

    configure({ Items: {}, ItemsHistory });
    expectVerdict(await home.sync({ entities: ['ItemsHistory'] }), 'ok');
    await expectGone('items_all');
    configure({ Items: { deletes: 'mark' }, ItemsHistory });
    expectVerdict(await home.sync({ entities: ['Items'] }), 'ok');
    expect(await count('items_history')).toBe(40);
    expect(await count('items_all')).toBe(3);
  });
});

describe('closed periods', () => {
  async function closedJanuary() {
    const rows: Parameters<typeof invoicesTable>[0] = [
      [1, '2026-01-10', '100.00'],
      [2, '2026-01-20', '10.00'],
      [3, '2026-02-05', '7.00'],
    ];
    const scenario = await loaded(
      { Invoices: invoicesTable(rows) },
      { Invoices: { stamp, periods } },
    );
    expectVerdict(await scenario.home.close('2026-01'), 'ok');
    const totals = async (view: string) => {
      const sql = `SELECT _reported_amount, _net_amount, _current_amount FROM ${view}_periods WHERE _closed_at IS NOT NULL ORDER BY _period`;
      return (await scenario.home.query(sql)).map((row) => Object.values(row).map(Number));
    };
    return { ...scenario, totals, Invoices: scenario.server.tables.Invoices };
  }

  it('follow their entity through new views and a new key', async () => {
    const { home, Invoices, configure, totals, expectGone, sweep } = await closedJanuary();
    Invoices.update(1, { Amount: '140.00' });
    Invoices.delete(2);
    configure({ Invoices: { stamp, periods, view: 'bills' } });
    expectVerdict(await home.sync(), 'degraded', 'restated');
    await expectGone('invoices');
    await expectGone('invoices_reported');
    const again = await home.close('2026-01', { force: true });
    expect(again.entities[0].notices.join()).toContain('closed already');
    expect(await home.query('SELECT id, _change FROM bills_adjustments ORDER BY id')).toEqual([
      { id: 1, _change: 'edit' },
      { id: 2, _change: 'delete' },
    ]);
    await home.close('2026-02', { force: true });
    // Its key comes back after a close that did not have it.
    Invoices.insert({ Id: 2, Posted: '2026-02-06', Amount: '1.00', Currency: 'EUR' });
    await sweep();
    const expected = [
      [110, 30, 140],
      [7, 1, 8],
    ];
    expect(await totals('bills')).toEqual(expected);

    configure({ Invoices: { stamp, periods } });
    expect(expectVerdict(await home.sync(), 'failed', 'bad-settings')).toContain('`view: bills`');
    await expectGone('invoices');

    configure({ Billing: { path: 'Invoices', periods, view: 'keyed', key: ['Currency', 'Id'] } });
    expectVerdict(await home.sync(), 'ok');
    expect(await totals('keyed')).toEqual(expected);
    expect(await home.query('SELECT id, _change FROM keyed_adjustments ORDER BY 1, 2')).toEqual([
      { id: 1, _change: 'edit' },
      { id: 2, _change: 'delete' },
      { id: 2, _change: 'insert' },
    ]);
  });

  it('reach into a former copy of a wide table, whose types were others', async () => {
    const table = invoicesTable([[1, '2026-01-10', '100.00']]);
    const spare = Object.fromEntries(range(1, 100).map((at) => [`Spare${at}`, 'Edm.Int32']));
    const columns = { ...spare, ...table.columns };
    const { home, configure } = await loaded(
      { Invoices: { ...table, columns } },
      { Invoices: { periods } },
    );
    await home.close('2026-01');
    const retyped = { Posted: 'timestamp', Amount: 'decimal(20,4)' };
    configure({ Invoices: { periods, view: 'bills', columns: retyped } });
    expectVerdict(await home.sync(), 'ok');
    expect(await home.query('SELECT id, amount, _period FROM bills_reported')).toEqual([
      { id: 1, amount: '100.0000', _period: '2026-01' },
    ]);
  });

  it('are made again from raw alone', async () => {
    const { home, configure, totals } = await closedJanuary();
    configure({ Invoices: { stamp, view: 'bills' } });
    expectVerdict(await home.sync(), 'ok');
    await lose(home, REGISTER_KEY, 'state/entities/invoices.json', 'state/entities/bills.json');

    configure({ Invoices: { stamp, periods, view: 'bills' } });
    expectVerdict(await home.sync(), 'ok');
    expect(await totals('bills')).toEqual([[110, 0, 110]]);
  });

  it('outlast damaged raw, and stay closed where their rows are lost too', async () => {
    const { home, configure, totals, count } = await closedJanuary();
    for (const key of await home.listObjects('raw/invoices/'))
      if (!key.includes('/ledger/')) await home.objects.put(key, Buffer.from('damaged'));
    configure({ Invoices: { stamp, periods, view: 'bills' } });
    expectVerdict(await home.sync(), 'ok');
    expectVerdict(await home.rebuild(), 'ok');
    expect(await totals('bills')).toEqual([[110, 0, 110]]);

    await lose(home, 'state/entities/invoices.json');
    expect(expectVerdict(await home.rebuild(), 'degraded', 'raw-damaged')).toContain(
      '2026-01 (2 rows, Amount 110.00 EUR)',
    );
    expect(await totals('bills')).toEqual([]);
    expect(await count('bills')).toBe(3);
    const again = await home.close('2026-01', { force: true });
    expect(again.entities[0].notices.join()).toContain('closed already');
  });
});

describe('a company that leaves the settings', () => {
  function invoicesOfTwoCompanies(): TableSpec {
    const table = invoicesTable([
      [1, '2026-01-10', '100.00', 'north'],
      [2, '2026-01-20', '10.00', 'south'],
    ]);
    return { ...table, key: ['Currency', 'Id'] };
  }
  const listing = (companies?: string[]) => ({
    Invoices: { stamp, periods, companyColumn: 'Currency', companies },
    Items: { stamp },
  });
  const TOTALS =
    'SELECT _reported_amount AS reported, _current_amount AS now FROM invoices_periods ORDER BY currency';

  it.each([[['north', 'south']], [undefined]])(
    'leaves the views as an adjustment, after a list of %j',
    async (before) => {
      const { home, configure, query, count, expectGone, poll, expectAllExact } = await loaded(
        { Invoices: invoicesOfTwoCompanies(), Items: ordersTable(1) },
        listing(before),
      );
      await home.close('2026-01');
      configure(listing(['north']));
      await expect(query('SELECT * FROM invoices')).rejects.toThrow('is not served');
      expectVerdict(await home.sync({ entities: ['Items'] }), 'ok');
      await expectGone('invoices');

      expectVerdict(await poll(), 'degraded', 'restated');
      expect(await query(TOTALS)).toEqual([
        { reported: '100.00', now: '100.00' },
        { reported: '10.00', now: '0.00' },
      ]);
      expect(await count('_deleted_rows')).toBe(1);
      expectVerdict(await home.rebuild(), 'ok');
      expect(await count('invoices')).toBe(1);

      configure(listing(before));
      await home.sync();
      await expectAllExact();
      expect(await query(TOTALS)).toEqual([
        { reported: '100.00', now: '100.00' },
        { reported: '10.00', now: '10.00' },
      ]);
    },
  );

  it('is not counted twice under a new name in the address', async () => {
    const named = (company: string) => ({
      Orders: { query: { company: '{company}' }, companies: [company] },
    });
    const { home, configure } = await loaded({ Orders: ordersTable(3) }, named('north'));
    configure(named('nord'));
    expectVerdict(await home.sync(), 'ok');
    expectVerdict(await home.rebuild(), 'ok');
    expect(await home.query('SELECT company, count(*) AS n FROM orders GROUP BY 1')).toEqual([
      { company: 'nord', n: '3' },
    ]);
  });
});
