import { expect, it } from 'vitest';
import { DUCKDB_TARGET } from '../../cli/laptop/duck-sql.js';
import { closedPeriodsOf, closeSummariesOf } from '../../core/monitor/health/closed-periods.js';
import { type TotalsSubject, totalsOfKeys } from '../../core/monitor/health/leaving/totals.js';
import { whoAndWhy } from '../../core/monitor/health/orders.js';
import { isNamedLikeCurrency } from '../../core/schema/currency.js';
import { requireCommitRecord } from '../../core/storage/raw/commit-log.js';
import { readEntityState } from '../../core/storage/state/load.js';
import { invoicesTable } from '../support/finance.js';
import type { Home } from '../support/home.js';
import { metadataOf } from '../support/odata/metadata.js';
import type { TableSpec } from '../support/odata/table.js';
import {
  expectVerdict,
  loadedScenario,
  openScenario,
  range,
  settingsFor,
} from '../support/scenario.js';
import { deals, openDeals } from './deals.js';

const periods = { date: 'Posted', amounts: 'Amount' };

/** Invoices of 1, 2, 4... with these further text columns, and no `Currency` of their own. */
function invoicesWith(labels: Record<string, (string | null)[]>): TableSpec {
  const {
    columns: { Currency: _, ...columns },
    ...table
  } = invoicesTable([]);
  const names = Object.keys(labels);
  return {
    ...table,
    columns: { ...columns, ...Object.fromEntries(names.map((name) => [name, 'Edm.String'])) },
    rows: Object.values(labels)[0].map((_, at) => ({
      ...{ Id: at + 1, Posted: '2026-01-05', Amount: `${2 ** at}.00` },
      ...Object.fromEntries(names.map((name) => [name, labels[name][at]])),
      Modified: '2026-01-15T12:00:00Z',
    })),
  };
}

async function closeRecordOf(home: Home) {
  const { ledgerLength } = await readEntityState('invoices', home);
  const { entry } = await requireCommitRecord(home.objects, 'invoices', ledgerLength);
  return entry.kind === 'closed' ? entry.close : undefined;
}

const totalsOf = async (home: Home) =>
  (await home.query('SELECT * FROM invoices_periods'))
    .map((row) => Object.entries(row).filter(([name]) => /^[^_]|^_current/.test(name)))
    .map((cells) => cells.map(([, value]) => `${value}`).join(' '))
    .sort();

it('keeps a second currency apart from the day it comes, in views, closes and restatements', async () => {
  const { home, server, poll } = await loadedScenario({
    tables: { Invoices: invoicesTable([[1, '2026-01-05', '100000.00', 'JPY']]) },
    entity: { periods },
  });
  server.tables.Invoices.insert({ Id: 2, Posted: '2026-01-06', Amount: '10.00', Currency: 'EUR' });
  expectVerdict(await poll(), 'ok');
  expect(await totalsOf(home)).toEqual(['EUR 10.00', 'JPY 100000.00']);
  expectVerdict(await home.close('2026-01'), 'ok');
  const close = await closeRecordOf(home);
  expect(close).toMatchObject({ rows: 2, groupBy: ['Currency'], amounts: ['Amount'] });
  expect(close?.groups).toEqual([
    { group: { Currency: 'EUR' }, rows: 1, totals: { Amount: '10.00' } },
    { group: { Currency: 'JPY' }, rows: 1, totals: { Amount: '100000.00' } },
  ]);
  expect(JSON.stringify(close)).not.toContain('100010');
  const [summary] = closeSummariesOf(await readEntityState('invoices', home));
  expect(whoAndWhy(summary)).toBe('with no identity on record');

  // Beside the yen, this would be 0.001%.
  server.tables.Invoices.update(2, { Amount: '11.00' });
  expect(expectVerdict(await poll(), 'degraded', 'restated')).toContain(
    'currency EUR: amount net +1.00 (+10.00%)',
  );
  home.configure(settingsFor(server, { entity: { periods, exclude: ['Currency'] } }));
  expect(expectVerdict(await poll(), 'failed')).toContain('part of what 2026-01 was closed with');
});

const BOTH = {
  Rhcur: ['EUR', 'EUR', 'CHF'],
  Unit: ['EUR', 'USD', 'USD'],
  CompanyCode: ['1', '2', '3'],
};
const annotated = (annotation: string) => (xml: string) =>
  xml.replace(
    '</Schema>',
    `<Annotations Target="Test.InvoicesRow/Amount">${annotation}</Annotations>$&`,
  );
