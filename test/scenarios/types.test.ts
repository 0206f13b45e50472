import { describe, expect, it } from 'vitest';
import { expectExact } from '../support/exact.js';
import { type Row, type TableSpec, Verbatim } from '../support/odata/table.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  order,
  ordersTable,
  range,
  settingsFor,
} from '../support/scenario.js';

const ODD_STRINGS = [
  '',
  ' ',
  ' padded ',
  "O'Brien",
  "''",
  '"quoted"',
  'back\\slash\\',
  'nul\u0000inside',
  'two\nlines\r\n\ttabbed',
  '\u2028\u007f\ufeff',
  '👩‍🏭 Ünïcödé 漢字',
  'e\u0301',
  '\u00e9',
  "'); DROP TABLE orders; --",
  "' or Id ne '",
  '{{table}} $1 $& ?',
  '{"a":[1,null]}',
  '["a","b"]',
  'null',
  '\\N',
  '007',
  '1e3',
  '/Date(0)/',
  'a&b=c+d#e%20f/g',
  'a,b|c',
];

const EITHER_VERSION = {
  'Edm.String': ODD_STRINGS,
  'Edm.Boolean': [true, false],
  'Edm.Byte': [0, 255],
  'Edm.SByte': [-128, 127],
  'Edm.Int16': [-32768, 32767],
  'Edm.Int32': [-2147483648, 0, 2147483647],
  'Edm.Int64': [
    '-9223372036854775808',
    '9007199254740992',
    '9007199254740993',
    '9223372036854775807',
  ],
  'Edm.Decimal(38,10)': [
    '-9999999999999999999999999999.9999999999',
    '0.0000000001',
    '0',
    '250.00000000',
    '1234567890123456789012345678',
  ],
  'Edm.Guid': ['00000000-0000-0000-0000-000000000000', 'FFFFFFFF-AAAA-4BBB-8CCC-0123456789AB'],
  'Edm.DateTimeOffset': [
    '0001-01-01T00:00:00Z',
    '1582-10-10T12:00:00Z',
    '1969-12-31T23:59:59.999Z',
    '2026-03-29T02:30:00.123456+05:45',
    '2026-03-29T02:30:00.123457+05:45',
    '2024-02-29T23:00:00-12:00',
    '9999-12-31T23:59:59.999999Z',
  ],
};

/** Types that may stand in a key. */
const KEY_VALUES = {
  v4: {
    ...EITHER_VERSION,
    'Edm.Date': ['0001-01-01', '1582-10-10', '2024-02-29', '9999-12-31'],
    'Edm.TimeOfDay': ['00:00:00', '23:59:59.999'],
    'Edm.Duration': ['P1DT2H3M4.5S', '-PT1S'],
    'Test.Colour': ['Red', 'Green'],
  },
  v2: {
    ...EITHER_VERSION,
    'Edm.DateTime': ['0001-01-01T00:00:00', '1900-01-01T00:00:00.001', '9999-12-31T00:00:00'],
    'Edm.Time': ['PT00H00M00S', 'PT23H59M59S'],
  },
};

const OTHER_VALUES = {
  'Edm.Double': [
    0.1,
    -1.7976931348623157e308,
    5e-324,
    1e21,
    0.30000000000000004,
    Infinity,
    -Infinity,
    Number.NaN,
  ],
  'Edm.Single': [0.15, 3.4028235e38],
  'Edm.Binary': ['AAEC', ''],
  'Test.Address': [
    { Street: 'a "b" \\ \u0000 👩‍🏭', Floor: 3 },
    { Street: null, Floor: -1 },
  ],
  'Collection(Edm.String)': [[], ODD_STRINGS],
};

const types = { Colour: ['Red', 'Green'], Address: { Street: 'Edm.String', Floor: 'Edm.Int32' } };

const columnOf = (type: string) => `Of${type.replace(/Edm|Test|[^A-Za-z0-9]/g, '')}`;
const columnsOf = (values: object) =>
  Object.fromEntries(Object.keys(values).map((type) => [columnOf(type), type]));

function valuesTable(values: Record<string, unknown[]>): TableSpec {
  const rows = range(0, ODD_STRINGS.length).map((at) => ({
    Id: at,
    ...Object.fromEntries(
      Object.entries(values).map(([type, list]) => [columnOf(type), list[at] ?? null]),
    ),
  }));
  return { columns: { Id: 'Edm.Int32', ...columnsOf(values) }, key: ['Id'], rows };
}

/** Keyed by every type at once. Each row differs from the first in one part, so each part decides somewhere. */
function keysTable(values: Record<string, unknown[]>): TableSpec {
  const first: Row = Object.fromEntries(
    Object.entries(values).map(([type, list]) => [columnOf(type), list[0]]),
  );
  const others = Object.entries(values).flatMap(([type, list]) =>
    list.slice(1).map((value) => ({ ...first, [columnOf(type)]: value })),
  );
  return { columns: columnsOf(values), key: Object.keys(first), rows: [first, ...others] };
}

