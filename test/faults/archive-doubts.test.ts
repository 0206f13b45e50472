import { describe, expect, it } from 'vitest';
import { layout } from '../../core/storage/layout.js';
import { januaryInvoices, loadedInvoices, RULE } from '../support/archives.js';
import { ordersWithLines } from '../support/families.js';
import { type Row, Verbatim } from '../support/odata/table.js';
import { expectVerdict, lastRead, loadedScenario, range } from '../support/scenario.js';
import { verifyAll, verifyOne } from '../support/verify.js';

const ruled = { archive: RULE };

/** Forty orders of three lines. The rule covers all but the second. */
async function loadedOrders(more: Row = {}, nameOf?: (id: number) => string) {
  const tables = ordersWithLines(40, false);
  tables.Orders.columns.Posted = 'Edm.Date';
  for (const row of tables.Orders.rows ?? [])
    row.Posted = row.Id === 2 ? '2026-01-20' : '2020-01-01';
  if (nameOf) {
    tables.Orders.columns.Id = tables.Lines.columns.OrderId = 'Edm.String';
    for (const row of tables.Orders.rows ?? []) row.Id = nameOf(row.Id);
    for (const row of tables.Lines.rows ?? []) row.OrderId = nameOf(row.OrderId);
  }
  const entities = {
    Orders: { stamp: 'Modified', ...ruled, ...more },
    Lines: { parent: { entity: 'Orders', navigation: 'Items', on: { OrderId: 'Id' } } },
  };
  const scenario = await loadedScenario({ tables, settings: { entities } });
  const { Orders, Lines } = scenario.server.tables;
  const sweepOf = (entity: string) => scenario.home.sync({ sweep: true, entities: [entity] });
  return { ...scenario, Orders, Lines, sweepOf };
}

describe('the lines of a covered order', () => {
  it('are archived by a poll that finds none left, and deleted by one that finds others', async () => {
    const { Orders, Lines, poll } = await loadedOrders();
    for (const id of [1, 3]) Orders.update(id, {});
    Lines.delete([1, 1], [1, 2], [1, 3], [3, 1]);
    const run = await poll();
    expectVerdict(run, 'ok');
    expect(lastRead(run, 'Lines')).toMatchObject({ kind: 'incremental', archived: 3, deleted: 1 });
  });

  it.each([[['Orders', 'Lines']], [['Lines', 'Orders']]])(
    'are archived in steps once the order has gone, when swept as %j',
    async (order) => {
      const { Orders, Lines, sweepOf } = await loadedOrders();
      Orders.delete(1);
      Lines.delete([1, 1], [1, 2], [3, 1]);
      const reads: Row = {};
      for (const entity of order) {
        const run = await sweepOf(entity);
        expectVerdict(run, 'ok');
        reads[entity] = lastRead(run);
      }
      expect(reads.Lines).toMatchObject({ archived: 2, deleted: 1 });
      Lines.delete([1, 3]);
      expect(lastRead(await sweepOf('Lines'))).toMatchObject({ archived: 1, deleted: 0 });
    },
  );

  it('pass the cap in steps where their orders are archived', async () => {
    const { Orders, Lines, sweepOf } = await loadedOrders();
    Orders.delete(...range(11, 30));
    Lines.delete(...range(11, 30).map((id) => [id, 1]));
    await sweepOf('Orders');
    expect(lastRead(await sweepOf('Lines'))).toMatchObject({ archived: 20, deleted: 0 });
  });

  it('are kept where nothing can say whether the order has gone', async () => {
    const { Orders, Lines, sweepOf } = await loadedOrders({ lookup: 'none' });
    Orders.delete(3);
    Lines.delete([3, 1]);
    expectVerdict(await sweepOf('Lines'), 'degraded', 'deletes-unconfirmed');
    expect(lastRead(await sweepOf('Lines'))).toMatchObject({ archived: 1, deleted: 0 });
  });

  it('are told from those of an order whose key differs only in case', async () => {
    const nameOf = (id: number) => ['a1', 'A1'][id - 1] ?? `k${id}`;
    const { home, Orders, Lines, sweepOf } = await loadedOrders({}, nameOf);
    const [, ofLines] = await verifyAll(home, { archive: true });
    expect(ofLines.archive).toMatchObject({ isCertified: true, coveredRows: 117 });
    const drop = (id: string) => {
      Orders.rows = Orders.rows.filter(({ Id }) => Id !== id);
      Lines.rows = Lines.rows.filter(({ OrderId }) => OrderId !== id);
    };
    drop('a1');
    expect(lastRead(await sweepOf('Lines'))).toMatchObject({ archived: 3, deleted: 0 });
    drop('A1');
    expect(lastRead(await sweepOf('Lines'))).toMatchObject({ deleted: 3 });
  });

  it('are not certified by a stale copy of their order', async () => {
    const { home, Orders, Lines } = await loadedOrders();
    Orders.update(2, { Posted: '2020-01-01' });
    Lines.update([2, 1], { Text: 'New' });
    expect(await verifyAll(home, { archive: true, entity: ['Lines'] })).toMatchObject([
      { entity: 'Orders', archive: { isCertified: false } },
      { archive: { isCertified: false, obstacles: [expect.stringContaining('parent Orders')] } },
    ]);
  });
});

