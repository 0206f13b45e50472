import { describe, expect, it } from 'vitest';
import { expectExact } from '../support/exact.js';
import { HOUR_MS, MINUTE_MS } from '../support/fake-clock.js';
import { parseFilter } from '../support/odata/filter.js';
import type { Table } from '../support/odata/table.js';
import type { ODataServer } from '../support/odata-server.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  order,
  ordersTable,
  range,
} from '../support/scenario.js';
import { deal, deals, loadedDeals, openDeals } from './deals.js';
import { expectAlarm, expectNoQuery, expectSameAfterRebuild } from './expectations.js';

const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;
const tables = { Orders: ordersTable(30) };

function shiftFilters(server: ODataServer, shiftMs: number): void {
  server.use(({ options: { $filter }, table }, answer) => {
    if (!$filter) return answer();
    const moved = $filter.replace(TIME, (time) =>
      new Date(Date.parse(time) + shiftMs).toISOString(),
    );
    return answer({ filter: parseFilter(moved, table as Table, server.version) });
  });
}

describe('a source whose stamps and filter disagree with its clock', () => {
  it.each([
    { what: 'moves a filter by +2 h', shiftMs: 2 * HOUR_MS, lagMs: 0 },
    { what: 'moves a filter by -5 h', shiftMs: -5 * HOUR_MS, lagMs: 0 },
    { what: 'stamps rows 5 h behind', shiftMs: 0, lagMs: 5 * HOUR_MS },
    { what: 'does both', shiftMs: 2 * HOUR_MS, lagMs: 5 * HOUR_MS },
    { what: 'is honest', shiftMs: 0, lagMs: 0 },
  ])('has each edit found by the next poll, and then costs no query: it $what', async (source) => {
    const { server, home, clock, poll, expectAllExact } = await openScenario({ tables });
    shiftFilters(server, source.shiftMs);
    expectVerdict(await home.sync(), 'ok');
    for (const id of [3, 4]) {
      clock.advance(MINUTE_MS);
      server.tables.Orders.update(id, { Quantity: 0, Modified: server.now(-source.lagMs) });
      const run = await poll();
      expectVerdict(run, 'ok');
      await expectAllExact();
      expect(lastRead(run).kind).toBe('incremental');
    }
    // A filter that is moved back serves an edit again for that long.
    clock.advance(Math.max(0, -source.shiftMs));
    expectVerdict(await poll(), 'ok');
    await expectNoQuery(home, poll);
  });

  it('has each edit found through REST too', async () => {
    const { api, home, clock, poll, expectCopy } = await openDeals();
    api.sinceShiftMs = 2 * HOUR_MS;
    expectVerdict(await home.sync(), 'ok');
    for (const id of [3, 4]) {
      clock.advance(MINUTE_MS);
      api.update(id, { amount: 0 });
      expectVerdict(await poll(), 'ok');
      await expectCopy();
    }
  });

  it('has no poll `ok` without the edit, once a sweep has shown that the shift began', async () => {
    const { server, home, clock, poll, sweep } = await loadedScenario({ tables });
    const edit = (id: number) => {
      clock.advance(MINUTE_MS);
      server.tables.Orders.update(id, { Quantity: 0 });
    };
    edit(3);
    await poll();
    shiftFilters(server, 6 * HOUR_MS);
    edit(4);
    await poll();
    await sweep();
    edit(5);
    const { verdict } = await poll();
    const [{ quantity }] = await home.query('SELECT quantity FROM orders WHERE id = 5');
    expect({ verdict, quantity }).not.toEqual({ verdict: 'ok', quantity: 15 });
  });
});

it('degrades the second sweep in a row whose stamp filter does not bring a known row', async () => {
  const { api, home, sweep } = await openDeals();
  api.on('list', ({ query }, answer) => answer(query.since ? { rows: [] } : {}));
  expectVerdict(await home.sync(), 'ok');
  expect(expectVerdict(await sweep(), 'degraded', 'polls-missed-changes')).toContain('rest.since');
});

