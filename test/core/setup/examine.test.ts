import { describe, expect, it } from 'vitest';
import { FakeClock, HOUR_MS } from '../../support/fake-clock.js';
import { type Hook, refusal } from '../../support/odata/exchange.js';
import { Verbatim } from '../../support/odata/table.js';
import { ODataServer, type ServerOptions } from '../../support/odata-server.js';
import { doctor, problemsIn } from '../../support/onboarding.js';
import { RestServer } from '../../support/rest-server.js';
import { ordersTable, range, settingsFor } from '../../support/scenario.js';

async function serve(options: Partial<ServerOptions> = {}) {
  const clock = new FakeClock();
  const server = await ODataServer.start({
    tables: { Orders: ordersTable(45) },
    clock,
    ...options,
  });
  const examine = (entity = {}) =>
    doctor(settingsFor(server, { entity: { pageSize: 20, ...entity } }), clock);
  const messagesOf = async (entity = {}) =>
    (await examine(entity)).entities[0].checks.map(({ message }) => message).join('\n');
  return { server, examine, messagesOf };
}

const refuses =
  (option: string, status = 400, pattern = /./): Hook =>
  ({ options }, answer) =>
    pattern.test(options[option] ?? '') ? refusal(status, `No ${option}.`) : answer();

it('passes an honest source, and states the guarantee and the cost of a sweep', async () => {
  const { examine } = await serve({ auth: 'oauth' });
  const { checks, entities } = await examine();

  expect(checks).toMatchObject([{ name: 'sign-in', status: 'ok' }]);
  expect(entities[0].checks.map(({ name, status }) => `${status} ${name}`).join()).toBe(
    'ok count,ok order,ok key filter,ok paging,ok page limit,ok stamp filter,ok lookup,ok clock,ok rows',
  );
  expect(entities[0]).toMatchObject({
    guarantee: {
      changes: expect.stringContaining('Stamped changes arrive with each run'),
      deletes: expect.stringContaining('asked for its key'),
    },
    sweep: { requests: 6 },
    completeness: 'proven',
  });
});

const FAULTS: [string, (server: ODataServer) => unknown, RegExp, object][] = [
  [
    'a key filter that skips rows',
    (server) =>
      server.on('page', ({ options, rows }, answer) =>
        answer({ rows: /Id gt/.test(`${options.$filter}`) ? rows.slice(12) : rows }),
      ),
    /^warn paging: .*`paging: link`/,
    { paging: 'link' },
  ],
  [
    'a count of the page',
    (server) =>
      server.on('count', async ({ options }, answer) => ({
        ...(await answer()),
        ...(options.$top && { count: 1 }),
      })),
    /^warn count: The source counts 1 row but serves at least 40.*`count: path`/,
    { count: 'path' },
  ],
  [
    'a count of rows that are never served',
    (server) => server.hide('page', ({ Id }) => Id > 15),
    /^warn count: The source counts 45 rows, but its pages end after 15.*`count: none`/,
    { count: 'none' },
  ],
  [
    'a lookup that denies every row',
    (server) => server.hide('lookup', () => true),
    /^warn lookup: .*did not come back.*`lookup: none`/,
    { lookup: 'none' },
  ],
  [
    'a stamp filter that is ignored',
    (server) =>
      server.use(({ options, filter }, answer) =>
        answer({ filter: /Modified/.test(`${options.$filter}`) ? undefined : filter }),
      ),
    /^warn stamp filter: The source ignores the filter/,
    { stamp: undefined },
  ],
  [
    'a stamp filter that is refused',
    (server) => server.use(refuses('$filter', 400, /Modified/)),
    /^fail stamp filter: .*remove it/,
    { stamp: undefined },
  ],
  [
    'stamps in local time',
    (server) => server.tables.Orders.updateUnstamped(1, { Modified: server.now(0.9 * HOUR_MS) }),
    /^warn stamp filter: .*`stampTimeZone`/,
    { stampTimeZone: 'Europe/Berlin' },
  ],
  [
    'stamps by the day',
    (server) => {
      for (const row of server.tables.Orders.rows) row.Modified = '2026-01-15T00:00:00Z';
    },
    /^warn stamp filter: .*`stampGrain: day`/,
    { stampGrain: 'day' },
  ],
  [
    'a value that cannot be typed',
    (server) => server.tables.Orders.updateUnstamped(1, { Quantity: new Verbatim('"plenty"') }),
    /^warn rows: 1 of 20 rows cannot be typed.*Quantity/,
    { columns: { Quantity: 'string' } },
  ],
];

it.each(FAULTS)('finds %s, and the setting it names mends it', async (_, spoil, found, mend) => {
  const { server, examine } = await serve();
  spoil(server);
  expect(problemsIn(await examine())).toEqual([expect.stringMatching(found)]);
  expect(problemsIn(await examine(mend))).toEqual([]);
});

