import { describe, expect, it } from 'vitest';
import { describeMovement, exactAmount, isRestated } from '../../../core/periods/restatement.js';
import { dayZoneOf } from '../../../core/settings/calendar.js';
import { resolveSettings } from '../../../core/settings/parse.js';
import { encodeDocument } from '../../../core/storage/documents.js';
import { places } from '../../../core/storage/layout.js';
import { readEntityState } from '../../../core/storage/state/load.js';
import { DAY_MS } from '../../support/fake-clock.js';
import { invoicesTable } from '../../support/finance.js';
import { intercept } from '../../support/intercept.js';
import {
  expectVerdict,
  loadedScenario,
  openScenario,
  settingsFor,
} from '../../support/scenario.js';

const periods = { date: 'Posted', amounts: 'Amount', groupBy: 'Currency' };
const fiscal = {
  "P'1": { from: '2025-12-28', to: '2026-01-24' },
  P2: { from: '2026-01-25', to: '2026-02-07' },
  P3: { from: '2026-02-08', to: '2026-03-28' },
};

it("books each change in the period that was open, by a fiscal calendar in the business's zone", async () => {
  const calendar = { timeZone: 'America/Chicago', periods: fiscal };
  const { home, server, poll } = await loadedScenario({
    tables: {
      Invoices: invoicesTable(
        [
          [1, '2026-01-25T05:59:59.999999Z', '100.00'],
          [2, '2026-01-25T06:00:00Z', '200.00'],
          [3, '2026-01-10T12:00:00Z', null, 'USD'],
          [4, null, '400.00'],
          [5, '2026-02-20T12:00:00Z', '500.00'],
        ],
        'Edm.DateTimeOffset',
      ),
    },
    entity: { periods },
    settings: { calendar },
  });
  const { Invoices } = server.tables;
  const periodsOf = async (view: string) =>
    (await home.query(`SELECT _period FROM invoices_${view} ORDER BY id`)).map(
      (row) => row._period,
    );
  expect(await periodsOf('current')).toEqual(["P'1", 'P2', "P'1", null, 'P3']);
  expectVerdict(await home.close("P'1"), 'ok');
  Invoices.update(3, { Amount: '30.00' });
  expect(expectVerdict(await poll(), 'degraded', 'restated')).toContain(
    "P'1, currency USD: amount net +30.00 and gross 30.00, where nothing was reported.",
  );
  expectVerdict(await poll(), 'ok');
  expectVerdict(await home.close('P2'), 'ok');
  expectVerdict(await home.close('P3', { force: true }), 'failed', 'bad-settings');
  Invoices.update(1, { Posted: '2026-02-01T00:00:00Z' });
  Invoices.update(3, { Currency: 'EUR' });
  await poll();
  expect((await home.close('P2')).entities[0].notices[0]).toMatch(/closed already/);

  const lines = async (sql: string) =>
    (await home.query(sql)).map((row) => Object.values(row).join(' '));
  expect(
    await lines(`SELECT id, _change, currency, amount, _period, _booked_period
      FROM invoices_adjustments ORDER BY _learned_at, id, _change`),
  ).toEqual([
    "3 edit USD 30.00 P'1 P2",
    '1 move in EUR 100.00 P2 P3',
    "1 move out EUR -100.00 P'1 P3",
    "3 move in EUR 30.00 P'1 P3",
    "3 move out USD -30.00 P'1 P3",
  ]);
  const TOTALS = `SELECT _period, currency, _reported_amount, _net_amount, _gross_amount, _current_amount
    FROM invoices_periods WHERE _closed_at IS NOT NULL ORDER BY 1, 2`;
  const totals = await lines(TOTALS);
  expect(totals).toEqual([
    "P'1 EUR 100.00 -70.00 130.00 30.00",
    "P'1 USD 0.00 0.00 60.00 0.00",
    'P2 EUR 200.00 100.00 100.00 300.00',
  ]);

  // A close keeps its own column and bounds, and outlives the setting itself.
  home.configure(settingsFor(server));
  await poll();
  home.configure(settingsFor(server, { entity: { periods: { ...periods, date: 'Modified' } } }));
  expectVerdict(await poll(), 'degraded', 'restated');
  expect(await lines(TOTALS)).toEqual(totals);
});

