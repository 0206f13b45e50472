import { describe, expect, it } from 'vitest';
import type { RunOutcome } from '../../core/base/outcome.js';
import { dropColumn, setColumn } from '../support/columns.js';
import { expectExact } from '../support/exact.js';
import { DAY_MS, HOUR_MS } from '../support/fake-clock.js';
import { ordersWithLines } from '../support/families.js';
import { labelOrders } from '../support/labelled.js';
import { placesOf, watchWrites } from '../support/marker.js';
import { refusal } from '../support/odata/exchange.js';
import { Verbatim } from '../support/odata/table.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  ordersTable,
  readObject,
  type ScenarioOptions,
  settingsFor,
} from '../support/scenario.js';

const MARKER = 'Zq7markerXv91k';

async function loaded(options: Partial<ScenarioOptions> = {}) {
  const scenario = await loadedScenario({ tables: { Orders: ordersTable(10) }, ...options });
  const { server, home } = scenario;
  server.requests.length = 0;
  return {
    ...scenario,
    Orders: server.tables.Orders,
    /** Since it was last asked. */
    fetches: () => server.requests.splice(0).filter(({ kind }) => kind === 'metadata').length,
    rows: () => home.query('SELECT * FROM orders ORDER BY id'),
    /** Its replies then show nothing but the changed rows. */
    withoutRowBesideCount: () =>
      server.on('count', async (_, answer) => ({ ...(await answer()), rows: [] })),
  };
}

const readsOf = (run: RunOutcome) =>
  run.entities.flatMap(({ reads }) => reads.map(({ kind, ending }) => `${kind} ${ending}`));

describe('$metadata is not fetched', () => {
  it.each(['v2', 'v4'] as const)('by polls of %s, quiet or busy', async (version) => {
    const { Orders, home, poll, fetches } = await loaded({
      version,
      tables: { ...ordersWithLines(10, false), Units: { ...ordersTable(3), stamp: undefined } },
      settings: {
        entities: {
          Orders: { stamp: 'Modified', exclude: 'Customer' },
          Lines: { parent: { entity: 'Orders', navigation: 'Items', on: { OrderId: 'Id' } } },
          Units: {},
        },
      },
    });
    const statements = home.statementCount;
    expectVerdict(await poll(), 'ok');
    expect(home.statementCount).toBe(statements);

    Orders.update(1, { Quantity: 0 });
    Orders.insert({ Id: 11, Quantity: 1 });
    const busy = await poll();
    expectVerdict(busy, 'ok');
    expect(lastRead(busy, 'Orders')).toMatchObject({ inserted: 1, updated: 1 });
    expect(lastRead(busy, 'Lines')).toMatchObject({ kind: 'incremental', rowsRead: 3 });
    expect(lastRead(busy, 'Units')).toMatchObject({ kind: 'sweep', unchanged: 3 });
    expect(fetches()).toBe(0);
  });

  it('twice for an oddity that it does not explain', async () => {
    const { server, Orders, clock, poll, fetches } = await loaded();
    Orders.update(1, { Quantity: 1.5 });
    expectVerdict(await poll(), 'degraded', 'dead-letters');
    expect(fetches()).toBe(1);
    Orders.update(1, {});
    expectVerdict(await poll(), 'degraded', 'dead-letters');
    expect(fetches()).toBe(0);

    Orders.update(1, { Quantity: 1 });
    const columns = { ...Orders.columns };
    server.metadata = String(await (await fetch(`${server.url}/$metadata`)).text());
    Orders.columns = { ...columns, Spare: 'Edm.String' };
    fetches();
    expect(readsOf(await poll())).toEqual(['incremental committed']);
    expect(fetches()).toBe(1);
    clock.advance(DAY_MS);
    await poll();
    expect(fetches()).toBe(1);
    expectVerdict(await poll(), 'ok');
    expect(fetches()).toBe(0);
  });

  it('to try a password, which costs one failed sign-in all the same', async () => {
    const tables = { Orders: ordersTable(3), Quotes: ordersTable(3), Returns: ordersTable(3) };
    const { server, poll } = await loaded({ tables, auth: 'basic' });
    server.signIn.credentials = { ...server.signIn.credentials, password: 'changed-overnight' };
    const run = await poll();
    expectVerdict(run, 'failed', 'sign-in-failed');
    expect(run.entities.map(({ verdict }) => verdict)).toEqual(['failed', 'failed', 'failed']);
    expect(server.requests.map(({ kind, status }) => [kind, status])).toEqual([['count', 401]]);
  });
});

