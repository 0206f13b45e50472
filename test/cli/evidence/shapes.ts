import { expect } from 'vitest';
import type { WrittenPack } from '../../../cli/commands/evidence/evidence.js';
import { DealsApi } from '../../faults/deals-api.js';
import { AWKWARD_TABLE } from '../../support/awkward-values.js';
import { DAY_MS, FakeClock } from '../../support/fake-clock.js';
import { invoicesTable } from '../../support/finance.js';
import type { Row, Table, TableSpec } from '../../support/odata/table.js';
import { expectVerdict, lastRead, range } from '../../support/scenario.js';
import {
  filesOf,
  indexOf,
  loadedCopy,
  openCopy,
  PERIODS,
  releasedCopy,
  textIn,
} from './support.js';

/** A pack, and the totals that it must give, each as its group's values and then its amount. */
type Shape = () => Promise<[WrittenPack, string[]]>;

/** Invoices 1 to 6 are of January, and the odd ones are in dollars. Each is of its number and a half. */
export const invoices = (count = 12) =>
  invoicesTable(
    range(1, count).map((id) => [
      id,
      id <= 6 ? '2026-01-10' : '2026-02-10',
      `${id}.50`,
      id % 2 ? 'USD' : 'EUR',
    ]),
  );

const JANUARY = ['EUR 13.50', 'USD 10.50'];
const entity = { periods: PERIODS, allowDeleteRows: 5 };

const withColumns = (table: TableSpec, columns: Row, values: (row: Row) => Row): TableSpec => ({
  ...table,
  columns: { ...table.columns, ...columns },
  rows: table.rows?.map((row) => ({ ...row, ...values(row) })),
});

function rename(table: Table, old: string, now: string): void {
  const columns = Object.entries(table.columns).map(([name, type]) => [
    name === old ? now : name,
    type,
  ]);
  table.columns = Object.fromEntries(columns);
  table.rows = table.rows.map(({ [old]: value, ...row }) => ({ ...row, [now]: value }));
}

const odata =
  (version: 'v2' | 'v4', lookup: string): Shape =>
  async () => {
    const tables = { Invoices: invoices() };
    if (version === 'v2') {
      tables.Invoices = withColumns(tables.Invoices, { Posted: 'Edm.DateTime' }, ({ Posted }) => ({
        Posted: `${Posted}T00:00:00Z`,
      }));
    }
    const copy = await loadedCopy({ version, tables, entity, source: { pageSize: 4, lookup } });
    const { Invoices } = copy.server.tables;
    Invoices.update(1, { Amount: '101.50' });
    await copy.poll();
    Invoices.updateUnstamped(2, { Amount: '202.50' });
    copy.server.hide(['page', 'count'], ({ Id }) => Id === 2);
    expect(lastRead(await copy.sweep()).nearMisses).toBe(1);
    await copy.close();
    Invoices.update(3, { Amount: '4.00' });
    await copy.poll();
    const pack = await copy.evidence();
    expect(filesOf(pack.folder).join()).toContain('/confirm-');
    // The sweep served every row again, and is the source of the one alone that it changed.
    expect(indexOf(pack.folder).entities[0].reads).toMatchObject(
      [4, 1, 1].map((reportedRows) => ({ reportedRows })),
    );
    return [pack, ['EUR 213.50', 'USD 110.50']];
  };

const children =
  (version: 'v2' | 'v4'): Shape =>
  async () => {
    const Lines = {
      isContained: true,
      columns: {
        Number: 'Edm.Int32',
        Posted: 'Edm.DateTimeOffset',
        Amount: 'Edm.Decimal(19,2)',
        Currency: 'Edm.String',
      },
      key: ['Number'],
      identity: ['InvoiceId', 'Number'],
      rows: range(1, 2).flatMap((InvoiceId) =>
        range(1, 4).map((number) => ({
          InvoiceId,
          Number: number,
          Posted: '2026-01-10T08:00:00Z',
          Amount: `${number}.00`,
          Currency: 'EUR',
        })),
      ),
    };
    const parents = withColumns(invoices(2), { Posted: 'Edm.String' }, () => ({}));
    const Invoices = {
      ...parents,
      children: { Items: { table: 'Lines', on: { InvoiceId: 'Id' } } },
    };
    const entities = {
      Invoices: { stamp: 'Modified' },
      Lines: { parent: { entity: 'Invoices', navigation: 'Items' }, ...entity },
    };
    const copy = await loadedCopy({
      version,
      tables: { Invoices, Lines },
      maxExpandedRows: 3,
      settings: { entities },
    });
    await copy.close();
    const pack = await copy.evidence();
    expect(textIn(pack.folder, 'reports/lines/trace.jsonl')).toMatch(
      /\/Items\/.*\/header\/keys\/0\/0/s,
    );
    return [pack, ['EUR 20.00']];
  };

