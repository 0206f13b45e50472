import { describe, expect, it } from 'vitest';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../support/fake-clock.js';
import { refusal } from '../support/odata/exchange.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  order,
  ordersTable,
  range,
} from '../support/scenario.js';

const tables = { Orders: ordersTable(40) };

describe('a poll', () => {
  it.each(['v4', 'v2'] as const)(
    'reads only what was stamped since the last one (%s)',
    async (version) => {
      const { server, poll, expectAllExact } = await loadedScenario({ version, tables });
      server.tables.Orders.update(7, { Quantity: 0 });
      server.tables.Orders.insert(order(41));

      const run = await poll();
      expectVerdict(run, 'ok');
      expect(lastRead(run)).toMatchObject({
        kind: 'incremental',
        rowsRead: 2,
        inserted: 1,
        updated: 1,
      });
      await expectAllExact();
    },
  );

  it('runs no SQL when nothing changed, even with rows inside the overlap', async () => {
    const { server, home, clock, poll } = await loadedScenario({ tables });
    clock.advance(HOUR_MS);
    server.tables.Orders.update(7, { Quantity: 0 });
    await home.sync();
    const statements = home.statementCount;

    const withinOverlap = await poll();
    const beyondOverlap = await poll();

    expectVerdict(withinOverlap, 'ok');
    expectVerdict(beyondOverlap, 'ok');
    expect(lastRead(withinOverlap)).toMatchObject({ rowsRead: 1, unchanged: 1, updated: 0 });
    expect(lastRead(beyondOverlap)).toMatchObject({ rowsRead: 0 });
    expect(home.statementCount).toBe(statements);
  });

  it('runs no SQL straight after a first load that held fresh rows', async () => {
    const { server, home, poll } = await openScenario({ tables });
    server.tables.Orders.update(7, { Quantity: 0 });
    await home.sync();
    const statements = home.statementCount;

    expectVerdict(await poll(), 'ok');
    expect(home.statementCount).toBe(statements);
  });

  it('follows a row from A to B and back to A inside the overlap', async () => {
    const { server, home, clock, expectAllExact } = await loadedScenario({ tables });
    const stamp = server.now();
    for (const quantity of [1, 2, 1]) {
      server.tables.Orders.update(7, { Quantity: quantity, Modified: stamp });
      clock.advance(MINUTE_MS);
      expect(lastRead(await home.sync())).toMatchObject({ kind: 'incremental', updated: 1 });
    }
    await expectAllExact();
  });

  it('restores a row that was deleted and came back unchanged inside the overlap', async () => {
    const { server, home, clock, expectAllExact } = await loadedScenario({ tables });
    server.tables.Orders.update(7, { Quantity: 1 });
    await home.sync();
    const [row] = server.tables.Orders.delete(7);
    expect(lastRead(await home.sync({ sweep: true })).deleted).toBe(1);

    server.tables.Orders.insert(row);
    clock.advance(MINUTE_MS);
    expect(lastRead(await home.sync())).toMatchObject({ kind: 'incremental', inserted: 1 });
    await expectAllExact();
  });

  it('late commit: catches a row stamped before one that was already read', async () => {
    const { server, home, clock, poll, expectAllExact } = await loadedScenario({ tables });
    clock.advance(HOUR_MS);
    const late = { ...order(42), Modified: server.now(-2000) };
    server.tables.Orders.insert(order(41));
    await home.sync();
    server.tables.Orders.insert(late);

    expect(lastRead(await poll())).toMatchObject({ kind: 'incremental', inserted: 1 });
    await expectAllExact();
  });

  it.each([
    ['X-Server-Time', { date: 'Fri, 01 Jan 2027 00:00:00 GMT' }],
    ['Date', { 'x-server-time': undefined }],
  ])("goes by the source's clock in %s, three hours behind ours", async (_header, headers) => {
    const { server, home, poll, expectAllExact } = await openScenario({ tables });
    server.skewMs = -3 * HOUR_MS;
    server.use(async (_request, answer) => {
      const reply = await answer();
      return { ...reply, headers: { ...reply.headers, ...headers } };
    });
    await home.sync();
    server.tables.Orders.update(7, { Quantity: 0 });

    expect(lastRead(await poll())).toMatchObject({ kind: 'incremental', updated: 1 });
    await expectAllExact();
  });

  it('early checkpoint: keeps the watermark when page 2 fails', async () => {
    const { server, clock, poll, expectAllExact } = await loadedScenario({
      tables,
      source: { pageSize: 10 },
    });
    clock.advance(MINUTE_MS);
    for (const id of range(1, 25)) server.tables.Orders.update(id, { Quantity: -id });
    let pages = 0;
    const mend = server.on('page', (_request, answer) =>
      ++pages > 1 ? refusal(500, 'Out of order.') : answer(),
    );
    expectVerdict(await poll(), 'failed', 'source-failed');

    mend();
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });

  it('null stamps: copies rows with no stamp or one in year 1, and sweeps up their changes', async () => {
    const rows = range(1, 30).map((id) => ({
      ...order(id),
      Modified: [null, '0001-01-01T00:00:00Z', '2026-01-15T12:00:00Z'][id % 3],
    }));
    const { server, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: { ...ordersTable(0), rows } },
      source: { pageSize: 7 },
    });
    await expectAllExact();

    server.tables.Orders.updateUnstamped(3, { Quantity: 0 });
    server.tables.Orders.insert({ ...order(31), Modified: null });
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });
});

