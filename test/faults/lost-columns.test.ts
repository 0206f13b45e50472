import { describe, expect, it } from 'vitest';
import type { Ports } from '../../core/base/ports.js';
import { examineSource } from '../../core/setup/doctor/examine.js';
import type { DrivenHome } from '../support/driven-home.js';
import { expectExact } from '../support/exact.js';
import type { Home } from '../support/home.js';
import type { Row } from '../support/odata/table.js';
import { problemsIn } from '../support/onboarding.js';
import {
  expectVerdict,
  loadedScenario,
  ordersTable,
  range,
  settingsFor,
} from '../support/scenario.js';
import { deals, loadedDeals } from './deals.js';
import {
  expectSameAfterRebuild,
  expectVerifyToAgree,
  expectVerifyToDisagree,
} from './expectations.js';

const ROWS = 60;
const tables = { Orders: ordersTable(ROWS) };

async function filled(home: Home, view: string, column: string): Promise<number> {
  return (await home.query(`SELECT id FROM ${view} WHERE ${column} IS NOT NULL`)).length;
}

async function columnsOf(home: Home, view: string): Promise<string[]> {
  return Object.keys((await home.query(`SELECT * FROM ${view} LIMIT 1`))[0]);
}

describe('a REST member that is no longer sent', () => {
  async function afterChange(change: (row: Row) => Row) {
    const scenario = await loadedDeals({ rows: deals(ROWS), entity: { pageSize: 100 } });
    scenario.api.rows = scenario.api.rows.map(change);
    return scenario;
  }
  const renamed = ({ amount, ...row }: Row) => ({ ...row, dealAmount: amount });

  it.each<[string, (row: Row) => Row, RegExp]>([
    ['renamed', renamed, /dealAmount/],
    ['moved down', ({ amount, ...row }) => ({ ...row, price: { amount } }), /price/],
  ])('keeps its values, and degrades every run: %s', async (_, change, alsoNamed) => {
    const { api, home, poll, sweep, expectCopy } = await afterChange(change);
    const message = expectVerdict(await sweep(), 'degraded', 'column-lost');
    expect(message).toMatch(/\bamount\b/);
    expect(message).toMatch(alsoNamed);
    await expectCopy(deals(ROWS));

    api.update(3, { name: 'Edited' });
    expectVerdict(await poll(), 'degraded', 'column-lost');
    await expectCopy(deals(ROWS, (id) => (id === 3 ? { name: 'Edited' } : {})));
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });

  it('keeps its values where a poll is the first to see it', async () => {
    const { api, home, poll } = await afterChange(renamed);
    api.update(3, { name: 'Edited' });
    expectVerdict(await poll(), 'degraded', 'column-lost');
    expect(await filled(home, 'deals', 'amount')).toBe(ROWS);
  });

  it('keeps its values where the poll brings only some rows, and some never had one', async () => {
    const { api, home, poll } = await loadedDeals({
      rows: deals(ROWS, (id) => (id > 57 ? { amount: undefined } : {})),
      entity: { pageSize: 100 },
    });
    api.rows = api.rows.map(renamed);
    for (const id of range(1, 40)) api.update(id, { name: 'Edited' });
    expectVerdict(await poll(), 'degraded', 'column-lost');
    expect(await filled(home, 'deals', 'amount')).toBe(57);
  });

  it('keeps its values where it comes as empty text', async () => {
    const { sweep, expectCopy } = await afterChange((row) => ({ ...row, name: '' }));
    expectVerdict(await sweep(), 'degraded', 'column-lost');
    await expectCopy(deals(ROWS));
  });

  it('keeps its values in each company', async () => {
    const { api, home, poll } = await loadedDeals({
      source: { headers: { 'X-Company': '{company}' }, companies: ['north', 'south'] },
    });
    api.rows = api.rows.map(renamed);
    for (const { id } of api.rows) api.update(id, { name: 'Edited' });
    expectVerdict(await poll(), 'degraded', 'column-lost', 'column-lost');
    expect(await filled(home, 'deals', 'amount')).toBe(2 * api.rows.length);
  });

  it('is not exact to verify, and is settled by naming the new member', async () => {
    const { home, sweep, reconfigure } = await afterChange(renamed);
    await sweep();
    expect(await expectVerifyToDisagree(home)).toMatch(/amount/i);

    const columns = { id: 'int', name: 'string', dealAmount: 'int', updated: 'timestamp' };
    reconfigure({ entity: { columns } });
    expectVerdict(await sweep(), 'ok');
    expect(await filled(home, 'deals', 'deal_amount')).toBe(ROWS);
    expect(await columnsOf(home, 'deals')).not.toContain('amount');
    await expectVerifyToAgree(home);
  });

  it('is not suspected where the only note is cleared as another member comes', async () => {
    const { api, home, sweep } = await loadedDeals({
      rows: deals(9, (id) => (id === 1 ? { note: 'Call back' } : {})),
      columns: { note: 'string' },
    });
    api.update(1, { note: undefined, owner: 'Sales' });
    expectVerdict(await sweep(), 'ok');
    expect(await filled(home, 'deals', 'note')).toBe(0);
  });

  it('is not suspected where the API leaves out a member that one row cleared', async () => {
    const { api, home, poll, sweep } = await loadedDeals({
      rows: deals(ROWS, (id) => (id <= 2 ? { note: 'Call back' } : {})),
      columns: { note: 'string' },
    });
    api.update(1, { note: undefined });
    expectVerdict(await poll(), 'ok');
    expectVerdict(await sweep(), 'ok');
    expect(await filled(home, 'deals', 'note')).toBe(1);
  });
});