const SECONDS_OF_10_JANUARY = Date.parse('2026-01-10T08:00:00Z') / 1000;

async function loadedDeals(rest: Row = {}, more: Row = {}) {
  const clock = new FakeClock();
  const rows = range(1, 12).map((id) => ({
    id,
    won: SECONDS_OF_10_JANUARY + (id <= 6 ? 0 : 31 * 86_400),
    price: { net: id === 6 ? 'n/a' : id + 0.5 },
    currency: id % 2 ? 'USD' : 'EUR',
    note: `Deal ${id}`,
  }));
  const api = await new DealsApi(rows, { isCounted: true }, clock).listen();
  const paging = { type: 'offset', sizeParameter: 'limit' };
  const columns = {
    id: 'int',
    won: 'timestamp',
    '/price/net': 'decimal(19,2)',
    currency: 'string',
    note: 'string',
  };
  const periods = { date: 'won', amounts: '/price/net', groupBy: 'currency' };
  const written = (changes: Row) => ({
    name: 'crm',
    source: {
      url: api.url,
      protocol: 'rest',
      pageSize: 4,
      rest: { rows: '/data', paging, count: { at: '/total' }, times: 'epoch-seconds', ...rest },
    },
    entities: {
      deals: { key: 'id', columns, periods, nulls: ['n/a'], allowDeleteRows: 5, ...changes },
    },
  });
  const copy = await openCopy(written(more), clock);
  expectVerdict(await copy.home.sync(), 'ok');
  return { ...copy, api, columns, reconfigure: (changes: Row) => copy.configure(written(changes)) };
}

const rest =
  (lookup: Row): Shape =>
  async () => {
    const copy = await loadedDeals({ lookup });
    copy.api.rows[1].price.net = 202.5;
    copy.api.unlist(2);
    expect(lastRead(await copy.sweep()).nearMisses).toBe(1);
    await copy.close();
    return [await copy.evidence(), ['EUR 207.00', 'USD 10.50']];
  };

