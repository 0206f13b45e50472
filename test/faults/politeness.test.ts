import { expect, it } from 'vitest';
import { SpareLanes } from '../../core/source/http/spare-lanes.js';
import { readSourceRecord } from '../../core/storage/source-record.js';
import { watchAtOnce } from '../support/at-once.js';
import { MINUTE_MS } from '../support/fake-clock.js';
import { expectVerdict, openScenario, ordersTable } from '../support/scenario.js';

const long = (pages: number) => ordersTable(pages * 2);

it.each([
  [undefined, 4],
  [1, 1],
  [8, 8],
])('with `parallel` %s, a long read has up to %i requests under way', async (parallel, most) => {
  const { server, home } = await openScenario({
    tables: { Orders: long(parallel === 1 ? 50 : 120) },
    source: { pageSize: 2, parallel },
  });
  const seen = watchAtOnce(server);
  expectVerdict(await home.sync(), 'ok');
  expect(seen.most).toBe(most);
});

it.each([429, 503, 500])(
  'backs off from a source that answers a third request with %i',
  async (status) => {
    const { server, home, expectAllExact } = await openScenario({
      tables: { Orders: long(300) },
      source: { pageSize: 2, parallel: 8 },
    });
    const seen = watchAtOnce(server, 2, status);
    expectVerdict(await home.sync(), 'ok');
    expect(seen.most).toBe(2);
    // It tries for a third now and then, ever more seldom.
    expect(seen.refused).toBeGreaterThan(1);
    expect(seen.refused / server.requests.length).toBeLessThan(0.02);
    await expectAllExact();
  },
);

it("holds a preset's limit across entities, and hands its lanes back", async () => {
  const { server, home, expectAllExact } = await openScenario({
    tables: { A: long(60), B: long(60), C: long(60), D: long(60) },
    source: { preset: 'business-central', pageSize: 2, requestsPerMinute: 600_000 },
  });
  const seen = watchAtOnce(server);
  expectVerdict(await home.sync(), 'ok');
  expect(seen.most).toBe(5);
  expect((await readSourceRecord(home)).lanes).toEqual({});
  await expectAllExact();
});

it('gives the lanes of a worker that died to another, once their lease has run out', async () => {
  const { home, clock } = await openScenario({ tables: { Orders: long(1) } });
  const [dead, other] = ['dead', 'other'].map((name) => new SpareLanes(home, name, 3, 2));
  await dead.renewIfDue();
  await other.renewIfDue();
  expect([dead.held, other.held]).toEqual([2, 0]);
  clock.advance(6 * MINUTE_MS);
  await other.renewIfDue();
  expect([dead.held, other.held]).toEqual([0, 2]);
});

it('tells the rate of a read, and how long the rest will take', async () => {
  const { server, home, clock } = await openScenario({
    tables: { Orders: long(50) },
    source: { pageSize: 2 },
  });
  server.on('page', (_, answer) => {
    clock.advance(1000);
    return answer();
  });
  expectVerdict(await home.sync(), 'ok');
  const progress = home.logs.flatMap((event) => event.progress ?? []);
  const halfway = progress.find(({ rows }) => rows === 50);
  expect(halfway.totalRows).toBe(100);
  expect(halfway.rowsPerSecond).toBeGreaterThan(1.4);
  expect(halfway.rowsPerSecond).toBeLessThanOrEqual(2);
  expect(halfway.leftMs).toBeCloseTo(50_000 / halfway.rowsPerSecond);
  expect(progress.at(-1)).toMatchObject({ rows: 100, leftMs: 0 });
});