describe('$metadata is fetched', () => {
  it.each(['Modified', undefined])(
    'when a person asks and each night, with the stamp %s',
    async (stamp) => {
      const { server, home, clock, poll, fetches } = await loaded({
        tables: { Orders: { ...ordersTable(10), stamp } },
      });
      await home.sync({ sweep: true });
      expect(fetches()).toBe(1);
      labelOrders(server, { Quantity: 'Boxes' });
      // Soon enough for a sweep that finds no change to need no engine.
      clock.advance(17 * HOUR_MS);
      expect(lastRead(await poll()).kind).toBe('sweep');
      expect(fetches()).toBe(1);
      const comments = "SELECT comment FROM duckdb_columns() WHERE comment = 'Boxes'";
      expect(await home.query(comments)).not.toEqual([]);
      await poll();
      expect(fetches()).toBe(0);
    },
  );

  it('after a change of the settings, and by a new release', async () => {
    const { server, home, poll, fetches } = await loaded();
    home.wrapPorts((ports) => ({ ...ports, codeVersion: 'next' }));
    await poll();
    expect(fetches()).toBe(1);
    home.configure(settingsFor(server, { entity: { columns: { Quantity: 'bigint' } } }));
    expect((await poll()).entities[0].notices.join()).toContain('from int to bigint');
    expect(fetches()).toBe(1);
  });

  it('where the row beside the count has a new member, even a null', async () => {
    const { Orders, poll, fetches, expectAllExact } = await loaded();
    setColumn(Orders, 'Region', 'Edm.String', ({ Id }) => (Id === 7 ? 'North' : null));
    const run = await poll();
    expectVerdict(run, 'ok');
    expect(readsOf(run)).toEqual(['incremental abandoned', 'sweep committed']);
    expect(fetches()).toBe(1);
    await expectAllExact();
  });

  it('where rows under a parent have a new member, and every company gets the column', async () => {
    const tables = ordersWithLines(4, false);
    for (const table of Object.values(tables)) {
      setColumn(table, 'Firm', 'Edm.String', (row) => ((row.OrderId ?? row.Id) % 2 ? 'a' : 'b'));
      table.key = ['Firm', ...table.key];
    }
    const parent = { entity: 'Orders', navigation: 'Items', on: { Firm: 'Firm', OrderId: 'Id' } };
    const ofFirms = { companies: ['a', 'b'], companyColumn: 'Firm' };
    const entities = { Orders: { stamp: 'Modified', ...ofFirms }, Lines: { parent, ...ofFirms } };
    const { server, home, Orders, poll } = await loaded({ tables, settings: { entities } });
    setColumn(server.tables.Lines, 'Colour', 'Edm.String', () => 'Red');
    Orders.update(['b', 2], {});
    expectVerdict(await poll(), 'ok');
    await expectExact(home, server, 'Lines');
  });

  it('before a row that lacks a member is merged', async () => {
    const { Orders, poll, rows, withoutRowBesideCount } = await loaded();
    withoutRowBesideCount();
    dropColumn(Orders, 'Customer');
    Orders.update(1, { Quantity: 0 });
    const run = await poll();
    expectVerdict(run, 'degraded', 'column-lost');
    expect(run.entities[0].reads[0].timeByStepMs.plan).toBeUndefined();
    expect((await rows())[0]).toMatchObject({ quantity: 0, customer: 'Customer 1' });
  });

  it.each([400, 500])('where a request that names a dropped column gets %i', async (status) => {
    const { server, Orders, poll } = await loaded({ entity: { exclude: 'Amount' } });
    dropColumn(Orders, 'Customer');
    server.use(({ options }, answer) =>
      options.$select?.includes('Customer') ? refusal(status, 'No such property.') : answer(),
    );
    expectVerdict(await poll(), 'degraded', 'column-lost');
  });

  it('but once for a rejection that it does not explain, and not in an outage', async () => {
    const { server, poll, fetches } = await loaded();
    const stop = server.on('page', () => refusal(403, 'Not for you.'));
    expect(expectVerdict(await poll(), 'failed')).toContain('Not for you');
    expect(server.requestsOf('page')).toHaveLength(1);
    expect(fetches()).toBe(1);
    stop();
    server.on('page', () => refusal(503, 'Back soon.'));
    expectVerdict(await poll(), 'failed', 'source-failed');
    expect(fetches()).toBe(0);
  });

  it('before a value that no longer types becomes a dead letter', async () => {
    const { Orders, poll, expectAllExact } = await loaded();
    setColumn(Orders, 'Quantity', 'Edm.Decimal(19,2)');
    Orders.update(5, { Quantity: new Verbatim('1.5', '1.5') });
    for (const row of Orders.rows.filter(({ Id }) => Id !== 5))
      row.Quantity = new Verbatim(`${row.Quantity}`, `${row.Quantity}`);
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });

  it('before text passes for a number, and at each poll until the source changes back', async () => {
    const { Orders, poll, rows, fetches } = await loaded();
    const before = await rows();
    setColumn(Orders, 'Quantity', 'Edm.String');
    Orders.update(5, { Quantity: '007' });
    expectVerdict(await poll(), 'failed', 'schema-changed');
    expectVerdict(await poll(), 'failed', 'schema-changed');
    expect(fetches()).toBe(2);
    expect(await rows()).toEqual(before);
    setColumn(Orders, 'Quantity', 'Edm.Int32', ({ Quantity }) => Number(Quantity));
    expectVerdict(await poll(), 'ok');
  });

  it.each(['counted', 'served twice'])('before a key that is %s costs a row', async (sign) => {
    const entity = sign === 'counted' ? {} : { count: 'none', paging: 'link' };
    const { Orders, poll, rows } = await loaded({ entity });
    const before = await rows();
    if (sign !== 'counted') Orders.update(5, {});
    Orders.key = ['Id', 'Customer'];
    Orders.insert({ Id: 5, Customer: 'A second one' });
    expectVerdict(await poll(), 'failed', 'schema-changed');
    expect(await rows()).toEqual(before);
  });

  it('before an hourly sweep merges anything, or where it names its columns', async () => {
    const tables = { Orders: { ...ordersTable(10), stamp: undefined } };
    const { server, home, Orders, poll, fetches, rows } = await loaded({ tables });
    Orders.update(1, { Quantity: 0 });
    expect(readsOf(await poll())).toEqual(['sweep committed']);
    expect(fetches()).toBe(1);

    home.configure(settingsFor(server, { entity: { exclude: 'Amount' } }));
    await poll();
    setColumn(Orders, 'Region', 'Edm.String', () => 'North');
    expectVerdict(await poll(), 'ok');
    expect((await rows())[0]).toMatchObject({ region: 'North' });
  });
});

