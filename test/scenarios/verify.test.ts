import { describe, expect, it } from 'vitest';
import { Pause } from '../../core/base/errors.js';
import { lastVerification } from '../../core/storage/verify/result.js';
import { HOUR_MS, MINUTE_MS } from '../support/fake-clock.js';
import { intercept } from '../support/intercept.js';
import { refusal } from '../support/odata/exchange.js';
import {
  expectVerdict,
  loadedScenario,
  order,
  ordersTable,
  range,
  readLinesAt,
  type ScenarioOptions,
} from '../support/scenario.js';
import { found, tamper, verifyOne } from '../support/verify.js';

async function loadedOrders(count: number, more: Omit<ScenarioOptions, 'tables'> = {}) {
  const tables = { Orders: ordersTable(count) };
  const scenario = await loadedScenario({ tables, source: { pageSize: 20 }, ...more });
  scenario.clock.advance(MINUTE_MS);
  return { ...scenario, Orders: scenario.server.tables.Orders };
}

it('finds a cell changed in the table, an unstamped edit, a missing and an extra row', async () => {
  const { home, Orders, poll } = await loadedOrders(50, { auth: 'oauth' });
  const exact = await verifyOne(home);
  expect(exact).toMatchObject({ verdict: 'exact', sourceRows: 50, copyRows: 50, wrongRows: 0 });
  expect(exact.identity).toMatch(/^oauth2-client-credentials, client .{0,4}\.\.\./);
  expect(exact.scopes).toMatchObject([{ url: expect.stringMatching(/\/odata\/Orders$/) }]);

  // Just merged, so the next poll asks for both again, and drops them as known.
  Orders.update(7, {});
  Orders.update(9, {});
  expectVerdict(await poll(), 'ok');
  await tamper(
    home,
    'orders',
    'UPDATE $table SET amount = 7.2501 WHERE id = 7',
    'DELETE FROM $table WHERE id = 9',
    `INSERT INTO $table ("_key", id) VALUES ('["99"]', 99)`,
  );
  Orders.updateUnstamped(12, { Customer: null, Quantity: 0 });
  const before = [await home.snapshot('orders'), await home.listObjects('raw/')];
  const state = await home.state.read('state/entities/orders.json');

  const result = await verifyOne(home);
  expect(result).toMatchObject({ verdict: 'different', wrongRows: 4, wrongCells: 13, pending: 0 });
  expect(result.differences).toEqual([
    { kind: 'missing', key: { id: '9' } },
    { kind: 'extra', key: { id: '99' } },
    {
      kind: 'different',
      key: { id: '7' },
      cells: [{ column: 'amount', source: '7.25', copy: '7.2501' }],
    },
    {
      kind: 'different',
      key: { id: '12' },
      cells: [
        { column: 'customer', source: null, copy: 'Customer 5' },
        { column: 'quantity', source: '0', copy: '36' },
      ],
    },
  ]);
  const listed = await readLinesAt(home, result.differencesAt ?? undefined);
  expect(new Set(listed)).toEqual(new Set(result.differences));
  expect(await lastVerification(home.objects, 'orders')).toEqual(result);
  expect([await home.snapshot('orders'), await home.listObjects('raw/')]).toEqual(before);
  expect(await home.state.read('state/entities/orders.json')).toEqual(state);
  if (home.dialect === 'duckdb') expect(await home.listObjects('staged/')).toEqual([]);
});

it('judges what the view returns, not the table behind it', async () => {
  const { home } = await loadedOrders(10);
  const columns = 'id, customer, quantity, round(amount) AS amount, modified, "_loaded_at"';
  await tamper(
    home,
    'orders',
    `CREATE OR REPLACE VIEW $view AS SELECT ${columns} FROM $table WHERE id = 1
     UNION ALL SELECT ${columns.replace('round(amount) AS ', '')} FROM $table WHERE id > 1
     UNION ALL SELECT ${columns.replace('round(amount) AS ', '')} FROM $table WHERE id = 4`,
  );
  expect(found(await verifyOne(home))).toEqual(['different 1: amount', 'duplicated 4']);
});

