import { expect, it } from 'vitest';
import type { Proof, RunOutcome } from '../../core/base/outcome.js';
import { MINUTE_MS } from '../support/fake-clock.js';
import { expectVerdict, lastRead, openScenario, ordersTable } from '../support/scenario.js';
import { verifyOne } from '../support/verify.js';
import { type DealsOptions, deal, loadedDeals, openDeals } from './deals.js';

const BY_KEY = { type: 'key', parameter: 'after' };

function expectSweep(run: RunOutcome, completeness: Proof): void {
  expectVerdict(run, 'ok');
  expect([lastRead(run).completeness, run.entities[0].completeness]).toEqual([
    completeness,
    completeness,
  ]);
}

it.each<[Proof, object]>([
  ['proven', {}],
  ['unproven', { count: 'none' }],
  ['unproven', { countLimit: 25 }],
])('calls a quiet OData source %s with %j, through polls and a rebuild', async (proof, source) => {
  const { server, home, poll, sweep } = await openScenario({
    tables: { Orders: ordersTable(25) },
    source: { pageSize: 10, ...source },
  });
  expectSweep(await home.sync(), proof);
  expectSweep(await sweep(), proof);
  server.tables.Orders.update(3, { Quantity: 0 });
  const polled = await poll();
  expect(lastRead(polled).completeness).toBeUndefined();
  expect(polled.entities[0].completeness).toBe(proof);
  expect(await verifyOne(home)).toMatchObject({ verdict: 'exact', completeness: proof });
  expect((await home.rebuild()).entities[0].completeness).toBe(proof);
});

it.each<[Proof, DealsOptions]>([
  ['proven', { isCounted: true }],
  ['proven', { isCounted: true, rows: [] }],
  ['unproven', { paging: BY_KEY }],
])('calls a quiet REST source %s with %j', async (proof, options) => {
  const { home } = await openDeals(options);
  expectSweep(await home.sync(), proof);
  expect(await verifyOne(home)).toMatchObject({ verdict: 'exact', completeness: proof });
});

it.each<[Proof, string, object, boolean]>([
  ['proven', 'keys, under an insert', BY_KEY, false],
  ['unproven', 'offsets, under an insert', {}, false],
  ['unproven', 'offsets, where a delete and an insert leave the count as it was', {}, true],
])('calls a counted read %s by %s', async (proof, _, paging, alsoDeletes) => {
  const { api, home, clock, sweep } = await openDeals({ isCounted: true, paging });
  const stop = api.on('list', ({ start }, answer) => {
    if (start !== 10) return answer();
    stop();
    clock.advance(MINUTE_MS);
    if (alsoDeletes) api.delete(2);
    api.rows.push(deal(26, { updated: api.now() }));
    return answer({ rows: api.rows });
  });
  expectSweep(await home.sync(), proof);
  if (!alsoDeletes) expectSweep(await sweep(), 'proven');
});

it('follows the last sweep as the count is taken away and given back', async () => {
  const { sweep, reconfigure } = await loadedDeals({ isCounted: true });
  reconfigure({ isCounted: false });
  expectSweep(await sweep(), 'unproven');
  reconfigure({ isCounted: true });
  expectSweep(await sweep(), 'proven');
});

it('does not call a sweep proven that is short of its count', async () => {
  const { api, home } = await openDeals({ isCounted: true, envelope: () => ({ total: 26 }) });
  const run = await home.sync();
  expectVerdict(run, 'degraded');
  expect(run.entities[0]).toMatchObject({ rows: api.rows.length, completeness: 'unproven' });
});