describe('a source that ignores $select', () => {
  it.each([
    ['beside the count', 'Orders', false],
    ['in a page', 'Orders', true],
    ['in a parent', 'Lines', true],
  ])('leaks no excluded member that comes renamed %s', async (_, entity, isInPage) => {
    const entities = {
      Orders: { stamp: 'Modified', exclude: 'Customer' },
      Lines: { parent: { entity: 'Orders', navigation: 'Items', on: { OrderId: 'Id' } } },
    };
    const scenario = await loaded({ tables: ordersWithLines(4, false), settings: { entities } });
    const { server, home, clock, Orders, poll } = scenario;
    server.use(({ options }, answer) => answer({ options: { ...options, $select: undefined } }));
    Orders.update(2, {});
    expectVerdict(await poll(), 'ok');

    if (isInPage) scenario.withoutRowBesideCount();
    dropColumn(Orders, 'Customer');
    setColumn(Orders, 'Client', 'Edm.String', () => MARKER);
    if (isInPage) Orders.update(2, {});
    const written = watchWrites(home);
    clock.advance(HOUR_MS);
    const run = await home.sync({ entities: [entity] });
    expect(expectVerdict(run, 'failed')).toContain('has no property Customer');
    expect(server.requests.map(({ served }) => served).join()).toContain(MARKER);
    for (const key of await home.listObjects('raw/'))
      written[key] = String(await readObject(home, key));
    expect(placesOf(MARKER, written)).toEqual([]);
  });
});

it('does not take the keys that a sweep is cut at for rows that have lost their members', async () => {
  const tables = { Orders: { ...ordersTable(100), stamp: undefined } };
  const { server, poll, fetches } = await loaded({ tables, entity: { pageSize: 2 } });
  expect(lastRead(await poll())).toMatchObject({ kind: 'sweep', rowsRead: 100 });
  expect(server.requests.some(({ options }) => options.$skip)).toBe(true);
  expect(fetches()).toBe(0);
});