it('closes only a copy that is current, sound, and swept since the revision window', async () => {
  const { home, server, clock, poll, sweep } = await loadedScenario({
    tables: { Invoices: invoicesTable([[1, '2026-02-05', '1.00']]) },
    entity: { periods, sweepEvery: '30d' },
  });
  const refusal = async () => expectVerdict(await home.close('2026-02'), 'failed', 'close-refused');
  expect(await refusal()).toContain('`revisionWindow` of 14 days is open until');
  clock.advance(14 * DAY_MS);
  expect(await refusal()).toMatch(/The copy is stale.*No sweep has begun since/);
  server.tables.Invoices.update(1, { Amount: 'n/a' });
  await sweep();
  expect(await refusal()).toMatch(
    /^2026-02 was not closed. The last sync ended degraded \(dead-letters\)/,
  );
  server.tables.Invoices.update(1, { Amount: '2.00' });
  await sweep();
  const verified = (verdict: string) =>
    home.objects.put(places.lastResult('invoices'), Buffer.from(encodeDocument({ verdict })));
  await verified('different');
  expect(await refusal()).toContain('`truecopy verify` found wrong rows');
  await verified('exact');
  expect(expectVerdict(await home.close('2062-02', { force: true }), 'failed')).toContain(
    'begins on',
  );

  // It is in the commit log, but the run dies before its state says so.
  const mend = home.wrapPorts((ports) => ({
    ...ports,
    objects: intercept(ports.objects, async (method, args, call) => {
      const result = await call(...args);
      if (method === 'putIfAbsent') throw new Error('Killed.');
      return result;
    }),
  }));
  expectVerdict(await home.close('2026-02'), 'failed');
  mend();
  await poll();
  const { table, ledgerLength } = await readEntityState('invoices', home);
  expect(table?.closes).toMatchObject([
    { rows: 1, groups: [{ totals: { Amount: '2.00' } }], overruled: [] },
  ]);
  expect(await home.listObjects('raw/invoices/ledger/')).toHaveLength(ledgerLength);
});

it('leaves no row between two closes, and none in both, when the zone or the calendar changes', async () => {
  const { home, server, poll } = await loadedScenario({
    tables: {
      Invoices: invoicesTable(
        [
          [1, '2025-10-15T12:00:00Z', '1.00'],
          [2, '2025-11-01T03:00:00Z', '2.00'],
          [3, '2025-12-15T12:00:00Z', '4.00'],
          [4, '2026-01-15T12:00:00Z', '8.00'],
        ],
        'Edm.DateTimeOffset',
      ),
    },
    entity: { periods },
  });
  const useCalendar = (calendar: object) =>
    home.configure(settingsFor(server, { entity: { periods }, settings: { calendar } }));
  expectVerdict(await home.close('2025-10'), 'ok');
  useCalendar({ timeZone: 'America/Chicago' });
  expect((await home.close('2025-12')).entities[0].notices).toContain(
    '2025-11 is earlier than 2025-12, and is still open.',
  );
  expectVerdict(await home.close('2025-11'), 'ok');

  const P1 = { from: '2025-12-14', to: '2026-01-24' };
  useCalendar({ periods: { P1, P2: fiscal.P2 } });
  expect(expectVerdict(await home.close('P1'), 'failed', 'close-refused')).toContain(
    'It overlaps 2025-12',
  );
  expectVerdict(await home.close('P1', { force: true }), 'ok');
  server.tables.Invoices.update(1, { Amount: '1.50' });
  await poll();
  expect(await home.query('SELECT _period FROM invoices_reported ORDER BY id')).toEqual(
    ['2025-10', '2025-11', '2025-12', 'P1'].map((_period) => ({ _period })),
  );
  expect(await home.query('SELECT amount, _booked_period FROM invoices_adjustments')).toEqual([
    { amount: '0.50', _booked_period: 'P2' },
  ]);

  useCalendar({ periods: { P1: fiscal.P3, P2: { from: '2026-03-29', to: '2026-04-25' } } });
  expect(expectVerdict(await home.close('P1'), 'failed', 'bad-settings')).toContain(
    'P1 was closed as the period from 2025-12-14',
  );
});