describe('while the source takes writes', () => {
  it('raises no alarm for stamped ones, whenever they and the syncs come', async () => {
    const { server, home, clock, Orders } = await loadedOrders(100);
    let nextId = 101;
    const write = () => {
      clock.advance(1001);
      Orders.update(1, { Quantity: nextId });
      Orders.update(1 + ((nextId * 37) % 100), { Quantity: -nextId });
      Orders.insert(order(nextId++));
    };
    server.on(['page', 'count', 'lookup'], async (_, answer) => {
      const reply = structuredClone(await answer());
      write();
      return reply;
    });
    const quiet = await verifyOne(home);
    expect(quiet).toMatchObject({ verdict: 'exact', undecided: 0 });
    expect(quiet.pending).toBeGreaterThan(5);

    // The copy overtakes the read, so only the second look can clear it.
    const between = async (next: string) => next === 'engine' && (await home.sync());
    server.requests.length = 0;
    const overtaken = await verifyOne(home, {}, { between });
    expect(found(overtaken)).toEqual([]);
    expect(overtaken.verdict).toBe('exact');
    expect(server.requestsOf('lookup')).not.toEqual([]);
  });

  it('holds a new stamp against the copy once no poll will ask for it', async () => {
    const { server, home, Orders } = await loadedOrders(10);
    Orders.update(1, { Quantity: 0 });
    Orders.update(2, { Quantity: 0, Modified: server.now(-3 * 24 * HOUR_MS) });
    Orders.insert({ ...order(11), Modified: server.now(-3 * 24 * HOUR_MS) });
    const result = await verifyOne(home);
    expect(found(result)).toEqual(['missing 11', 'different 2: quantity,modified']);
    expect(result.pending).toBe(1);
  });

  it('allows for a second write on the same day, where stamps hold only days', async () => {
    const table = ordersTable(3);
    table.columns.Modified = 'Edm.Date';
    for (const row of table.rows ?? []) row.Modified = row.Id === 3 ? '2026-01-15' : '2026-03-02';
    const { server, home } = await loadedScenario({ tables: { Orders: table } });
    server.tables.Orders.update(1, { Quantity: 0 });
    server.tables.Orders.updateUnstamped(3, { Quantity: 0 });
    await tamper(home, 'orders', 'UPDATE $table SET quantity = 0 WHERE id = 2');
    const result = await verifyOne(home);
    expect(found(result)).toEqual(['different 2: quantity', 'different 3: quantity']);
    expect(result.pending).toBe(1);
  });
});

describe('a source that is not straight', () => {
  it('is asked again for the rows its pages skip, and leaves the verdict open', async () => {
    const { server, home } = await loadedOrders(60);
    const stop = server.hide('page', ({ Id }) => Id > 30);
    const short = await verifyOne(home);
    expect(short).toMatchObject({ verdict: 'inconclusive', extra: 0, undecided: 0 });
    expect(short.problems).toMatchObject([{ message: expect.stringMatching(/counted 60.*30/) }]);

    server.hide('lookup', () => true);
    expect(await verifyOne(home)).toMatchObject({ extra: 0, undecided: 30 });

    stop();
    server.on('page', () => refusal(403, 'No.'));
    const failed = await verifyOne(home);
    expect(failed).toMatchObject({ verdict: 'failed', problems: [{ code: 'source-failed' }] });
    expect((await lastVerification(home.objects, 'orders'))?.verdict).toBe('inconclusive');
  });

  it('has no live row called extra when its count agrees with short pages', async () => {
    const { server, home, Orders } = await loadedOrders(1500, { source: {} });
    for (const row of Orders.rows) row.Quantity = 0;
    for (const kind of ['page', 'count'] as const) server.hide(kind, ({ Id }) => Id % 15 === 0);
    expect(await verifyOne(home)).toMatchObject({
      sourceRows: 1500,
      different: 1500,
      extra: 0,
      notices: [expect.stringContaining('found by key and compared: 100 rows')],
    });
  });

  it('may serve a row twice, or have no lookup', async () => {
    const { server, home, Orders } = await loadedOrders(30, { source: { lookup: 'none' } });
    server.on('page', async (_, answer) => {
      const reply = await answer();
      const [first] = reply.rows ?? [];
      return first
        ? { ...reply, rows: [{ ...first, Quantity: -1 }, ...(reply.rows ?? [])] }
        : reply;
    });
    Orders.delete(5);
    expect(found(await verifyOne(home))).toEqual(['extra 5']);

    Orders.update(6, { Quantity: 0 });
    const between = async (next: string) => {
      home.clock.advance(MINUTE_MS);
      Orders.update(6, { Quantity: 1 });
      return next === 'engine' && (await home.sync());
    };
    home.clock.advance(24 * HOUR_MS);
    expect((await verifyOne(home, {}, { between })).different).toBe(0);
  });
});