describe('a certificate', () => {
  it('is refused where rows that the copy lacks are purged during the comparison', async () => {
    const { home, Invoices } = await loadedInvoices(ruled);
    Invoices.rows.push({ ...Invoices.get(3), Id: 101 });
    Invoices.updateUnstamped(2, { Amount: '777.00' });
    const between = (next: string) => {
      if (next === 'source') Invoices.rows = Invoices.rows.filter(({ Id }) => Id !== 2 && Id < 101);
    };
    expect((await verifyOne(home, { archive: true }, { between })).archive).toMatchObject({
      isCertified: false,
      obstacles: [expect.stringMatching(/^2 covered rows.*left the source/)],
    });
  });

  it.each([
    ['2004-01-01', 'covers none'],
    ['2204-01-01', 'more than a year away'],
  ])('is refused for a rule of %s', async (before, cause) => {
    const { home, configure } = await loadedInvoices({});
    configure({ archive: { ...RULE, before } });
    const { archive, problems } = await verifyOne(home, { archive: true });
    expect(archive?.isCertified).toBe(false);
    expect(JSON.stringify([archive?.obstacles, problems])).toContain(cause);
  });
});

describe('a rule', () => {
  it('does not lift the cap after a lost state, however often it is swept', async () => {
    const { home, server, night, configure, archivedIds, Invoices } = await loadedInvoices(ruled);
    await home.removeObject(layout.entityState('invoices'));
    configure({ ...ruled, query: { years: 'recent' } });
    server.hide(['page', 'count', 'lookup'], ({ Id }) => Id <= 30);
    expect(expectVerdict(await night(), 'refused')).toContain('the state was lost');
    for (const _ of range(1, 2)) expectVerdict(await night(), 'degraded', 'deletes-refused');
    expect(await archivedIds()).toEqual([]);

    await home.approve('Invoices');
    expectVerdict(await night(), 'ok');
    Invoices.delete(...range(31, 40));
    expectVerdict(await night(), 'ok');
    expect(await archivedIds()).toEqual(range(1, 40));
  });

  it('covers no placeholder and no day that has not passed, and stops at a mistyped year', async () => {
    const table = januaryInvoices();
    const days = [
      '0001-01-01',
      '1753-01-01',
      '1900-01-01',
      '1970-01-01',
      '2026-04-01',
      '1969-06-01',
    ];
    for (const [at, day] of days.entries()) Object.assign(table.rows?.[at] ?? {}, { Posted: day });
    const { Invoices, night, poll, configure, archivedIds } = await loadedInvoices(
      { archive: { ...RULE, before: '2026-06-01' }, allowDeleteRows: 5 },
      { tables: { Invoices: table } },
    );
    Invoices.delete(...range(1, 7));
    expect(lastRead(await night())).toMatchObject({ deleted: 5 });
    configure({ archive: { ...RULE, before: '2204-01-01' } });
    Invoices.delete(...range(8, 99));
    for (const run of [poll, night])
      expect(expectVerdict(await run(), 'failed', 'bad-settings')).toContain('2204-01-01 is more');
    expect(await archivedIds()).toEqual([6, 7]);
  });
});

describe('values that only raw has', () => {
  it.each([
    ['at once', {}, 0],
    ['by a second sweep', { lookup: 'none' }, 1],
  ])('are told of when a dead letter is archived %s', async (_, more, waits) => {
    const { Invoices, night } = await loadedInvoices({ ...ruled, ...more });
    Invoices.update(1, { Amount: new Verbatim('"1.234,56"') });
    await night();
    Invoices.delete(1, 2);
    if (waits) await night();
    expect(expectVerdict(await night(), 'degraded', 'archive-incomplete')).toMatch(
      /1 row of Invoices .*: \["1"\]\. .*older than the source's last, and raw/,
    );
    expectVerdict(await night(), 'ok');
  });

  it('are told of when a new row takes the key of an archived one', async () => {
    const { home, Invoices, night, poll, configure } = await loadedInvoices(ruled);
    const [, { Modified, ...second }] = Invoices.delete(1, 2);
    await night();
    Invoices.insert({ Id: 1, Posted: '2026-03-01', Amount: '9.00' }, second);
    expect(expectVerdict(await poll(), 'degraded', 'archive-incomplete')).toMatch(
      /^1 archived row .*\["1"\].*another Posted.*raw.*`history: true`/,
    );
    configure({ ...ruled, history: true });
    expectVerdict(await night(), 'ok');
    const amounts = 'SELECT DISTINCT amount FROM invoices_history WHERE id = 1 ORDER BY 1';
    expect(await home.query(amounts)).toEqual([{ amount: '1.00' }, { amount: '9.00' }]);
  });

  it('are warned of by advice that would hide them', async () => {
    const { Invoices, night, configure } = await loadedInvoices({});
    delete Invoices.columns.Currency;
    expect(expectVerdict(await night(), 'degraded', 'column-lost')).not.toContain('archived');
    configure(ruled);
    expect(expectVerdict(await night(), 'degraded', 'column-lost')).toContain('in archived rows');
    configure({ ...ruled, key: ['Id', 'Posted'] });
    expect(expectVerdict(await night(), 'failed')).toMatch(/new `view`.*source has archived/);
  });
});