it('says when the source drops the date of its periods, and follows the one that replaces it', async () => {
  const { home, server, poll } = await loadedScenario({
    tables: { Invoices: invoicesTable([[1, '2026-01-05', '1.00']]) },
    entity: { periods },
  });
  await home.close('2026-01');
  const { Invoices } = server.tables;
  delete Invoices.columns.Posted;
  Invoices.columns.Booked = 'Edm.Date';
  Invoices.update(1, { Booked: '2026-01-05' });
  Invoices.insert({ Id: 2, Booked: '2026-01-31', Amount: '2.00', Currency: 'EUR' });
  Invoices.insert({ Id: 3, Booked: '2026-02-01', Amount: '4.00', Currency: 'EUR' });
  for (const row of Invoices.rows) delete row.Posted;
  expect(expectVerdict(await poll(), 'degraded', 'bad-settings')).toContain('Posted is gone');
  home.configure(settingsFor(server, { entity: { periods: { ...periods, date: 'Booked' } } }));
  await home.approve('Invoices');
  expect(expectVerdict(await poll(), 'degraded')).toMatch(/^Changes since.*\n.*net \+2\.00/);
  expect(await home.query('SELECT id, _change FROM invoices_adjustments')).toEqual([
    { id: 2, _change: 'insert' },
  ]);
});

it('does not take a day that is written as a midnight for the day before', async () => {
  const rows = invoicesTable([[1, '2026-01-01T00:00:00Z', '1.00']], 'Edm.DateTimeOffset');
  const settings = { calendar: { timeZone: 'America/Chicago' } };
  const { home, server } = await loadedScenario({
    tables: { Invoices: rows },
    entity: { periods },
    settings,
  });
  expect(expectVerdict(await home.close('2026-01'), 'failed', 'close-refused')).toContain(
    'set `timesAreLocal: true`',
  );
  home.configure(settingsFor(server, { entity: { periods, timesAreLocal: true }, settings }));
  expectVerdict(await home.close('2026-01'), 'ok');
  expect(await home.query('SELECT id FROM invoices_reported')).toEqual([{ id: 1 }]);

  const zoneOf = (entity: object) => {
    home.configure(settingsFor(server, { entity, settings }));
    return dayZoneOf(home.settings.entities[0], home.settings.calendar);
  };
  const stampTimeZone = 'America/Chicago';
  expect(zoneOf({ stampTimeZone })).toBe('UTC');
  expect(zoneOf({ stampTimeZone, timesAreLocal: false })).toBe('America/Chicago');
});

it.each(['invoices__1', 'invoices__1__history'])(
  'notices that %s was changed by hand',
  async (table) => {
    const { home, server, poll } = await loadedScenario({
      tables: { Invoices: invoicesTable([[1, '2026-01-05', '1.00']]) },
      entity: { periods },
    });
    await home.close('2026-01');
    // Where the history is changed, the table is changed to match, so only the commit log can tell.
    const sql = [...new Set(['invoices__1', table])]
      .map((name) => `UPDATE truecopy_tables.${name} SET amount = 9`)
      .join(';');
    await (home as any).site.withPorts((ports: any) => ports.engine.execute({ sql }));
    server.tables.Invoices.insert({ Id: 2, Posted: '2026-03-01', Amount: '5.00' });
    expectVerdict(await poll(), 'degraded', 'periods-differ');
    expectVerdict(await poll(), 'degraded', 'periods-differ');
    expectVerdict(await home.rebuild(), 'ok');
  },
);