describe('a sweep', () => {
  it('unstamped change: finds what no poll can, and counts it', async () => {
    const { server, poll, sweep, expectAllExact } = await loadedScenario({ tables });
    server.tables.Orders.updateUnstamped(7, { Quantity: 0 });
    expect(lastRead(await poll()).updated).toBe(0);

    const run = await sweep();
    expectVerdict(run, 'ok');
    expect(lastRead(run)).toMatchObject({
      sourceCount: 40,
      rowsRead: 40,
      updated: 1,
      unchanged: 39,
      unstampedChanges: 1,
    });
    await expectAllExact();
  });

  it('is what every poll does for an entity with no stamp, and runs no SQL when nothing changed', async () => {
    const { server, home, poll, expectAllExact } = await loadedScenario({
      tables: { Orders: { ...ordersTable(40), stamp: undefined } },
    });
    const statements = home.statementCount;
    const quiet = await poll();
    expectVerdict(quiet, 'ok');
    expect(lastRead(quiet)).toMatchObject({ kind: 'sweep', rowsRead: 40, unchanged: 40 });
    expect(home.statementCount).toBe(statements);

    const { Orders } = server.tables;
    const [first, second] = [Orders.get(1).Quantity, Orders.get(2).Quantity];
    Orders.update(1, { Quantity: second });
    Orders.update(2, { Quantity: first });
    expect(lastRead(await poll()).updated).toBe(2);
    await expectAllExact();
  });

  it('undoes a polled change that the source took back, though it equals the sweep before', async () => {
    const { server, poll, sweep, expectAllExact } = await loadedScenario({ tables });
    const original = { ...server.tables.Orders.get(7) };
    server.tables.Orders.update(7, { Quantity: 0 });
    await poll();
    server.tables.Orders.updateUnstamped(7, original);

    expect(lastRead(await sweep()).updated).toBe(1);
    await expectAllExact();
  });

  it('comes at the set hour in the set zone, once, across a change to summer time, and after a missed night', async () => {
    const { home, clock } = await loadedScenario({
      tables,
      settings: { sweep: { at: '23:30', timeZone: 'America/New_York' } },
    });
    const expected = {
      '2026-03-03T04:29:00Z': 'incremental',
      '2026-03-03T04:31:00Z': 'sweep',
      '2026-03-03T05:31:00Z': 'incremental',
      '2026-03-08T15:00:00Z': 'sweep',
      '2026-03-09T03:29:00Z': 'incremental',
      '2026-03-09T03:31:00Z': 'sweep',
    };
    const kinds = {};
    for (const instant of Object.keys(expected)) {
      clock.set(instant);
      kinds[instant] = lastRead(await home.sync()).kind;
    }
    expect(kinds).toEqual(expected);
  });

  it("follows when the source's clock goes backwards", async () => {
    const { server, poll, expectAllExact } = await loadedScenario({ tables });
    server.skewMs = -DAY_MS;
    server.tables.Orders.update(7, { Quantity: 0 });

    expect(lastRead(await poll()).kind).toBe('sweep');
    await expectAllExact();
  });

  it('degrades and names the setting when it finds stamps that the polls should have caught', async () => {
    const { server, clock, poll, sweep, expectAllExact } = await loadedScenario({ tables });
    server.tables.Orders.update(6, { Quantity: 0 });
    await poll();
    clock.advance(30 * MINUTE_MS);
    server.tables.Orders.update(7, { Quantity: 0, Modified: server.now(-5 * HOUR_MS) });
    await poll();

    expect(expectVerdict(await sweep(), 'degraded', 'polls-missed-changes')).toMatch(
      /stampTimeZone|overlap/,
    );
    await expectAllExact();

    server.tables.Orders.update(8, { Quantity: 0, Modified: server.now(-5 * HOUR_MS) });
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });

  it('is tried again at the next poll after it failed', async () => {
    const { server, clock, poll, expectAllExact } = await loadedScenario({ tables });
    server.tables.Orders.updateUnstamped(7, { Quantity: 0 });
    const mend = server.on('page', (request, answer) =>
      request.filter ? answer() : refusal(500, 'Too much.'),
    );
    clock.advance(DAY_MS);
    expect((await poll()).verdict).not.toBe('ok');

    mend();
    const run = await poll();
    expectVerdict(run, 'ok');
    expect(lastRead(run).kind).toBe('sweep');
    await expectAllExact();
  });

  it('that keeps failing stops no poll, and leaves no run ok', async () => {
    const { server, clock, poll, expectAllExact } = await loadedScenario({ tables });
    server.on('page', (request, answer) => (request.filter ? answer() : refusal(500, 'Too much.')));
    server.tables.Orders.update(7, { Quantity: 0 });
    clock.advance(DAY_MS);

    for (const _hour of range(1, 4)) expect((await poll()).verdict).not.toBe('ok');
    await expectAllExact();
  });
});
