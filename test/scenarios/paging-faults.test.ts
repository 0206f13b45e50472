import { describe, expect, it } from 'vitest';
import { comparisons } from '../../eval/odata/filter.js';
import { type Hook, refusal } from '../support/odata/exchange.js';
import { SQL_SERVER } from '../support/odata/ordinal.js';
import { ODataServer } from '../support/odata-server.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  order,
  ordersTable,
  range,
} from '../support/scenario.js';

const LINES = {
  columns: { Order: 'Edm.Int32', Line: 'Edm.String', Quantity: 'Edm.Int32' },
  key: ['Order', 'Line'],
  rows: range(1, 6).flatMap((id) =>
    range(1, 7).map((line) => ({ Order: id, Line: `L${line}`, Quantity: id * line })),
  ),
};

const continuesByKey = ({ filter }: Parameters<Hook>[0]) =>
  comparisons(filter).some(({ operator, column }) => operator === 'gt' && column === 'Id');

describe('paging', () => {
  it('ends a poll and a sweep of a source that gains a row with each request', async () => {
    const { server, clock, poll, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(30) },
    });
    const { Orders } = server.tables;
    const stopInserting = server.on('page', (_request, answer) => {
      clock.advance(1000);
      const reply = answer();
      if (Orders.rows.length < 200) Orders.insert(order(Orders.rows.length + 1));
      return reply;
    });
    // Pages that are as short, but of rows from before the read, must not end it.
    server.on('page', async (_request, answer) => {
      const reply = await answer();
      return { ...reply, rows: reply.rows?.slice(0, 3) };
    });
    for (const id of range(1, 30)) Orders.update(id, { Quantity: 0 });
    expect(lastRead(await poll())).toMatchObject({ updated: 30 });
    expectVerdict(await sweep(), 'ok');
    expect(Orders.rows.length).toBeLessThan(100);

    stopInserting();
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });

  it('offset drift: deletes no live row, and is exact after the next sweep', async () => {
    const { server, home, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(60) },
      source: { paging: 'offset', pageSize: 20 },
    });
    const stop = server.on('page', async (_request, answer) => {
      const reply = await answer();
      stop();
      server.tables.Orders.delete(5);
      server.tables.Orders.insert(order(61));
      return reply;
    });

    const drifted = await sweep();
    expect(lastRead(drifted)).toMatchObject({ deleted: 0, nearMisses: 1 });
    expect(await home.query('SELECT id FROM orders WHERE id = 21')).toEqual([{ id: 21 }]);

    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });

  it.each(['key', 'link', 'offset'])(
    'unstable order: orders by the whole key when paging by %s',
    async (paging) => {
      const { server, home, expectAllExact } = await openScenario({
        tables: { Lines: LINES },
        maxPageSize: 5,
        source: { paging, pageSize: 5 },
      });
      server.on('page', ({ rows }, answer) => {
        const turn = (server.requests.length * 11) % rows.length;
        return answer({ rows: [...rows.slice(turn), ...rows.slice(0, turn)].reverse() });
      });

      expectVerdict(await home.sync(), 'ok');
      await expectAllExact();
    },
  );

  it.each(['v4', 'v2'] as const)(
    'foreign collation: never orders keys itself (%s)',
    async (version) => {
      const hex = (value: number, digits: number) => value.toString(16).padStart(digits, '0');
      const guid = (id: number) => `${hex(id, 8)}-0000-4000-8000-${hex((id * 37) % 41, 12)}`;
      const { server, expectAllExact } = await loadedScenario({
        version,
        collation: SQL_SERVER,
        source: { pageSize: 7 },
        tables: {
          Accounts: {
            columns: { Id: 'Edm.Guid', Rank: 'Edm.Int32' },
            key: ['Id'],
            rows: range(1, 40).map((id) => ({ Id: guid(id), Rank: id })),
          },
        },
      });

      await expectAllExact();
      expect(server.requestsOf('page').filter(continuesByKey).length).toBeGreaterThanOrEqual(5);
    },
  );

  it.each(['auto', 'link'])(
    'no link with $top: reads all 5 rows, with no count to go by (%s)',
    async (paging) => {
      const { server, home, expectAllExact } = await openScenario({
        tables: { Orders: ordersTable(5) },
        source: { paging, pageSize: 2, count: 'none' },
      });
      server.on('page', async (_request, answer) => ({ ...(await answer()), next: undefined }));

      expectVerdict(await home.sync(), 'ok');
      await expectAllExact();
    },
  );

  it('v2 link: follows d.__next where nothing else pages', async () => {
    const { server, home, expectAllExact } = await openScenario({
      version: 'v2',
      maxPageSize: 4,
      tables: { Orders: ordersTable(18) },
    });
    server.on('page', (request, answer) =>
      request.filter || request.options.$skip ? refusal(400, 'Follow the links.') : answer(),
    );

    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();
  });

  it('reads on by another way when the source ignores the key filter', async () => {
    const { server, home, expectAllExact } = await openScenario({
      tables: { Orders: ordersTable(25) },
      source: { pageSize: 10 },
    });
    server.on('page', (_request, answer) => answer({ filter: undefined }));

    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();
  });

  it('takes a last row that an insert pushes into the next page for no loop', async () => {
    const { server, home, sweep, expectAllExact } = await openScenario({
      tables: { Orders: ordersTable(11) },
      source: { paging: 'offset', pageSize: 10, count: 'none' },
    });
    const stop = server.on('page', async ({ options }, answer) => {
      const reply = await answer();
      if (options.$skip !== '10') return reply;
      stop();
      server.tables.Orders.insert(order(0));
      return reply;
    });

    expectVerdict(await home.sync(), 'ok');
    const skips = server.requestsOf('page').map(({ options }) => options.$skip);
    expect(skips.slice(0, 4)).toEqual([undefined, '10', '11', '12']);
    await sweep();
    await expectAllExact();
  });

  it('reads on when the source cuts every page short without a link', async () => {
    const { server, home, expectAllExact } = await openScenario({
      tables: { Orders: ordersTable(25) },
      maxPageSize: 10,
    });
    server.on('page', async (_request, answer) => ({ ...(await answer()), next: undefined }));

    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();
  });

  it('result ceiling: continues past the last link', async () => {
    const { server, home, expectAllExact } = await openScenario({
      tables: { Orders: ordersTable(70) },
      maxPageSize: 10,
    });
    server.on('page', async ({ options }, answer) => {
      const reply = await answer();
      return Number(options.$skiptoken) >= 20 ? { ...reply, next: undefined } : reply;
    });

    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();
  });

  it('result ceiling: is a short sweep that deletes nothing when there is no way past', async () => {
    const { server, home, sweep } = await loadedScenario({
      tables: { Orders: ordersTable(70) },
      maxPageSize: 20,
      entity: { maxDeletePercent: 100 },
    });
    server.tables.Orders.updateUnstamped(3, { Quantity: -1 });
    server.tables.Orders.delete(4);
    server.hide('page', ({ Id }) => Id > 40);

    const run = await sweep();
    expectVerdict(run, 'degraded', 'short-sweep');
    expect(lastRead(run)).toMatchObject({ sourceCount: 69, updated: 1, deleted: 0 });
    expect(await home.query('SELECT count(*) AS n, min(quantity) AS least FROM orders')).toEqual([
      { n: '70', least: -1 },
    ]);
  });

  it('wrong link: reads on at the configured origin, and sends the other nothing', async () => {
    const elsewhere = await ODataServer.start({ tables: { Orders: ordersTable(1) } });
    const { server, home, expectAllExact } = await openScenario({
      auth: 'basic',
      tables: { Orders: ordersTable(25) },
      maxPageSize: 10,
      source: { paging: 'link' },
    });
    server.on('page', async (_request, answer) => {
      const reply = await answer();
      return { ...reply, next: reply.next?.replace(server.origin, elsewhere.origin) };
    });

    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();
    expect(server.requests.filter(({ options }) => options.$skiptoken)).toHaveLength(2);
    expect(elsewhere.requests).toEqual([]);
  });

  it.each([
    ['the socket closes', async (answer) => ({ ...(await answer()), cutAt: 0.5 })],
    ['the body ends cleanly', async () => ({ body: '{"value":[{"Id":1,"Quantity":999}' })],
    ['there is no body', async () => ({ body: '' })],
  ])('partial body: asks again when %s', async (_name, spoil) => {
    const { server, home, expectAllExact } = await openScenario({
      tables: { Orders: ordersTable(30) },
      source: { pageSize: 20, count: 'none' },
    });
    let pages = 0;
    server.on('page', (_request, answer) => (++pages % 2 === 1 ? spoil(answer) : answer()));

    const run = await home.sync();
    expectVerdict(run, 'ok');
    expect(lastRead(run)).toMatchObject({ rowsRead: 30, inserted: 30 });
    await expectAllExact();
  });
});

describe('an entity type without a key', () => {
  const tables = { Orders: { ...ordersTable(6), key: [] } };

  it('asks for `key`, and is copied once it has one', async () => {
    const { home, server, expectAllExact } = await openScenario({ tables });
    expect(expectVerdict(await home.sync(), 'failed', 'bad-settings')).toMatch(/\bkey\b/);

    home.configure({ name: 'erp', source: server.source(), entities: { Orders: { key: 'Id' } } });
    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();
  });

  it('reports a declared key that repeats with different content, run after run', async () => {
    const { home, server, poll } = await openScenario({ tables, entity: { key: 'Id' } });
    server.tables.Orders.insert({ ...order(4), Quantity: 1000 });

    expect(expectVerdict(await home.sync(), 'degraded', 'duplicate-keys')).toMatch(/\bkey\b/);
    expect((await poll()).verdict).toBe('degraded');
    expect(await home.query('SELECT count(*) AS n FROM orders')).toEqual([{ n: '6' }]);
  });
});
