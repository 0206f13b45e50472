import { describe, expect, it } from 'vitest';
import type { Home } from '../support/home.js';
import type { Row } from '../support/odata/table.js';
import type { ODataServer } from '../support/odata-server.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  ordersTable,
} from '../support/scenario.js';
import { deals, loadedDeals, openDeals } from './deals.js';
import {
  expectNoQuery,
  expectSameAfterRebuild,
  expectVerifyToAgree,
  expectVerifyToDisagree,
} from './expectations.js';

const tables = { Orders: ordersTable(5) };

async function cells(home: Home, view: string, column: string) {
  const rows = await home.query(`SELECT * FROM ${view} ORDER BY id`);
  expect(Object.keys(rows[0])).toContain(column);
  return rows.map((row) => row[column]);
}

async function jsonCells(home: Home, view: string, column: string) {
  return (await cells(home, view, column)).map((cell) => cell && JSON.parse(String(cell)));
}

function changeRows(server: ODataServer, change: (row: Row, $select?: string) => Row) {
  return server.use(async ({ options: { $select } }, answer) => {
    const { rows, row, ...reply } = await answer();
    const changed = (each: Row) => change(each, $select);
    return { ...reply, rows: rows?.map(changed), row: row && changed(row) };
  });
}

describe('a declared property that is sent only when `$select` names it', () => {
  const unlessNamed = (unnamed: null | undefined) => (row: Row, $select?: string) =>
    $select ? row : { ...row, Amount: unnamed };

  it('is copied by sweeps and polls', async () => {
    const { server, home, poll, expectAllExact } = await openScenario({ tables });
    changeRows(server, unlessNamed(undefined));
    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();
    server.tables.Orders.update(3, { Amount: '9.5' });
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
    await expectSameAfterRebuild({ home, source: server }, 'orders');
  });

  it.each([undefined, null])('is missed by verify, where it is otherwise %s', async (unnamed) => {
    const { server, home } = await openScenario({ tables });
    const stop = changeRows(server, (row) => ({ ...row, Amount: unnamed }));
    await home.sync();
    stop();
    changeRows(server, unlessNamed(unnamed));
    expect(await expectVerifyToDisagree(home)).toMatch(/amount/i);
  });

  it('is not suspected in a property that is null in every row', async () => {
    const rows = tables.Orders.rows?.map((row) => ({ ...row, Amount: null }));
    const { home, poll } = await loadedScenario({ tables: { Orders: { ...tables.Orders, rows } } });
    await expectNoQuery(home, poll);
    await expectVerifyToAgree(home);
  });
});

describe('a member that is no column', () => {
  it('is copied from a closed type', async () => {
    const { server, home } = await openScenario({ tables });
    server.tables.Orders.updateUnstamped(2, { U_Region: 'North' });
    expectVerdict(await home.sync(), 'ok');
    expect((await jsonCells(home, 'orders', 'dynamic_properties'))[1]).toEqual({
      U_Region: 'North',
    });
    await expectVerifyToAgree(home);
    await expectSameAfterRebuild({ home, source: server }, 'orders');
  });

  it('is copied where it first shows on the second page', async () => {
    const { api, home } = await loadedDeals({
      rows: deals(25, (id) => (id === 15 ? { discount: 5 } : {})),
    });
    expect((await jsonCells(home, 'deals', 'dynamic_properties'))[14]).toEqual({ discount: 5 });
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });

  it('is copied where it first shows in a poll, and changes no other row', async () => {
    const { api, home, poll, sweep } = await loadedDeals();
    api.update(3, { owner: { name: 'Ann' } });
    expectVerdict(await poll(), 'ok');
    expect((await jsonCells(home, 'deals', 'dynamic_properties'))[2]).toEqual({
      owner: { name: 'Ann' },
    });
    expect((await sweep()).entities[0].reads).toMatchObject([{ updated: 0 }]);
    await expectVerifyToAgree(home);
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });

  it('is missed by verify in a REST copy that lacks it', async () => {
    const { api, home } = await loadedDeals();
    api.rows[14].discount = 5;
    expect(await expectVerifyToDisagree(home)).toContain('discount');
  });

  it('is missed by verify in an OData copy that lacks it', async () => {
    const { server, home } = await loadedScenario({ tables });
    server.tables.Orders.updateUnstamped(2, { U_Region: 'North' });
    expect(await expectVerifyToDisagree(home)).toContain('U_Region');
  });

  it('stays out if it is excluded', async () => {
    const { home } = await loadedDeals({
      rows: deals(5, () => ({ iban: 'DE02', discount: 5 })),
      entity: { exclude: ['iban'] },
    });
    expect(JSON.stringify(await home.query('SELECT * FROM deals'))).not.toContain('DE02');
    await expectVerifyToAgree(home);
  });

  it('is not seen in annotations', async () => {
    const { server, home } = await openScenario({ tables });
    changeRows(server, (row) => ({
      '@odata.etag': 'W/"1"',
      'Amount@odata.type': '#Decimal',
      ...row,
    }));
    expectVerdict(await home.sync(), 'ok');
    const [row] = await home.query('SELECT * FROM orders');
    expect(Object.keys(row)).not.toContain('dynamic_properties');
  });
});

