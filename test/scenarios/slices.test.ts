import { expect, it } from 'vitest';
import { DAY_MS } from '../support/fake-clock.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  order,
  ordersTable,
  range,
} from '../support/scenario.js';

/** Twenty orders a day, for a week. They have a creation time, and a stamp if asked. */
function datedOrders(stamp?: string) {
  const { columns, key } = ordersTable(0);
  const rows = range(1, 140).map((id) => {
    const Made = new Date(Date.parse('2026-02-23') + (id * DAY_MS) / 20.01).toISOString();
    return { ...order(id), Made, Modified: Made };
  });
  return { Orders: { columns: { ...columns, Made: 'Edm.DateTimeOffset' }, key, stamp, rows } };
}

const BY_DAY = { created: 'Made', createdSince: '2026-02-23', parallel: 3, revisionWindow: '2d' };

it('deletes nothing on the days of a slice that falls short, and settles the other days', async () => {
  const { server, home, sweep, poll, expectAllExact } = await loadedScenario({
    tables: datedOrders(),
    // One row a page makes three days a slice.
    entity: { ...BY_DAY, pageSize: 1 },
  });
  server.tables.Orders.delete(12, 120);
  const reveal = server.hide('page', ({ Id }) => Id === 13);
  const run = await sweep();
  expectVerdict(run, 'degraded', 'short-sweep');
  expect(run.entities[0].reads).toMatchObject([{ rowsRead: 137, deleted: 1 }, { deleted: 0 }]);
  expect(lastRead(run).rowsRead).toBeLessThan(80);
  expect(await home.query('SELECT id FROM orders WHERE id IN (12, 13, 120) ORDER BY id')).toEqual([
    { id: 12 },
    { id: 13 },
  ]);

  reveal();
  expectVerdict(await poll(), 'ok');
  await expectAllExact();
});

it('polls by the stamp after a night by day, since a stamp moves on rows of any age', async () => {
  const { clock, server, home, expectAllExact } = await loadedScenario({
    version: 'v2',
    tables: datedOrders('Modified'),
    entity: { ...BY_DAY, reconcile: { spread: false } },
  });
  clock.advance(DAY_MS / 2);
  server.tables.Orders.update(3, { Quantity: 0 });
  server.tables.Orders.updateUnstamped(135, { Quantity: 0 });
  clock.advance(DAY_MS / 2);
  const run = await home.sync();
  expectVerdict(run, 'ok');
  expect(run.entities[0].reads).toMatchObject([
    { kind: 'sweep', updated: 1 },
    { kind: 'incremental', updated: 1 },
  ]);
  await expectAllExact();
});

it('polls for a row that two slices were served, whichever version the merge kept', async () => {
  const { clock, server, home, expectAllExact } = await loadedScenario({
    tables: datedOrders('Modified'),
    entity: {
      ...BY_DAY,
      parallel: 1,
      pageSize: 1,
      revisionWindow: '5d',
      reconcile: { spread: false },
    },
  });
  const stop = server.on('page', ({ url }, answer) => {
    if (/Id gt 95\b/.test(decodeURIComponent(`${url}`))) {
      stop();
      // It came late in its own slice, and will come first in the next.
      server.tables.Orders.update(94, { Made: '2026-03-01T12:00:00Z' });
    }
    return answer();
  });
  clock.advance(DAY_MS);
  const run = await home.sync();
  expectVerdict(run, 'degraded', 'duplicate-keys');
  expect(lastRead(run)).toMatchObject({ kind: 'incremental', updated: 1 });
  await expectAllExact();
});

it('finds a polled row in its partition when the number in its key is null', async () => {
  const { Orders } = datedOrders('Modified');
  const rows = [{ ...Orders.rows[0], Customer: 'A', Id: null }];
  const { server, poll, expectAllExact } = await loadedScenario({
    tables: { Orders: { ...Orders, key: ['Customer', 'Id'], rows } },
    entity: { created: 'Made', createdSince: '2026-02-23', paging: 'link' },
  });
  server.tables.Orders.update(['A', null], { Quantity: 0 });
  expect(lastRead(await poll())).toMatchObject({ inserted: 0, updated: 1 });
  await expectAllExact();
});

it('sweeps by key range, and one short range stops every delete', async () => {
  const { server, sweep, poll, expectAllExact } = await loadedScenario({
    tables: { Orders: ordersTable(90) },
    entity: { splitAt: [30, 60], parallel: 3, pageSize: 10 },
  });
  const filters = server.requestsOf('count').map(({ options }) => options.$filter);
  expect(new Set(filters).size).toBe(3);

  server.tables.Orders.delete(30, 61);
  const reveal = server.hide('page', ({ Id }) => Id > 40 && Id <= 60);
  const short = await sweep();
  expectVerdict(short, 'degraded', 'short-sweep');
  expect(lastRead(short).deleted).toBe(0);

  reveal();
  expect(lastRead(await poll())).toMatchObject({ sourceCount: 88, rowsRead: 88, deleted: 2 });
  await expectAllExact();
});
