import { expect, it } from 'vitest';
import type { Ports } from '../../core/base/ports.js';
import { approveRefusals } from '../../core/monitor/health/approve.js';
import { type CopyReader, queryByKeys } from '../../core/monitor/health/leaving/by-keys.js';
import { reviewRefusals } from '../../core/monitor/health/leaving/review.js';
import { entityTablesOf } from '../../core/monitor/health/leaving/tables.js';
import { totalsOfKeys } from '../../core/monitor/health/leaving/totals.js';
import { keyText } from '../../core/schema/keys.js';
import { findEntities } from '../../core/settings/parse.js';
import type { Home } from '../support/home.js';
import { INVOICE_ENTITIES, invoiceTables, purgeInvoices } from '../support/invoices.js';
import { expectVerdict, openScenario, range } from '../support/scenario.js';

async function refusedInvoices(entities: object, lineKey?: string[]) {
  const tables = invoiceTables(lineKey);
  const scenario = await openScenario({ tables, settings: { entities } });
  const { home, server } = scenario;
  let ports = {} as Ports;
  home.wrapPorts((given) => {
    if (given.engine) ports = given;
    return given;
  });
  expectVerdict(await home.sync(), 'ok');
  purgeInvoices(server, lineKey !== undefined);
  expectVerdict(await scenario.sweep(), 'refused');
  const sent: string[] = [];
  const reader = readerOf(home, ports, sent);
  const review = (...names: string[]) =>
    reviewRefusals(findEntities(home.settings, names), home.settings, ports, reader);
  return { ...scenario, ports, reader, sent, review };
}

function readerOf(home: Home, { engine }: Ports, sent: string[]): CopyReader {
  return {
    target: engine as CopyReader['target'],
    async query(sql) {
      sent.push(sql);
      return (await home.query(sql)) as Awaited<ReturnType<CopyReader['query']>>;
    },
  };
}

const total = (period: string, company: string, currency: string, rows: number, sum: string) => ({
  period,
  isClosed: false,
  company,
  group: [currency],
  rows,
  amounts: [sum],
});

it('adds up what would leave by month, company and currency, for lines and long lists too', async () => {
  const { home, ports, reader, sent, review } = await refusedInvoices(INVOICE_ENTITIES, ['Number']);
  const [invoices, lines] = await review('Invoices');
  const totals = [
    total('2025-01', 'north', 'EUR', 2, '6000.50'),
    total('2025-01', 'north', 'USD', 2, '4000.50'),
    total('2025-02', 'north', 'EUR', 1, '6000.25'),
    total('2025-02', 'north', 'USD', 2, '12000.50'),
    total('2025-02', 'south', 'EUR', 1, '8000.25'),
  ];
  expect(invoices.refusals[0].evidence).toMatchObject({ totals, amountColumns: ['gross'] });
  expect(lines).toMatchObject({ entity: { name: 'Lines' }, offeredWith: 'Invoices' });
  expect(lines.refusals[0]).toMatchObject({
    strays: { count: 1, sample: { rows: [['60', '-0.05', '30']] } },
    evidence: {
      basis: expect.stringMatching(/posted of Invoices.*net_amount \(a guess\)/),
      totals: expect.arrayContaining([total('2025-02', 'north', 'EUR', 3, '-0.15')]),
    },
  });

  // The rows lie in different statements, among keys with quotes and letters of several bytes.
  const filler = range(1, home.dialect === 'athena' ? 300 : 1500).map((at) =>
    keyText([`${at}${"é'".repeat(100)}`]),
  );
  const keys = range(1, 8).flatMap((id) => [keyText([`${id}`]), ...(id <= 3 ? filler : [])]);
  const [own] = await entityTablesOf(home.settings, ports);
  sent.length = 0;
  const subject = { own, kinship: undefined, calendar: home.settings.calendar };
  expect((await totalsOfKeys(subject, keys, reader)).totals).toEqual(totals);
  expect(sent.length).toBeGreaterThan(1);

  const sizes: number[] = [];
  const athena: CopyReader = {
    target: { dialect: 'athena', tablesDatabase: 'tables', viewsDatabase: 'views' },
    async query(sql) {
      sizes.push(Buffer.byteLength(sql));
      return [];
    },
  };
  await queryByKeys(athena, 'health/leaving-rows', { table: 'invoices' }, keys);
  expect(Math.max(...sizes)).toBeLessThan(262_144);

  // Without their invoices, euros could not be told from dollars.
  await home.approve('Invoices');
  await home.sync({ sweep: true, entities: ['Invoices'] });
  expect((await review('Lines'))[0].refusals[0].evidence).toMatchObject({
    totals: [total('2025-02', 'north', 'EUR', 1, '-0.05'), { rows: 16, amounts: [null] }],
  });
});

it('knows lines by their key, and adds up no amount whose currency is not copied', async () => {
  const entities = { Invoices: { stamp: 'Modified', exclude: ['CurrencyCode'] }, Lines: {} };
  const { server, ports, sweep, review } = await refusedInvoices(entities);
  const reviews = await review('Invoices');
  expect(reviews.map(({ refusals }) => refusals[0])).toMatchObject([
    { count: 8, evidence: { basis: expect.stringContaining('dated by posted (a guess)') } },
    {
      strays: { count: 1 },
      evidence: { amountColumns: [], basis: expect.stringContaining('CurrencyCode is not copied') },
    },
  ]);

  server.tables.Lines.insert(...(invoiceTables().Lines.rows ?? []).slice(0, 16));
  server.tables.Lines.delete(...range(61, 70).map((each) => [Math.ceil(each / 2), each]));
  await sweep();
  expect(await review('Lines')).toMatchObject([{ refusals: [{ count: 11 }] }]);
  expect(await review('Invoices')).toHaveLength(1);

  // That sweep listed other lines than those that were shown.
  await expect(
    approveRefusals(reviews[1].entity, ports, reviews[1].refusals, { by: 'ada@test' }),
  ).rejects.toThrow('has swept it since the list was shown');
});