describe('a list inside a row', () => {
  const Orders = {
    columns: { Id: 'Edm.Int32', Tags: 'Collection(Edm.String)', Address: 'Test.Address' },
    key: ['Id'],
    rows: [{ Id: 1, Tags: ['a', 'b'], Address: { Lines: ['x'] } }],
  };
  const open = () =>
    openScenario({ tables: { Orders }, types: { Address: { Lines: 'Collection(Edm.String)' } } });

  it.each<[string, Row, RegExp]>([
    ['a next link', { 'Tags@odata.nextLink': 'Orders(1)/Tags?$skip=2' }, /Tags/i],
    ['a count above its length', { 'Tags@odata.count': 4 }, /Tags/i],
    [
      'a next link one level down',
      { Address: { Lines: ['x'], 'Lines@odata.nextLink': 'Orders(1)/Address/Lines?$skip=1' } },
      /Address/i,
    ],
  ])('degrades the run while it has %s', async (_, members, column) => {
    const { server, home, sweep } = await open();
    const stop = changeRows(server, (row) => ({ ...row, ...members }));
    expect(expectVerdict(await home.sync(), 'degraded', 'values-cut')).toMatch(column);
    await expectVerifyToDisagree(home);
    stop();
    expectVerdict(await sweep(), 'ok');
  });

  it('raises no alarm with a count that ties', async () => {
    const { server, home, expectAllExact } = await open();
    changeRows(server, (row) => ({ ...row, 'Tags@odata.count': 2 }));
    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();
  });
});

it.each([
  { data: ['a'], total_count: 4 },
  { items: ['a'], next: '/tags?page=2' },
  { data: ['a'], paging: { next: 'abc' } },
  { nodes: ['a'], pageInfo: { hasNextPage: true } },
])('degrades a REST run whose rows hold the start of a list: %j', async (tags) => {
  const { home } = await openDeals({ rows: deals(3, () => ({ tags })), columns: { tags: 'json' } });
  expect(expectVerdict(await home.sync(), 'degraded', 'values-cut')).toContain('tags');
});

describe('an undeclared member', () => {
  it('that differs in every reply makes no edits', async () => {
    const { api, home, poll, sweep } = await openDeals({ isCounted: true });
    api.on('list', ({ rows }, answer) =>
      answer({ rows: rows.map((row) => ({ ...row, pdf: `/file?sig=${api.requests.length}` })) }),
    );
    expectVerdict(await home.sync(), 'ok');
    expect(lastRead(await sweep()).updated).toBe(0);
    await expectNoQuery(home, poll);
    await expectVerifyToAgree(home);
  });

  it('does not carry the API key into the copy', async () => {
    const source = { auth: { type: 'api-key', apiKey: { query: 'key' } } };
    const { api, home } = await openDeals({ rows: deals(1), source });
    api.on('list', ({ rows, query }, answer) =>
      answer({ rows: rows.map((row) => ({ ...row, pdf: `/file?token=${query.key}` })) }),
    );
    expectVerdict(await home.sync(), 'ok');
    expect(await home.query('SELECT dynamic_properties FROM deals')).toEqual([
      { dynamic_properties: '{"pdf":"/file?token=REDACTED"}' },
    ]);
  });
});

describe('a `json` cell', () => {
  it('is as sent by a REST source', async () => {
    const sent = [
      { 'ann@example.com': 'owner', '@type': 'Person', __metadata: 1 },
      '123',
      123,
      'true',
      true,
      '{"a":1}',
      { a: 1 },
      { results: [1] },
    ];
    const { home } = await loadedDeals({
      rows: deals(sent.length, (id) => ({ extra: sent[id - 1] })),
      columns: { extra: 'json' },
    });
    expect(await jsonCells(home, 'deals', 'extra')).toEqual(sent);
  });

  it('loses only its annotations from an OData source', async () => {
    const shares = { 'ann@example.com': 'owner', code: '123' };
    const Orders = {
      columns: { Id: 'Edm.Int32', Shares: 'Edm.Untyped' },
      key: ['Id'],
      rows: [
        { Id: 1, Shares: { '@odata.type': '#Test.Shares', ...shares } },
        { Id: 2, Shares: '123' },
      ],
    };
    const { home } = await loadedScenario({
      tables: { Orders },
      entity: { columns: { Shares: 'json' } },
    });
    expect(await jsonCells(home, 'orders', 'shares')).toEqual([shares, '123']);
  });
});

it('reads the milliseconds of a .NET date from a REST source as UTC', async () => {
  const offsets = ['-0700', '+0530', '+0000', ''];
  const { home } = await loadedDeals({
    rows: deals(offsets.length, (id) => ({ due: `/Date(1198908717056${offsets[id - 1]})/` })),
    columns: { due: 'timestamp' },
  });
  expect(await cells(home, 'deals', 'due')).toEqual(
    offsets.map(() => '2007-12-29T06:11:57.056000Z'),
  );
});

describe('`false` for an empty value', () => {
  it.each(['string', 'date'])('is a dead letter that names `nulls`: %s', async (type) => {
    const { home } = await openDeals({
      rows: deals(3, (id) => ({ due: id === 2 ? false : null })),
      columns: { due: type },
    });
    expect(expectVerdict(await home.sync(), 'degraded', 'dead-letters')).toContain('nulls');
    expect(await cells(home, 'deals', 'id')).toEqual([1, 3]);
  });

  it('is null with `nulls`, but not in a boolean column, nor as text', async () => {
    const { api, home } = await loadedDeals({
      rows: deals(2, (id) => ({
        name: id === 1 ? false : 'false',
        amount: false,
        due: false,
        won: false,
      })),
      columns: { due: 'date', won: 'boolean' },
      entity: { nulls: [false] },
    });
    expect(await home.query('SELECT name, amount, due, won FROM deals ORDER BY id')).toEqual([
      { name: null, amount: null, due: null, won: false },
      { name: 'false', amount: null, due: null, won: false },
    ]);
    await expectVerifyToAgree(home);
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });
});