const withAttributes = (attributes: Record<string, string>) => (xml: string) =>
  xml.replace(/<Property Name="(\w+)"/g, (tag, name) => `${tag} ${attributes[name] ?? ''}`);

it.each([
  ['sap:unit', withAttributes({ Amount: 'sap:unit="Unit"' }), ['EUR 1.00', 'USD 6.00']],
  [
    'ISOCurrency with a path',
    annotated('<Annotation Term="Org.OData.Measures.V1.ISOCurrency" Path="Unit"/>'),
    ['EUR 1.00', 'USD 6.00'],
  ],
  [
    'ISOCurrency with a constant',
    annotated('<Annotation Term="Measures.ISOCurrency" String="EUR"/>'),
    ['7.00'],
  ],
  [
    'sap:semantics alone',
    withAttributes({ Unit: 'sap:semantics="currency-code"' }),
    ['1 EUR EUR 1.00', '2 EUR USD 2.00', '3 CHF USD 4.00'],
  ],
  [
    'a unit of measure',
    withAttributes({ Amount: 'sap:unit="Unit"', Unit: 'sap:semantics="unit-of-measure"' }),
    ['1 EUR 1.00', '2 EUR 2.00', '3 CHF 4.00'],
  ],
])('goes by %s in $metadata, also from raw alone', async (_, edit, totals) => {
  const { home, server } = await openScenario({
    tables: { Invoices: invoicesWith(BOTH) },
    entity: { periods },
  });
  server.metadata = edit(metadataOf('v4', server.tables, {}));
  expectVerdict(await home.sync(), 'ok');
  expect(await totalsOf(home)).toEqual(totals);
  await home.removeObject('state/entities/invoices.json');
  await home.rebuild();
  expect(await totalsOf(home)).toEqual(totals);
});

it("keeps companies apart, whose empty currency is each one's own, until told that there is one", async () => {
  const labels = { Firm: ['a', 'b', 'b'], currencyCode: ['', '', 'USD'], Company: ['x', 'y', 'z'] };
  const entity = { periods, companyColumn: 'Firm' };
  const { home, server, poll } = await loadedScenario({
    tables: { Invoices: { ...invoicesWith(labels), key: ['Firm', 'Id'] } },
    entity,
  });
  expect(await totalsOf(home)).toEqual(['a  1.00', 'b  2.00', 'b USD 4.00']);
  expectVerdict(await home.close('2026-01'), 'ok');
  const inCompanyCurrency = { ...periods, groupBy: 'Firm', oneCurrency: true };
  home.configure(settingsFor(server, { entity: { ...entity, periods: inCompanyCurrency } }));
  expectVerdict(await poll(), 'ok');
  expect(await totalsOf(home)).toEqual(['a 1.00', 'b 6.00']);
});

it.each([{ exclude: ['Currency'] }, { select: ['Posted', 'Amount'] }])(
  'goes on copying with %j, but gives and locks no total',
  async (leftOut) => {
    const { home, server, poll } = await openScenario({
      tables: { Invoices: invoicesWith({ Currency: ['EUR', 'USD'] }) },
      entity: { periods, ...leftOut },
    });
    expect(expectVerdict(await poll(), 'degraded', 'bad-settings')).toContain(
      'Currency says which',
    );
    expect(await home.query('SELECT id FROM invoices')).toHaveLength(2);
    expect(await totalsOf(home)).toEqual(['null']);
    expectVerdict(await home.close('2026-01', { force: true }), 'failed', 'close-refused');

    const configure = (more: object) =>
      home.configure(
        settingsFor(server, { entity: { periods: { ...periods, ...more }, ...leftOut } }),
      );
    configure({ oneCurrency: true });
    expectVerdict(await poll(), 'ok');
    expectVerdict(await home.close('2026-01'), 'ok');
    expect(await totalsOf(home)).toEqual(['3.00']);

    configure({});
    server.tables.Invoices.update(1, { Amount: '5.00' });
    expect(expectVerdict(await poll(), 'degraded', 'restated')).toContain(
      'amount has changed, in currencies',
    );
    const state = await readEntityState('invoices', home);
    expect(
      await closedPeriodsOf(home.settings.entities[0], state, home.query as any),
    ).toMatchObject([{ totals: [], failure: expect.stringContaining('not copied') }]);
  },
);

