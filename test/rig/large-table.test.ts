import { dirname } from 'node:path/posix';
import { expect, it } from 'vitest';
import { compareCopy } from '../../eval/crm/compare.js';
import { COLUMNS } from '../../eval/crm/rows.js';
import { withFault } from '../crashes/faulty-ports.js';
import { loadedCrm, openCrm } from '../support/crm.js';
import type { DrivenHome } from '../support/driven-home.js';
import { HOUR_MS } from '../support/fake-clock.js';
import { expectVerdict, lastRead, range } from '../support/scenario.js';
import { smallStatements } from '../support/small-statements.js';
import { verifyOne } from '../support/verify.js';
import { type Fetches, watchFetches } from './fetched-files.js';
import { runOnTrino } from './gateway/trino.js';
import type { RigSite } from './home.js';

/** docs/on-iceberg.md gives the figures for a million. */
const ROWS = Number(process.env.TRUECOPY_RIG_ROWS ?? 10_000);
const IS_LARGE = process.env.TRUECOPY_RIG_ROWS !== undefined;
/** Each partition costs the rig time, so only the large run has three years of them. */
const DAYS = IS_LARGE ? 3 * 365 : 280;
const PARTS = 5;
const UPKEEP = /^(ALTER|OPTIMIZE|VACUUM)|checksum\(|date_trunc\('millisecond', "created_at"\)/;

type Scenario = Awaited<ReturnType<typeof openCrm>>;

const warehouseOf = ({ home }: Scenario) => ((home as DrivenHome).site as RigSite).warehouse;

/** Dies as soon as one more MERGE has committed, and so before its checkpoint. */
async function dieAfterNextMerge(scenario: Scenario): Promise<void> {
  const { home, clock } = scenario;
  const { queries } = warehouseOf(scenario).gateway.athena;
  const merges = () => queries.filter((q) => q.kind === 'MERGE' && q.state === 'SUCCEEDED').length;
  const before = merges();
  const died = new Error('The process died.');
  const revive = home.wrapPorts((ports) =>
    withFault(ports, () => (merges() > before ? died : undefined)),
  );
  await home.sync().catch(() => {});
  revive();
  expect(merges()).toBe(before + 1);
  clock.advance(HOUR_MS / 2);
}

/** The folders that hold rows of the days for which the source was asked, by Trino's word. */
async function foldersOfDays(scenario: Scenario, urls: readonly string[]): Promise<Set<string>> {
  const conditions = urls.flatMap((url) => {
    const { pathname, searchParams: asked } = new URL(url, scenario.origin);
    if (!pathname.endsWith('/activities') || !/created_/.test(url)) return [];
    const [from, before] = [asked.get('created_from'), asked.get('created_before')];
    const time = (text: string) => `CAST(from_iso8601_timestamp('${text}') AS timestamp(6))`;
    return `created_at >= ${time(from ?? '1970-01-01')} AND created_at < ${time(before ?? '2100-01-01')}`;
  });
  const { places } = warehouseOf(scenario);
  const table = warehouseOf(scenario).tableBehind('activities');
  const { rows } = await runOnTrino(
    `SELECT DISTINCT "$path" FROM iceberg."${places.tablesDatabase}"."${table}" WHERE ${[...new Set(conditions)].join(' OR ')}`,
  );
  return new Set(rows.map(([path]) => dirname(new URL(`${path}`).pathname.slice(1))));
}

function report(title: string, statements: readonly Fetches[]): void {
  const lines = statements.map(({ query: { sql, result }, folders }) => {
    const start = sql.replace(/\s+/g, ' ').slice(0, 44).padEnd(44);
    return `  ${start} ${folders.length} partitions, ${result?.scannedBytes ?? 0} bytes`;
  });
  console.log([title, ...lines].join('\n'));
}

it('loads in parts through a kill after each, and then reads only the partitions that a run touched', {
  timeout: Math.max(600_000, 4 * ROWS),
}, async () => {
  const scenario = await openCrm({ activities: ROWS, historyDays: DAYS });
  const { crm, activities, home, poll, night } = scenario;
  const warehouse = warehouseOf(scenario);
  const { queries } = warehouse.gateway.athena;
  const expectExact = async (rows: number) => {
    const lines = async (sql: string) => (await home.query(sql)).map(({ line }) => line);
    const found = await compareCopy('activities', activities, lines);
    expect(found).toEqual({ sourceRows: rows, copiedRows: rows, wrongRows: 0 });
  };

  const values = ROWS * (Object.keys(COLUMNS.activities).length + 4);
  const liftLimit = home.wrapPorts(smallStatements(values / PARTS));
  for (const _ of range(1, PARTS)) {
    await dieAfterNextMerge(scenario);
    await expect(home.query('SELECT * FROM activities')).rejects.toThrow(/does not exist/);
    expect(await warehouse.engine().fixedNames.tableOf('activities')).toBeUndefined();
  }
  const requests = crm.requests.length;
  expectVerdict(await home.sync(), 'ok');
  liftLimit();
  expect(crm.requests.length - requests).toBeLessThan(10);
  const written = queries.flatMap(({ kind, result }) =>
    kind === 'MERGE' ? result.updateCount : [],
  );
  console.log(`The first load's statements wrote ${written.join(', ')} rows.`);
  expect(written).toHaveLength(PARTS);
  expect(Math.max(...written)).toBeLessThan((1.1 * ROWS) / PARTS);
  await expectExact(ROWS);

  const fetches = watchFetches(warehouse);
  const expectConfined = async (title: string, sync: typeof night) => {
    const earlier = crm.requests.length;
    fetches.length = 0;
    const run = await sync();
    expectVerdict(run, 'ok');
    const urls = crm.requests.slice(earlier).map(({ url }) => url);
    const touched = await foldersOfDays(scenario, urls);
    const usual = fetches.filter(({ query }) => !UPKEEP.test(query.sql));
    report(`${title} touched ${touched.size} partitions:`, usual);
    report(
      'Its upkeep:',
      fetches.filter((each) => !usual.includes(each)),
    );
    const fetched = new Set(usual.flatMap(({ folders }) => folders));
    expect([...fetched].filter((folder) => !touched.has(folder))).toEqual([]);
    expect(touched.size).toBeLessThan(DAYS / 14 / 2);
    return { read: lastRead(run), fetched, touched };
  };

  for (const _ of range(1, 100)) activities.insert();
  expect((await expectConfined('A poll', poll)).read).toMatchObject({ inserted: 100 });

  // The first night reads the oldest days, which have no start, and the second those after them.
  const recent = activities.list({ afterId: Math.floor(ROWS * (1 - 9 / DAYS)) }, 240);
  for (const title of ['The first night', 'The second night']) {
    for (const { id } of recent.splice(0, 100)) activities.edit(id, { amount: '1.23' });
    for (const { id } of recent.splice(0, 20)) activities.delete(id);
    activities.insert();
    const { read, fetched, touched } = await expectConfined(title, night);
    expect(fetched).toEqual(touched);
    expect(read).toMatchObject({ inserted: 1, updated: 100, deleted: 20 });
  }
  await expectExact(ROWS + 102 - 40);
  if (!IS_LARGE) return;

  activities.edit(7, { amount: '7.77' });
  const verified = await verifyOne(home, {}, { wrap: smallStatements((1.01 * values) / PARTS) });
  expect(verified).toMatchObject({ copyRows: ROWS + 102 - 40, different: 1, missing: 0, extra: 0 });
  expect(queries.filter(({ sql }) => sql.startsWith('WITH suspects'))).toHaveLength(PARTS);
});

it("audits a row that moved to an unopened partition as kept, and another writer's delete there as lost", async () => {
  const scenario = await loadedCrm({ activities: 200, historyDays: 50 });
  const { activities, home } = scenario;
  const warehouse = warehouseOf(scenario);
  const lastDays = () => home.sync({ days: { from: '2026-02-17' } });
  activities.edit(199, { created_at: '2026-01-13T05:05:05Z' });
  activities.delete(198);
  const run = await lastDays();
  expect(run.entities[0].problems.map(({ code }) => code)).not.toContain('audit-failed');
  expect(lastRead(run)).toMatchObject({ nearMisses: 1, updated: 1, deleted: 1 });

  scenario.clock.advance(25 * HOUR_MS);
  activities.delete(197);
  warehouse.gateway.athena.afterQuery = async ({ kind, target }) => {
    if (kind === 'MERGE')
      await runOnTrino(`DELETE FROM ${target.name} WHERE id = 1`, target.database);
  };
  expectVerdict(await lastDays(), 'failed', 'audit-failed');
});