it('polls again where a row came twice, since another was pushed out of sight', async () => {
  const { api, clock, poll, expectCopy } = await loadedDeals();
  clock.advance(MINUTE_MS);
  for (const id of range(1, 15)) api.update(id, { amount: 0 });
  const stop = api.on('list', ({ start, rows }, answer) => {
    if (start !== 10) return answer();
    stop();
    return answer({ rows: rows.with(10, rows[9]) });
  });
  expectVerdict(await poll(), 'ok');
  await expectCopy();
});

describe('a new row that has no stamp until its first edit', () => {
  it.each(['v2', 'v4'] as const)(
    'is polled by `insertStamp`, with no count: %s',
    async (version) => {
      const { columns, rows = [] } = tables.Orders;
      const Orders = {
        ...tables.Orders,
        columns: { ...columns, Created: 'Edm.DateTimeOffset' },
        rows: rows.map((row) => ({ ...row, Created: row.Modified })),
      };
      const { server, poll, expectAllExact } = await loadedScenario({
        version,
        tables: { Orders },
        entity: { insertStamp: 'Created', count: 'none' },
      });
      server.tables.Orders.insert({ ...order(31), Created: server.now(), Modified: null });
      server.tables.Orders.update(3, { Quantity: 0 });
      const run = await poll();
      expectVerdict(run, 'ok');
      expect(lastRead(run)).toMatchObject({ kind: 'incremental', inserted: 1, updated: 1 });
      await expectAllExact();
    },
  );

  it('is found because the count grew, beside a stamped insert', async () => {
    const { server, home, poll, expectAllExact } = await loadedScenario({ tables });
    server.tables.Orders.insert({ ...order(31), Modified: null }, order(32));
    await poll();
    await expectAllExact();
    await poll();
    await expectNoQuery(home, poll);
  });

  it('is found by a sweep at each run, where nothing else would tell of it', async () => {
    const rows = [...deals(24), deal(25, { updated: null })];
    const { api, poll, expectCopy } = await loadedDeals({ rows });
    api.rows.push(deal(26, { updated: null }));
    expectVerdict(await poll(), 'ok');
    await expectCopy();
  });

  it('is found because a REST count grew', async () => {
    const { api, poll, expectCopy } = await loadedDeals({ isCounted: true });
    api.rows.push(deal(26, { updated: null }));
    expectVerdict(await poll(), 'ok');
    await expectCopy();
  });

  it('is found where the count stops coming, and the run says so', async () => {
    const { api, poll, expectCopy } = await loadedDeals({ isCounted: true });
    api.rows.push(deal(26, { updated: null }));
    api.dialect.isCounted = false;
    expectVerdict(await poll(), 'degraded', 'counts-differ');
    await expectCopy();
  });

  it('is not suspected where stamped inserts explain the count', async () => {
    const { server, poll } = await loadedScenario({ tables });
    server.tables.Orders.insert(order(31), order(32));
    const run = await poll();
    expectVerdict(run, 'ok');
    expect(run.entities[0].reads).toMatchObject([{ kind: 'incremental', inserted: 2 }]);
  });
});