it('keeps many groups in the record and out of the state, and still ties them', async () => {
  const { home, poll } = await loadedScenario({
    tables: {
      Invoices: invoicesTable(range(1, 40).map((id) => [id, '2026-01-05', '1.00', `C${id}`])),
    },
    entity: { periods },
  });
  expectVerdict(await home.close('2026-01'), 'ok');
  expect((await closeRecordOf(home))?.groups).toHaveLength(40);
  for (const step of [poll, () => home.rebuild()]) {
    expectVerdict(await step(), 'ok');
    expect((await home.state.read('state/entities/invoices.json')).text).not.toContain('C40');
  }
});

it('gives and locks no total where the rows of a REST source carry a currency that has no column', async () => {
  const { home } = await openDeals({
    rows: deals(2, (id) => ({ day: '2026-01-05', currency: id === 1 ? 'EUR' : 'USD' })),
    columns: { day: 'date' },
    entity: { periods: { date: 'day', amounts: 'amount' } },
  });
  for (const run of [() => home.sync(), () => home.sync({ sweep: true }), () => home.rebuild()]) {
    expectVerdict(await run(), 'degraded', 'bad-settings');
    const totals = await home.query('SELECT _current_amount FROM deals_periods');
    expect(totals).toEqual([{ _current_amount: null }]);
  }
  expect(expectVerdict(await home.close('2026-01', { force: true }), 'failed')).toContain(
    'currency says which',
  );
});

it('gives no total once the source stops sending the currency', async () => {
  const { home, server, sweep } = await loadedScenario({
    tables: { Invoices: invoicesWith({ Currency: ['EUR', 'USD'] }) },
    entity: { periods },
  });
  const { Invoices } = server.tables;
  delete Invoices.columns.Currency;
  for (const row of Invoices.rows) delete row.Currency;
  expectVerdict(await sweep(), 'degraded', 'bad-settings');
  expect(await totalsOf(home)).toEqual(['EUR null', 'USD null']);
});

it("adds up an approval's rows by the currency that $metadata names", async () => {
  const { home, server } = await openScenario({ tables: { Invoices: invoicesWith(BOTH) } });
  server.metadata = withAttributes({ Amount: 'sap:unit="Unit"' })(
    metadataOf('v4', server.tables, {}),
  );
  await home.sync();
  const {
    entities: [entity],
    calendar,
  } = home.settings;
  const { table } = await readEntityState('invoices', home);
  const subject = { own: { entity, table }, kinship: undefined, calendar } as TotalsSubject;
  const reader = { target: DUCKDB_TARGET, query: home.query as any };
  expect(await totalsOfKeys(subject, ['["1"]', '["2"]'], reader)).toMatchObject({
    groupColumns: ['unit'],
    totals: [{ group: ['EUR'] }, { group: ['USD'] }],
  });
});

it('tells a currency by its name', () => {
  const currencies =
    'Currency currencyCode _transactioncurrencyid_value CurrencyIsoCode WAERS HWAER RHCUR DocCur CuryID TxnCcy Währung CorporateCurrency NetAmountCurrencyCode /price/currency';
  const others =
    'ConcurrencyStamp defaultrecurrenceendrangetype ConcurId Recur CurrencyRate AmountInCompanyCodeCurrency CurrencyPrecision CurrentOwner Security';
  expect(currencies.split(' ').filter((name) => !isNamedLikeCurrency(name))).toEqual([]);
  expect(others.split(' ').filter(isNamedLikeCurrency)).toEqual([]);
});

it('takes no other currency for one that is left out, unless `groupBy` names it', async () => {
  const tables = {
    Invoices: invoicesWith({ Currency: ['EUR', 'USD'], LocalCurrency: ['EUR', 'EUR'] }),
  };
  const entity = { periods, exclude: ['Currency'] };
  const { home, server } = await openScenario({ tables, entity });
  expect(expectVerdict(await home.sync(), 'degraded', 'bad-settings')).toContain('Currency says');
  const chosen = { ...entity, periods: { ...periods, groupBy: 'LocalCurrency' } };
  home.configure(settingsFor(server, { entity: chosen }));
  expectVerdict(await home.sync(), 'ok');
});

it('knows a currency whose name has the word of a figure', async () => {
  const { home } = await loadedScenario({
    tables: {
      Invoices: invoicesWith({ DailyRateCurrency: ['EUR', 'USD'], CurrencyRateType: ['M', 'M'] }),
    },
    entity: { periods },
  });
  expect(await totalsOf(home)).toEqual(['EUR 1.00', 'USD 2.00']);
});
