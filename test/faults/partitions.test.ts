import { expect, it } from 'vitest';
import { loadedCrm } from '../support/crm.js';
import { intercept } from '../support/intercept.js';
import { expectVerdict, lastRead, range } from '../support/scenario.js';

/** Five a day. With the reconciliation put off, a night opens only the partitions of its window. */
const activities = { reconcile: { spread: false } };
const CRM = { activities: 1000, historyDays: 200, settings: { activities } };

it('finds the keys that a night brings in whichever partitions they are stored', async () => {
  const { clock, activities, night, expectAllExact } = await loadedCrm(CRM);
  // More than there are ranges of keys, and before the last poll, so that only the night sees them.
  const created_at = new Date(clock.nowMs() - 5 * 86_400_000).toISOString();
  for (const at of range(1, 40)) activities.edit(at * 20 + (at % 7), { created_at });
  activities.insert();
  const run = await night();
  expectVerdict(run, 'ok');
  expect(lastRead(run)).toMatchObject({ inserted: 1, updated: 40, deleted: 0 });
  await expectAllExact();
});

it('finds the deletes of days that have no start, or no end', async () => {
  const { activities, home, night, expectAllExact } = await loadedCrm({ ...CRM, settings: {} });
  const ids = ['2001-02-03', '2031-02-03'].map(
    (day) => activities.insert({ created_at: `${day}T00:00:00Z` }).id,
  );
  await home.sync({ sweep: true });
  for (const id of ids) activities.delete(id);
  expect(lastRead(await night())).toMatchObject({ deleted: 2 });
  await expectAllExact();
});

it('finds the delete of a row that is stored among those with no creation time', async () => {
  const { activities, home } = await loadedCrm(CRM);
  // As a merge leaves a row whose creation time it had to keep.
  const misplace = home.wrapPorts((ports) => ({
    ...ports,
    engine: intercept(ports.engine, (method, [first, ...rest], call) => {
      const sql = method === 'merge' && first.sql.replace('= s."created__part"', '= 0');
      return call(sql ? { ...first, sql } : first, ...rest);
    }),
  }));
  const days = { from: '2025-11-01', to: '2025-11-30' };
  activities.edit(450, { note: 'Misplaced' });
  expect(lastRead(await home.sync({ days }))).toMatchObject({ updated: 1 });
  misplace();
  activities.delete(450);
  expect(lastRead(await home.sync({ days }))).toMatchObject({ deleted: 1 });
});

it.each([
  [50, 50],
  [51, 0],
])('holds %i keys of a recycle bin against the whole table', async (listed, deleted) => {
  const { activities, poll } = await loadedCrm({ ...CRM, hasRecycleBin: true });
  for (const id of range(1, listed)) activities.delete(id);
  expect((await poll()).entities[0].reads[0]).toMatchObject({ kind: 'deleted', deleted });
});

it("holds a day's deletes against the whole table, and a night's against its days", async () => {
  const { activities, home } = await loadedCrm(CRM);
  const deleteOn = (from: string, to: string, rows: number) => {
    for (const { id } of activities.list({ createdFromMs: Date.parse(from) }, rows))
      activities.delete(id);
    return home.sync({ days: { from, to } });
  };
  expect(lastRead(await deleteOn('2025-09-01', '2025-12-31', 30))).toMatchObject({ deleted: 30 });
  expect(lastRead(await deleteOn('2026-01-01', '2026-01-31', 7))).toMatchObject({ deleted: 7 });
  expectVerdict(await deleteOn('2026-02-01', '2026-02-10', 3), 'refused', 'deletes-refused');
});

it('does not take a recycle bin that the engine cannot see for an empty one', async () => {
  const { activities, home, poll } = await loadedCrm({ ...CRM, hasRecycleBin: true });
  activities.delete(10);
  home.wrapPorts((ports) => ({
    ...ports,
    engine: intercept(ports.engine, (method, [first, ...rest], call) => {
      const sql =
        method === 'query' &&
        first.sql.replaceAll("WHERE getvariable('parts') IS NULL", 'WHERE false');
      return call(sql && /-hints/.test(sql) ? { ...first, sql } : first, ...rest);
    }),
  }));
  expectVerdict(await poll(), 'failed', 'preflight-failed');
});