it('goes on copying while a setting names a column that does not fit', async () => {
  const { home, server, poll, expectAllExact } = await openScenario({
    tables: { Invoices: invoicesTable([[1, '2026-01-05', '1.00']]) },
  });
  for (const [wrong, message] of [
    [
      { date: 'Postd' },
      'entities.Invoices.periods.date: the copy has no column Postd. Did you mean Posted?',
    ],
    [{ date: 'Currency' }, 'Currency is of type string. Name a date'],
    [{ amounts: 'Posted' }, 'Posted is of type date. Name a number'],
    [{ amounts: 'Id' }, 'Id is also in the key'],
    [{ amounts: 'Tax' }, 'no column Tax'],
  ] as const) {
    home.configure(settingsFor(server, { entity: { periods: { ...periods, ...wrong } } }));
    expect(expectVerdict(await poll(), 'degraded', 'bad-settings')).toContain(message);
  }
  server.tables.Invoices.columns.Tax = 'Edm.Double';
  server.tables.Invoices.update(1, { Tax: 0.1 + 0.2 });
  expectVerdict(await poll(), 'ok');
  await expectAllExact();
  expect(await home.query('SELECT _current_tax FROM invoices_periods')).toEqual([
    { _current_tax: '0.300000' },
  ]);
});

describe('a restatement', () => {
  const movement = (figures: Record<string, string>): any =>
    Object.fromEntries(
      ['reported', 'turnover', 'net', 'gross', 'earlierGross'].map((name) => [
        name,
        exactAmount(figures[name]),
      ]),
    );

  it.each([
    [{ reported: '1000', gross: '4' }, false],
    [{ reported: '1000', gross: '5.00' }, false],
    [{ reported: '1000', gross: '5.01' }, true],
    [{ reported: '-1000', gross: '6' }, true],
    [{ reported: '1000', net: '0', gross: '6' }, true],
    [{ reported: '1000', gross: '10', earlierGross: '6' }, false],
    [{ reported: '1000', gross: '10.01', earlierGross: '6' }, true],
    [{ reported: '0', turnover: '1000', gross: '4' }, false],
    [{ reported: '0', turnover: '1000', gross: '6' }, true],
    [{ gross: '0.01' }, true],
    [{ gross: '0.01', earlierGross: '0.01' }, false],
    [{}, false],
  ])('of %o alerts: %s', (figures, alerts) => {
    expect(isRestated(movement(figures), 0.5)).toBe(alerts);
  });

  it('is told in full digits, against the turnover where the total is zero', () => {
    const figures = { turnover: '90071992547409931.01', net: '-0.5', gross: '900719925474099.31' };
    expect(describeMovement(movement(figures))).toBe(
      'net -0.50 (0.00%) and gross 900,719,925,474,099.31 (1.00%) of a turnover of 90,071,992,547,409,931.01 that totals zero',
    );
  });
});

it.each([
  [
    { calendar: { periods: { ...fiscal, P4: { from: '2026-03-30', to: '2026-04-25' } } } },
    'from: 2026-03-29',
  ],
  [{ calendar: { periods: { P1: { from: '2026-03-30', to: '2026-03-29' } } } }, 'before its first'],
  [{ calendar: { periods: {} } }, 'take it out for months'],
  [{ checks: { two: { sql: 'SELECT 1; DROP VIEW a' } } }, 'write one statement'],
  [{ checks: { 'My check': { sql: 'SELECT 1' } } }, 'name a check in lower-case'],
  [{ checks: { a: { sql: 'SELECT 1', reads: ['s3://*'] } } }, 'write database.table'],
  [{ entities: { A: { periods }, A_Current: {} } }, "also one of A's"],
  [{ entities: { A: { businessDate: 'Day' } } }, 'add `history: true`'],
  [{ entities: { A: { readyBy: '7am' } } }, 'write a 24-hour time'],
  [
    { entities: { A: { count: 'none', activeCount: { source: 'a', copy: 'a' } } } },
    'a source that counts',
  ],
])('refuses the settings %j', (more, message) => {
  const source = { url: 'https://erp.example.com', protocol: 'odata-v4' };
  const written = { name: 'erp', source, entities: { A: {} }, ...more };
  expect(() => resolveSettings(written, 'truecopy.yaml')).toThrow(message);
});