describe('an OData property that is renamed, then edited', () => {
  async function afterRename() {
    const scenario = await loadedScenario({ tables });
    const { Orders } = scenario.server.tables;
    const { Quantity, ...others } = Orders.columns;
    Orders.columns = { ...others, Pieces: Quantity };
    Orders.rows = Orders.rows.map(({ Quantity: Pieces, ...row }) => ({ ...row, Pieces }));
    Orders.update(3, { Pieces: 550 });
    return scenario;
  }

  it('degrades every run and verify, until approval takes the stale column away', async () => {
    const { server, home, poll, sweep, expectAllExact } = await afterRename();
    const message = expectVerdict(await sweep(), 'degraded', 'column-lost');
    expect(message).toMatch(/Quantity/i);
    expect(message).toMatch(/Pieces/i);
    expect(await filled(home, 'orders', 'quantity')).toBe(ROWS);
    expectVerdict(await poll(), 'degraded', 'column-lost');
    expect(await expectVerifyToDisagree(home)).toMatch(/quantity/i);
    await expectSameAfterRebuild({ home, source: server }, 'orders');

    await home.approve('Orders');
    expectVerdict(await poll(), 'ok');
    expect(await columnsOf(home, 'orders')).not.toContain('quantity');
    await expectAllExact();
    await expectVerifyToAgree(home);
    await expectSameAfterRebuild({ home, source: server }, 'orders');
  });

  it('is settled by `exclude` too', async () => {
    const { server, home, sweep, expectAllExact } = await afterRename();
    await sweep();
    home.configure(settingsFor(server, { entity: { exclude: ['Quantity'] } }));
    expectVerdict(await sweep(), 'ok');
    expect(await columnsOf(home, 'orders')).not.toContain('quantity');
    await expectAllExact();
    const { source, entities } = home.settings;
    const examine = (ports: Ports) => examineSource(source, entities, ports);
    expect(problemsIn(await (home as DrivenHome).site.withPorts(examine))).toEqual([]);
  });
});

describe('a property that rows lose at once', () => {
  async function afterLoss(lose: (row: Row) => Row) {
    const scenario = await loadedScenario({ tables });
    const stop = scenario.server.use(async (_, answer) => {
      const reply = await answer();
      return { ...reply, rows: reply.rows?.map(lose), row: reply.row && lose(reply.row) };
    });
    return { ...scenario, stop };
  }
  const blanked = (row: Row) => ({ ...row, Amount: null });

  it.each<[string, (row: Row) => Row]>([
    ['null in every row', blanked],
    ['null in all rows but one', (row) => (row.Id === 1 ? row : blanked(row))],
    ['left out of every row', ({ Amount: _, ...row }) => row],
  ])('is held while other edits arrive, until it comes back: %s', async (_, lose) => {
    const { server, home, sweep, stop, expectAllExact } = await afterLoss(lose);
    server.tables.Orders.update(3, { Quantity: 0 });
    expect(expectVerdict(await sweep(), 'degraded', 'column-lost')).toMatch(/amount/i);
    await expectAllExact();
    await expectSameAfterRebuild({ home, source: server }, 'orders');
    stop();
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });

  it('is held where a bulk edit stamps every row, and blanked once approved', async () => {
    const { server, home, poll } = await loadedScenario({ tables });
    const { Orders } = server.tables;
    for (const { Id } of Orders.rows) Orders.update(Id, { Amount: null });
    expect(expectVerdict(await poll(), 'degraded', 'column-lost')).toContain('approve');
    expect(await filled(home, 'orders', 'amount')).toBe(ROWS);

    await home.approve('Orders');
    expectVerdict(await poll(), 'ok');
    await expectExact(home, server, 'Orders');
    await expectSameAfterRebuild({ home, source: server }, 'orders');
  });

  it('is not suspected where the only note is cleared, or a third of the amounts', async () => {
    const rows = tables.Orders.rows?.map((row) => ({
      ...row,
      Customer: row.Id === 1 ? 'Ann' : null,
    }));
    const { server, poll, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: { ...tables.Orders, rows } },
    });
    const { Orders } = server.tables;
    Orders.update(1, { Customer: null });
    for (const { Id } of Orders.rows.slice(0, ROWS / 3)) Orders.update(Id, { Amount: null });
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
    expectVerdict(await sweep(), 'ok');
  });
});
