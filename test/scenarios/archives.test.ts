import { expect, it } from 'vitest';
import { expectRebuildToAgree, loadedInvoices, RULE } from '../support/archives.js';
import { ordersWithLines } from '../support/families.js';
import { expectVerdict, lastRead, loadedScenario, range } from '../support/scenario.js';
import { verifyAll, verifyOne } from '../support/verify.js';

const periods = { date: 'Posted', amounts: 'Amount', alertPercent: 50 };

it('keeps archived rows in a closed month with no adjustment, and books a real delete', async () => {
  const entity = { archive: RULE, periods, history: true };
  const { home, Invoices, night, archivedIds, configure } = await loadedInvoices(entity);
  expectVerdict(await home.close('2026-01'), 'ok');
  expect((await verifyOne(home, { archive: true })).archive).toMatchObject({
    isCertified: true,
    coveredRows: 40,
  });

  Invoices.delete(...range(1, 30), 77);
  const run = await night();
  expectVerdict(run, 'ok');
  expect(lastRead(run)).toMatchObject({ archived: 30, deleted: 1, updated: 0, sourceCount: 69 });
  expect(run.entities[0]).toMatchObject({ rows: 69, archivedRows: 30 });
  const expectKept = async (view: string) => {
    expect(await archivedIds(`${view}_current`)).toEqual(range(1, 30));
    expect(await home.query(`SELECT id, _change, amount FROM ${view}_adjustments`)).toEqual([
      { id: 77, _change: 'delete', amount: '-77.00' },
    ]);
    expect(await home.query(`SELECT * FROM ${view}_periods`)).toMatchObject([
      { _reported_amount: '5050.00', _gross_amount: '77.00', _current_amount: '4973.00' },
    ]);
  };
  await expectKept('invoices');
  expect(await archivedIds()).toEqual(range(1, 30));
  expect(await verifyOne(home)).toMatchObject({ verdict: 'exact', copyRows: 69 });

  // Neither today's settings nor the clock decide what was archived.
  configure({ ...entity, archive: undefined });
  await expectRebuildToAgree(home, ['invoices', 'invoices_history', 'invoices_adjustments']);
  await expectKept('invoices');

  configure({ periods, view: 'bills' });
  const renamed = await night();
  expectVerdict(renamed, 'ok');
  expect(renamed.entities[0].notices.join()).toContain('invoices holds 30 archived rows');
  expect(await archivedIds('bills_current')).toEqual(range(1, 30));
  expect(await home.query('SELECT id FROM bills_adjustments')).toEqual([{ id: 77 }]);
});

it('keeps the lines of an archived order, whichever is swept first, and no line that was deleted', async () => {
  const tables = ordersWithLines(40, false);
  for (const row of tables.Orders.rows?.slice(0, 20) ?? []) row.Modified = '2020-05-01T00:00:00Z';
  const entities = {
    Orders: { stamp: 'Modified', archive: { column: 'Modified', olderThan: '5y' } },
    Lines: { parent: { entity: 'Orders', navigation: 'Items', on: { OrderId: 'Id' } } },
  };
  const { home, server } = await loadedScenario({ tables, settings: { entities } });
  const { Orders, Lines } = server.tables;
  const drop = (...ids: number[]) => {
    Orders.delete(...ids);
    Lines.rows = Lines.rows.filter(({ OrderId }) => !ids.includes(OrderId));
  };
  const sweep = async (entity: string) => {
    const run = await home.sync({ sweep: true, entities: [entity] });
    expectVerdict(run, 'ok');
    return lastRead(run);
  };
  expect((await verifyAll(home, { archive: true })).map(({ archive }) => archive)).toMatchObject([
    { isCertified: true, coveredRows: 20, before: '2021-03-02' },
    { isCertified: true, coveredRows: 60, ruleOf: 'Orders' },
  ]);

  drop(...range(1, 5), 40);
  Lines.delete([20, 1]);
  expect(await sweep('Lines')).toMatchObject({ archived: 15, deleted: 4 });
  drop(...range(6, 10));
  expect(await sweep('Orders')).toMatchObject({ archived: 10, deleted: 1 });
  expect(await sweep('Lines')).toMatchObject({ archived: 15, deleted: 0 });
  const kept = 'SELECT DISTINCT order_id FROM lines WHERE _archived_at IS NOT NULL ORDER BY 1';
  expect((await home.query(kept)).map((row) => row.order_id)).toEqual(range(1, 10));

  Orders.insert({ Id: 1 });
  const reused = await home.sync({ entities: ['Orders'] });
  expect(expectVerdict(reused, 'degraded', 'archive-incomplete')).toContain('another Modified');
});