describe('a key that only numbers the reply', () => {
  it('does not let an OData poll write one row over another', async () => {
    const { server, home, poll } = await openScenario({ tables: { Orders: ordersTable(5) } });
    server.use(({ rows, options }, answer) => {
      const sinceMs = Date.parse(options.$filter?.match(TIME)?.[0] ?? '1970');
      const matching = rows.filter(({ Modified }) => Date.parse(Modified) >= sinceMs);
      return answer({ rows: matching.map((row, at) => ({ ...row, Id: at + 1 })) });
    });
    expectVerdict(await home.sync(), 'ok');
    server.tables.Orders.update(4, { Quantity: 0 });
    expect(expectVerdict(await poll(), 'failed', 'duplicate-keys')).toMatch(/\bkey\b/);
    expect(await home.query('SELECT customer FROM orders ORDER BY id')).toEqual(
      range(1, 5).map((id) => ({ customer: `Customer ${id}` })),
    );
  });

  it.each([
    { edited: [4, 5], isNewestFirst: false },
    { edited: [1, 4], isNewestFirst: false },
    { edited: [4], isNewestFirst: true },
  ])('does not let a REST poll do so: %j', async ({ edited, isNewestFirst }) => {
    const { api, home, poll } = await openDeals({ rows: deals(5) });
    api.on('list', ({ rows }, answer) => {
      const sorted = rows.toSorted((a, b) => +isNewestFirst * b.updated.localeCompare(a.updated));
      return answer({ rows: sorted.map((row, at) => ({ ...row, id: at + 1 })) });
    });
    expectVerdict(await home.sync(), 'ok');
    for (const id of edited) api.update(id, { amount: 0 });
    expect(expectAlarm(await poll())).toMatch(/\bkey\b/);
    expect(await home.query('SELECT name FROM deals ORDER BY id')).toEqual(
      api.rows.map(({ name }) => ({ name })),
    );
  });

  it('is not suspected where the rows 1 and 2 really changed', async () => {
    const { server, poll, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(5) },
    });
    for (const id of [1, 2]) server.tables.Orders.update(id, { ...order(id + 50), Id: id });
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });
});

describe('a stamped edit that takes a row out of `filter`', () => {
  const filtered = { tables, entity: { filter: 'Quantity lt 1000' } };

  it.each([
    { version: 'v2', Quantity: 5000 },
    { version: 'v4', Quantity: null },
  ] as const)('has it leave at the next poll: %j', async ({ version, Quantity }) => {
    const { server, home, poll } = await loadedScenario({ ...filtered, version });
    const { Orders } = server.tables;
    Orders.update(7, { Quantity });
    const run = await poll();
    expectVerdict(run, 'ok');
    await expectExact(home, server, 'Orders', { rows: Orders.rows.filter(({ Id }) => Id !== 7) });
    expect(run.entities[0].reads.map(({ kind }) => kind)).not.toContain('sweep');
    await expectSameAfterRebuild({ home, source: server }, 'orders');
  });

  it('has it leave a REST copy', async () => {
    const { api, poll, expectCopy } = await loadedDeals({
      rows: deals(30, () => ({ stage: 'open' })),
      rest: { lookup: { type: 'batch', parameter: 'ids' } },
      columns: { stage: 'string' },
      entity: { filter: 'stage=open' },
    });
    api.update(7, { stage: 'won' });
    expectVerdict(await poll(), 'ok');
    await expectCopy(api.rows.filter(({ id }) => id !== 7));
  });

  it('does not hide a new row with no stamp from the count', async () => {
    const { api, poll, expectCopy } = await loadedDeals({
      rows: deals(30, () => ({ stage: 'open' })),
      isCounted: true,
      rest: { lookup: { type: 'batch', parameter: 'ids' } },
      columns: { stage: 'string' },
      entity: { filter: 'stage=open' },
    });
    api.update(7, { stage: 'won' });
    api.rows.push(deal(31, { stage: 'open', updated: null }));
    expectVerdict(await poll(), 'ok');
    await expectCopy(api.rows.filter(({ id }) => id !== 7));
  });

  it('is held by the cap', async () => {
    const { server, home, poll } = await loadedScenario(filtered);
    for (const id of range(1, 12)) server.tables.Orders.update(id, { Quantity: 5000 });
    expectVerdict(await poll(), 'refused', 'deletes-refused');
    expect(await home.query('SELECT id FROM orders')).toHaveLength(30);
  });

  it('is not seen in rows that were never inside, and a quiet poll costs no query', async () => {
    const { server, home, poll } = await loadedScenario(filtered);
    await expectNoQuery(home, poll);
    server.tables.Orders.insert(...range(31, 42).map((id) => ({ ...order(id), Quantity: 5000 })));
    expectVerdict(await poll(), 'ok');
    expect(await home.query('SELECT id FROM orders')).toHaveLength(30);
    await poll();
    await expectNoQuery(home, poll);
  });
});
