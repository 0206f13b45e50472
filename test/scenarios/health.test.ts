import { expect, it } from 'vitest';
import { HEALTH_VIEWS } from '../../core/warehouse/views/health-views.js';
import { HOUR_MS } from '../support/fake-clock.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  order,
  ordersTable,
} from '../support/scenario.js';

const AWKWARD = 'He said "<b>\u0001\\n\n€😀';

it('shows runs, reads, deleted rows and unstamped columns as views', async () => {
  const { home, server, clock, poll, sweep } = await loadedScenario({
    tables: { Orders: ordersTable(40) },
  });
  const { Orders } = server.tables;
  expect(await home.query('SELECT * FROM _deleted_rows')).toEqual([]);
  Orders.update(7, { Customer: AWKWARD });
  Orders.insert(order(41));
  await poll();
  clock.advance(4 * HOUR_MS);
  Orders.delete(7);
  Orders.updateUnstamped(1, { Quantity: 0, Amount: '0' });
  Orders.updateUnstamped(2, { Quantity: 0 });
  const run = await sweep();
  expectVerdict(run, 'ok');

  const [runs, reads, deleted, unstamped, freshness] = await Promise.all(
    ['_runs ORDER BY started_at', '_reads ORDER BY run_ended_at', '_deleted_rows']
      .concat('_unstamped_columns ORDER BY column_name', '_freshness')
      .map((from) => home.query(`SELECT * FROM ${from}`)),
  );
  expect([runs, reads, deleted, unstamped, freshness].map(([row]) => Object.keys(row))).toEqual(
    HEALTH_VIEWS.map(({ columns }) => Object.keys(columns)),
  );
  expect(freshness).toMatchObject([
    { view_name: 'orders', verdict: 'ok', last_sweep_at: runs[2].started_at, is_stale: null },
  ]);
  const { runId } = run;
  const { readId } = lastRead(run);
  expect(runs).toMatchObject([
    { live_rows: '40', last_read_at: '2026-03-02T08:00:00.000000Z' },
    { live_rows: '41', last_read_at: '2026-03-02T09:00:00.000000Z' },
    {
      run_id: runId,
      entity: 'Orders',
      view_name: 'orders',
      verdict: 'ok',
      started_at: '2026-03-02T14:00:00.000000Z',
      live_rows: '40',
      requests_2xx: `${run.entities[0].requests['2xx']}`,
      requests_429: '0',
      problem_code: null,
      problems: '[]',
    },
  ]);
  expect(reads).toMatchObject([
    { kind: 'sweep', inserted: '40', source_count: '40' },
    { kind: 'incremental', inserted: '1', updated: '1', source_count: null },
    { read_id: readId, ending: 'committed', updated: '2', deleted: '1', unstamped_changes: '2' },
  ]);
  expect(deleted).toMatchObject([
    { run_id: runId, read_id: readId, row_key: '["7"]', deleted_at: '2026-03-02T14:00:00.000000Z' },
  ]);
  expect(JSON.parse(`${deleted[0].row_values}`)).toMatchObject({
    customer: AWKWARD,
    amount: '7.2500',
  });
  const wrong_for_at_most_ms = `${6 * HOUR_MS}`;
  expect(unstamped).toMatchObject([
    { column_name: 'amount', changed_rows: '1', wrong_for_at_most_ms },
    { column_name: 'quantity', changed_rows: '2', wrong_for_at_most_ms },
  ]);
});