it('finds a capped count where the source has no $skip to look past it', async () => {
  const rows = range(1, 1010).map((Id) => ({ Id }));
  const tables = { Notes: { columns: { Id: 'Edm.Int32' }, key: ['Id'], rows } };
  const { server, examine } = await serve({ tables });
  server.use(refuses('$skip'));
  server.on('count', async (_, answer) => ({ ...(await answer()), count: 1000 }));
  const entity = { pageSize: 250, count: 'inline' };

  expect(problemsIn(await examine(entity))).toEqual([
    expect.stringContaining('`countLimit: 1000`'),
  ]);
  expect(problemsIn(await examine({ ...entity, countLimit: 1000 }))).toEqual([]);
});

it('finds a misspelt `companyColumn`, which would leave companies unguarded', async () => {
  const { server, examine } = await serve();
  server.tables.Orders.key = ['Customer', 'Id'];
  expect(problemsIn(await examine({ companyColumn: 'customer' }))).toEqual([
    expect.stringMatching(/^warn companies: .*Did you mean Customer/),
  ]);
  expect(problemsIn(await examine({ companyColumn: 'Customer' }))).toEqual([]);
});

describe('what runs get by without', () => {
  it('is no problem: pages that are cut short now and then', async () => {
    const { server, examine } = await serve();
    server.on('page', async ({ options }, answer) => {
      const reply = await answer();
      const most = options.$filter?.includes('Id gt 4') ? 2 : options.$filter ? 20 : 8;
      return { ...reply, rows: reply.rows?.slice(0, most) };
    });
    const findings = await examine();
    expect(problemsIn(findings)).toEqual([]);
    expect(findings.entities[0].sweep).toMatchObject({ requests: 6 });
  });

  it('is no problem: a row that is deleted between two questions', async () => {
    const { server, examine } = await serve();
    const stop = server.on('page', async (_, answer) => {
      const reply = await answer();
      server.tables.Orders.delete(11);
      stop();
      return reply;
    });
    expect(problemsIn(await examine())).toEqual([]);
  });

  it('is no problem: a source that refuses to sort is paged in no order', async () => {
    const { server, examine, messagesOf } = await serve({ maxPageSize: 8 });
    server.use(refuses('$orderby'));

    expect(problemsIn(await examine())).toEqual([]);
    expect(await messagesOf()).toMatch(/in no set order.*Set `paging: unordered`/);
    const mended = await messagesOf({ paging: 'unordered' });
    expect(mended).toContain('cuts pages at 8 rows');
    expect(mended).not.toContain('No $orderby');
    expect(problemsIn(await examine({ paging: 'link' }))).toEqual([
      expect.stringMatching(/^fail paging: .*another way than `paging: link`/),
    ]);
  });

  it('weakens the guarantee that is stated', async () => {
    const { server, examine } = await serve();
    const guaranteeOf = async (entity: object) => (await examine(entity)).entities[0].guarantee;

    expect((await guaranteeOf({ lookup: 'none' }))?.deletes).toContain('two counted sweeps');
    expect((await guaranteeOf({ lookup: 'none', count: 'none' }))?.deletes).toContain('`approve`');
    server.use(async (_, answer) => ({
      ...(await answer()),
      headers: { date: '', 'x-server-time': '' },
    }));
    expect((await guaranteeOf({}))?.changes).toContain('only with a sweep');
  });

  it("includes a clock that differs from this machine's", async () => {
    const { server, messagesOf } = await serve();
    server.skewMs = -3 * HOUR_MS;
    expect(await messagesOf()).toContain('clock is 3 hours behind');
  });
});

it('goes on past an entity that is forbidden or misspelt, and stops at a refused sign-in', async () => {
  const tables = { Orders: ordersTable(45), Salaries: ordersTable(1) };
  const { server } = await serve({ tables, auth: 'basic' });
  server.use(({ set }, answer) => (set === 'Salaries' ? refusal(403, 'Not for you.') : answer()));
  const written = { ...settingsFor(server), entities: { Salaries: {}, Order: {}, Orders: {} } };

  const findings = await doctor(written);
  expect(problemsIn(findings)).toEqual([
    expect.stringMatching(/^fail access: .*403.*rights/),
    expect.stringMatching(/^fail settings: .*Did you mean Orders/),
  ]);
  expect(findings.entities[2].guarantee).toBeDefined();
  expect(server.requests.filter(({ set }) => set === 'Salaries')).toHaveLength(1);

  server.use(() => refusal(401, 'Wrong password.'));
  expect(problemsIn(await doctor(written))).toEqual([expect.stringMatching(/^fail sign-in: /)]);
});

it("finds a REST source's wrong `next` pointer by its count", async () => {
  const crm = await RestServer.start(23, new FakeClock());
  const examine = (next: string) =>
    doctor({
      name: 'crm',
      source: {
        url: crm.url,
        protocol: 'rest',
        rest: { rows: '/data', paging: { type: 'cursor', next }, count: { at: '/meta/total' } },
      },
      entities: { contacts: { key: 'id', columns: { id: 'bigint' } } },
    });

  expect(problemsIn(await examine('/meta/next'))).toEqual([
    expect.stringMatching(/counts 23 rows, but its pages end after 5.*`rest.paging`/),
  ]);
  expect(problemsIn(await examine('/meta/cursor'))).toEqual([]);
});