it('fails, and calls no row extra, when the engine cannot see all that was read', async () => {
  const { home } = await loadedOrders(1100);
  const wrap = (ports: any) => ({
    ...ports,
    objects: intercept(ports.objects, (method, [key, ...rest], call) =>
      call(method === 'put' ? key.replace(/.*\/2-0\.json/, 'staged/elsewhere') : key, ...rest),
    ),
  });
  expect(await verifyOne(home, {}, { wrap })).toMatchObject({
    verdict: 'failed',
    extra: 0,
    problems: [{ code: 'preflight-failed' }],
  });
});

it('gives up when wait after wait brings nothing', async () => {
  const { home, clock } = await loadedOrders(5);
  const wrap = (ports: any) => ({
    ...ports,
    objects: intercept(ports.objects, (method, args, call) =>
      method === 'putIfAbsent'
        ? Promise.reject(new Pause(clock.nowMs(), 'Not yet.'))
        : call(...args),
    ),
  });
  expect(await verifyOne(home, {}, { wrap })).toMatchObject({
    verdict: 'failed',
    problems: [{ code: 'source-failed', message: expect.stringMatching(/nothing in 12 waits/) }],
  });
});

it('goes on from its checkpoint each time it gives way, within the request budget', async () => {
  const source = { pageSize: 20, requestsPerMinute: 6 };
  const { server, home, clock, Orders } = await loadedOrders(100, { source });
  Orders.updateUnstamped(70, { Quantity: 0 });
  const startMs = clock.nowMs();
  server.requests.length = 0;
  let [turns, seen] = [0, 0];
  const result = await verifyOne(
    home,
    {},
    {
      mustYield: () => server.requests.length >= seen + 3,
      between: () => ([turns, seen] = [turns + 1, server.requests.length]),
    },
  );
  expect(found(result)).toEqual(['different 70: quantity']);
  expect(turns).toBeGreaterThan(3);
  // Six pages of 18 rows, and the empty one.
  expect(server.requestsOf('page')).toHaveLength(7);
  expect(clock.nowMs() - startMs).toBeGreaterThanOrEqual((server.requests.length - 1) * 10_000);
});

it('samples with a stated confidence, and tells missing rows by the counts', async () => {
  const { server, home, Orders } = await loadedOrders(400, { source: {} });
  Orders.insert(order(401));
  server.requests.length = 0;
  const clean = await verifyOne(home, { sample: 100 });
  expect(clean).toMatchObject({ verdict: 'exact', sourceRows: 401, copyRows: 400 });
  expect(clean.sample).toMatchObject({ rows: 100, confidence: 0.95 });
  expect(clean.sample?.wrongShareAtMost).toBeCloseTo(1 - 0.05 ** (1 / 100), 6);
  expect(server.requestsOf('page')).toEqual([]);

  for (const id of range(1, 200)) Orders.updateUnstamped(id, { Quantity: 0 });
  await tamper(home, 'orders', 'DELETE FROM $table WHERE id > 397');
  const wrong = await verifyOne(home, { sample: 100 });
  expect(wrong).toMatchObject({ verdict: 'different', missing: 3, extra: 0 });
  expect(wrong.different).toBeGreaterThan(20);
  expect(wrong.sample?.wrongShareAtMost).toBeGreaterThan(wrong.different / 100);

  const whole = await verifyOne(home, { sample: 1000 });
  expect(whole).toMatchObject({ sample: null, missing: 3, different: 200, pending: 1 });
});

it('keeps a byte order mark at the start of a value, and sees it go', async () => {
  const { home, Orders, poll } = await loadedOrders(3);
  Orders.update(2, { Customer: '\ufeffmarked' });
  expectVerdict(await poll(), 'ok');
  expect(await home.query('SELECT customer FROM orders WHERE id = 2')).toEqual([
    { customer: '\ufeffmarked' },
  ]);
  expect(await verifyOne(home)).toMatchObject({ verdict: 'exact' });
  Orders.updateUnstamped(2, { Customer: 'marked' });
  expect(await verifyOne(home)).toMatchObject({ verdict: 'different', wrongCells: 1 });
});