export const SHAPES: Record<string, Shape> = {
  'OData v4, from a load, a poll and a lookup': odata('v4', 'filter'),
  'OData v2, from a load, a poll and a lookup': odata('v2', 'key'),
  'child rows in OData v4': children('v4'),
  'child rows in OData v2': children('v2'),
  'REST, with a lookup of one row': rest({ type: 'path' }),
  'REST, with a lookup of several': rest({ type: 'batch', parameter: 'ids' }),

  async 'responses that were stored as parsed rows'() {
    const columns = {
      id: 'int',
      won: 'timestamp',
      '/price/net': 'decimal(19,2)',
      currency: 'string',
    };
    const copy = await loadedDeals({}, { columns, exclude: ['note'] });
    await copy.close();
    const pack = await copy.evidence();
    expect(indexOf(pack.folder).entities[0].contents).toMatchObject({
      parsedResponses: 2,
      omittedMembers: [],
    });
    return [pack, ['EUR 7.00', 'USD 10.50']];
  },

  async 'a REST member that was held, and one that was renamed afterwards'() {
    const copy = await loadedDeals();
    const { api } = copy;
    api.rows = api.rows.map(({ note, ...row }) => ({ ...row, text: `${note}!` }));
    await copy.sweep();
    copy.reconfigure({ renamed: { note: 'text' } });
    await copy.sweep();
    api.rows = api.rows.map(({ currency, ...row }) => ({ ...row, text: 'Edited' }));
    expectVerdict(await copy.sweep(), 'degraded', 'column-lost');
    await copy.home.close('2026-01', { force: true });
    const pack = await copy.evidence();
    expect(textIn(pack.folder, 'reports/deals/trace.jsonl').trim().split('\n')).toHaveLength(12);
    return [pack, ['EUR 7.00', 'USD 10.50']];
  },

  async 'a property that was renamed, one that was dropped, one that was added, and a rebuild'() {
    const tables = {
      Invoices: withColumns(invoices(), { Note: 'Edm.String' }, ({ Id }) => ({
        Note: `Note ${Id}`,
      })),
    };
    const copy = await loadedCopy({ tables, entity });
    const { Invoices } = copy.server.tables;
    copy.reconfigure({ entity: { ...entity, renamed: { Amount: 'Net' } } });
    rename(Invoices, 'Amount', 'Net');
    delete Invoices.columns.Note;
    for (const row of Invoices.rows) delete row.Note;
    Invoices.update(1, { Net: '101.50' });
    await copy.sweep();
    await copy.home.close('2026-01', { force: true });
    Invoices.columns.Later = 'Edm.Int32';
    Invoices.update(2, { Later: 1 });
    await copy.sweep();
    await copy.home.rebuild();
    const pack = await copy.evidence();
    expect(textIn(pack.folder, 'reports/invoices/reported.csv')).toMatch(/,later,.*\n1,.*,Note 1,/);
    return [pack, ['EUR 13.50', 'USD 110.50']];
  },

  async 'companies that the rows do not name'() {
    const source = { companies: ['north', 'south'], headers: { 'x-company': '{company}' } };
    const copy = await loadedCopy({
      tables: { Invoices: invoices() },
      source,
      entity: { periods: { ...PERIODS, groupBy: ['company', 'Currency'] } },
    });
    await copy.close();
    const pack = await copy.evidence();
    expect(indexOf(pack.folder).entities[0].lastSweeps).toMatchObject(
      source.companies.map((company) => ({ company, countAfter: 12, reportedRows: 6 })),
    );
    return [
      pack,
      source.companies.flatMap((company) => JANUARY.map((total) => `${company} ${total}`)),
    ];
  },

  async 'awkward values in a wide table, and amounts that are floats'() {
    const fillers = Object.fromEntries(range(1, 100).map((at) => [`Filler${at}`, 'Edm.Int32']));
    const floats = [0.1, 0.2, 1.0000005, 2 / 3, 'NaN', 12345678901.123];
    const Things = withColumns(
      AWKWARD_TABLE,
      { ...fillers, Posted: 'Edm.Date', Weight: 'Edm.Double', Late: 'Edm.DateTimeOffset' },
      ({ Id }) => ({
        Posted: '2026-01-31',
        Weight: floats[Id - 1] ?? null,
        Late: '2026-01-01T00:00:00.000001Z',
      }),
    );
    const copy = await loadedCopy({
      tables: { Things },
      entity: { periods: { date: 'Posted', amounts: ['Weight', 'Wide'] } },
    });
    await copy.close();
    const pack = await copy.evidence();
    expect(textIn(pack.folder, 'reports/things/reported.csv')).toContain(",'=1+1,");
    const [{ total }] = await copy.home.query('SELECT _reported_wide AS total FROM things_periods');
    return [pack, ['12345678903.089668', `${total}`]];
  },

  async 'a fiscal period in a time zone'() {
    const times = [
      '2026-01-04T05:59:59.999999Z',
      '2026-01-04T00:00:00-06:00',
      '2026-02-01T05:59:59.999999Z',
      '2026-02-01T06:00:00Z',
    ];
    const Invoices = invoicesTable(
      times.map((time, at) => [at, time, `${10 ** at}.00`]),
      'Edm.DateTimeOffset',
    );
    const periods = {
      P1: { from: '2026-01-04', to: '2026-01-31' },
      P2: { from: '2026-02-01', to: '2026-02-28' },
    };
    const settings = { calendar: { timeZone: 'America/Chicago', periods } };
    const copy = await loadedCopy({
      tables: { Invoices },
      entity: { ...entity, timesAreLocal: false },
      settings,
    });
    await copy.close('P1');
    const pack = await copy.evidence('p1');
    expect(textIn(pack.folder, 'evidence.html')).toMatch(
      /from 4 Jan 2026 to 31 Jan 2026.*4 Jan 2026, 06:00/s,
    );
    return [pack, ['EUR 110.00']];
  },

  async 'a close that was carried to a new view with another key'() {
    const copy = await loadedCopy({ tables: { Invoices: invoices() }, entity });
    await copy.close();
    copy.server.tables.Invoices.update(1, { Amount: '2.50' });
    copy.reconfigure({ entity: { ...entity, view: 'bills', key: ['Currency', 'Id'] } });
    await copy.poll();
    const pack = await copy.evidence();
    expect(indexOf(pack.folder).entities).toMatchObject([
      { view: 'invoices', key: ['id'], adjustments: { totals: [{ group: ['USD'], net: '1.00' }] } },
    ]);
    return [pack, JANUARY];
  },

  async 'rows that were archived before the close, and after it'() {
    const archive = { column: 'Posted', before: '2026-02-01' };
    const copy = await loadedCopy({
      tables: { Invoices: invoices() },
      entity: { ...entity, archive },
    });
    const { Invoices } = copy.server.tables;
    Invoices.update(1, { Amount: '101.50' });
    await copy.poll();
    Invoices.delete(1, 2);
    expectVerdict(await copy.sweep(), 'ok');
    await copy.close();
    Invoices.delete(3);
    expectVerdict(await copy.sweep(), 'ok');
    const pack = await copy.evidence();
    expect(indexOf(pack.folder).entities).toMatchObject([
      { archivedRows: 3, adjustments: { changes: [] }, deletes: { beforeClose: 0, afterClose: 0 } },
    ]);
    return [pack, ['EUR 13.50', 'USD 110.50']];
  },

  async 'a merge that a wrong clock dated, and a column that got another type'() {
    const copy = await loadedCopy({
      tables: {
        Invoices: withColumns(invoices(), { Pieces: 'Edm.Int32' }, ({ Id }) => ({ Pieces: Id })),
      },
      entity,
    });
    const { clock } = copy.home;
    copy.server.tables.Invoices.update(1, { Amount: '101.50' });
    const ahead = {
      nowMs: () => clock.nowMs() + 400 * DAY_MS,
      sleep: (ms: number) => clock.sleep(ms),
    };
    const setRight = copy.home.wrapPorts((ports) => ({ ...ports, clock: ahead }));
    await copy.poll();
    setRight();
    await copy.poll();
    await copy.close();
    copy.reconfigure({ entity: { ...entity, columns: { Pieces: 'string' } } });
    await copy.sweep();
    const pack = await copy.evidence();
    expect(indexOf(pack.folder).entities[0].columns.at(-1).type).toBe('string');
    expect(textIn(pack.folder, 'reports/invoices/reported.csv')).not.toContain('2027-');
    return [pack, ['EUR 13.50', 'USD 110.50']];
  },

  async 'a period with no rows'() {
    const copy = await loadedCopy({ tables: { Invoices: invoices() }, entity });
    await copy.sweep();
    await copy.sweep();
    await copy.close('2025-12');
    const pack = await copy.evidence('2025-12');
    expect(indexOf(pack.folder).entities[0].lastSweeps).toMatchObject([
      { startedAt: expect.stringMatching(/^2026-03-02T10:00/), countAfter: 12 },
    ]);
    expect(filesOf(pack.folder).join()).not.toMatch(/\.(response|hashes|gz)/);
    return [pack, []];
  },

  async 'REST of format 1, with the values that it misread'() {
    const copy = await releasedCopy('format-1-rest-misread');
    await copy.seal();
    const [reported] = copy.sample.views.invoices_periods.filter(
      ({ _period }: Row) => _period === '2026-01',
    );
    return [await copy.evidence(), [(reported as Row)._reported_amount]];
  },
};