describe.each(['v4', 'v2'] as const)('%s', (version) => {
  it.each([false, true])(
    'keeps every type at its extremes (bare numbers: %s)',
    async (bareNumbers) => {
      const { expectAllExact } = await loadedScenario({
        version,
        types,
        bareNumbers,
        tables: { Samples: valuesTable({ ...KEY_VALUES[version], ...OTHER_VALUES }) },
      });
      await expectAllExact();
    },
  );

  it.each(['filter', 'key'])(
    'pages by, looks up (by %s) and deletes keys of every type',
    async (lookup) => {
      const { server, sweep, expectAllExact } = await loadedScenario({
        version,
        types,
        tables: { Samples: keysTable(KEY_VALUES[version]) },
        source: { pageSize: 2, paging: 'key', lookup },
        entity: { overCap: 'confirm' },
      });
      const { Samples } = server.tables;
      const all = Samples.rows;
      const reveal = server.hide(['page', 'count'], (row) => row !== all[0]);
      // A web server may answer 404 to these in a path, which must not pass for "no such row".
      const unaskable = all.filter(
        (row) => lookup === 'key' && /[/\\]/.test(row[columnOf('Edm.String')] as string),
      );
      const asked = all.length - 1 - unaskable.length;
      expect(lastRead(await sweep())).toMatchObject({ deleted: 0, nearMisses: asked });
      await expectAllExact();

      reveal();
      Samples.rows = all.slice(0, 1);
      const outcome = await sweep();
      expect(lastRead(outcome)).toMatchObject({ deleted: asked });
      if (lookup === 'key') expectVerdict(outcome, 'degraded', 'deletes-unconfirmed');
      else expectVerdict(outcome, 'ok');
      Samples.rows = [...Samples.rows, ...unaskable];
      await expectAllExact();
      expect(server.requests.filter(({ status }) => status === 400)).toEqual([]);
    },
  );
});

describe('values', () => {
  it('keeps composite keys apart however their parts are split', async () => {
    const splits = [
      ['a|b', 'c'],
      ['a', 'b|c'],
      ['a","b', 'c'],
      ['a', 'b","c'],
      ['', 'ab'],
      ['ab', ''],
      ['a\u001f', 'b'],
      ['a', '\u001fb'],
    ];
    const rows = splits.map(([Head, Tail]) => ({ Head, Tail }));
    const { expectAllExact } = await loadedScenario({
      tables: {
        Pairs: { columns: { Head: 'Edm.String', Tail: 'Edm.String' }, key: ['Head', 'Tail'], rows },
      },
    });
    await expectAllExact();
  });

  it('sees no change in another spelling of a value, and sees one between null and empty', async () => {
    const { server, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(4) },
    });
    const { Orders } = server.tables;
    Orders.updateUnstamped(4, { Customer: null });
    await sweep();
    Orders.updateUnstamped(1, { Amount: new Verbatim('"1.25000000"', '1.25') });
    Orders.updateUnstamped(2, { Amount: new Verbatim('225e-2', '2.25'), '@odata.etag': 'W/"2"' });
    Orders.updateUnstamped(3, { Modified: '2026-01-15T13:00:00.000+01:00' });
    Orders.updateUnstamped(4, { Customer: '' });

    expect(lastRead(await sweep())).toMatchObject({ updated: 1, unchanged: 3 });
    await expectAllExact();
  });

  it('sentinel dates: copies years 1 and 9999, and names the setting that mends a zero date', async () => {
    const rows = [
      new Verbatim('"/Date(-62135769600000)/"'),
      new Verbatim('"0000-00-00T00:00:00"'),
      new Verbatim('"/Date(253402214400000)/"', '9999-12-31T00:00:00'),
      new Verbatim('"/Date(-62135596800000)/"', '0001-01-01T00:00:00'),
    ].map((Due, Id) => ({ Id, Due }));
    const { server, home, poll, expectAllExact } = await openScenario({
      version: 'v2',
      tables: { Terms: { columns: { Id: 'Edm.Int32', Due: 'Edm.DateTime' }, key: ['Id'], rows } },
    });
    expect(expectVerdict(await home.sync(), 'degraded', 'dead-letters')).toContain('blankDates');
    await expectExact(home, server, 'Terms', { rows: rows.slice(2) });

    home.configure(
      settingsFor(server, {
        source: { blankDates: ['/Date(-62135769600000)/', '0000-00-00T00:00:00'] },
      }),
    );
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });
});

describe('a dead letter', () => {
  const tables = { Orders: ordersTable(30) };
  const poison = { Quantity: new Verbatim('"plenty"') };

  it('keeps its old version, blocks no other row, and stays open until the row is mended', async () => {
    const { server, home, poll, sweep, expectAllExact } = await loadedScenario({ tables });
    const { Orders } = server.tables;
    const old = { ...Orders.get(1) };
    Orders.update(1, poison);
    Orders.update(2, { Quantity: 0 });

    const run = await poll();
    expect(expectVerdict(run, 'degraded', 'dead-letters')).toContain('plenty');
    expect(lastRead(run)).toMatchObject({ deadLettered: 1, updated: 1 });
    const later = await poll();
    expectVerdict(later, 'degraded', 'dead-letters');
    expect(lastRead(later).rowsRead).toBe(0);
    expectVerdict(await sweep(), 'degraded', 'dead-letters');
    await expectExact(home, server, 'Orders', { rows: [old, ...Orders.rows.slice(1)] });

    Orders.update(1, { Quantity: 5 });
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });

  it('closes when the row is deleted at the source', async () => {
    const { server, poll, sweep, expectAllExact } = await loadedScenario({ tables });
    server.tables.Orders.insert({ ...order(31), ...poison });
    expectVerdict(await poll(), 'degraded', 'dead-letters');

    server.tables.Orders.delete(31);
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });

  it('is what becomes of a number that does not fit, which is never rounded', async () => {
    const { server, home } = await openScenario({ tables });
    const { Orders } = server.tables;
    Orders.update(1, { Amount: `1.${'0'.repeat(37)}5` });
    Orders.update(2, { Amount: `1${'0'.repeat(34)}` });
    Orders.update(3, { Quantity: 2147483648 });
    Orders.update(4, { Quantity: 1.5 });

    const run = await home.sync();
    expectVerdict(run, 'degraded', 'dead-letters');
    expect(lastRead(run)).toMatchObject({ rowsRead: 30, deadLettered: 4, inserted: 26 });
    await expectExact(home, server, 'Orders', { rows: Orders.rows.slice(4) });
  });
});
