import { afterAll, expect, it } from 'vitest';
import { readEntityState } from '../../../core/storage/state/load.js';
import { Random } from '../../../eval/random.js';
import { WRITES, withFault } from '../../crashes/faulty-ports.js';
import { HOUR_MS } from '../../support/fake-clock.js';
import { invoicesTable, money, sumCents } from '../../support/finance.js';
import type { Home, QueryRow } from '../../support/home.js';
import type { Table } from '../../support/odata/table.js';
import { expectVerdict, loadedScenario, range } from '../../support/scenario.js';

/** `TRUECOPY_SEEDS=30` runs more seeds, and longer ones. */
const SEEDS = range(1, Number(process.env.TRUECOPY_SEEDS ?? 1));
const RUNS = SEEDS.length > 1 ? 16 : 6;
const IDS = range(1, 8);
const DAYS = ['2025-12-31', '2026-01-01', '2026-01-31', '2026-02-01', '2026-03-01'];
const MONTHS = ['2025-12', '2026-01', '2026-02'];

const LIVE = 'SELECT * FROM invoices ORDER BY id';
const DERIVED = ['history', 'all', 'reported', 'adjustments', 'current', 'periods']
  .map((view) => `SELECT '${view} ' || CAST(v AS varchar) AS line FROM invoices_${view} v`)
  .join(' UNION ALL ')
  .concat(' ORDER BY 1');

/** Few keys and few values, so that rows leave, return, and go back to what they were. */
function change(invoices: Table, random: Random): void {
  const Id = random.pick(IDS);
  const values = random.pick([
    { Posted: random.pick(DAYS) },
    { Amount: money(random.integer(0, 2) * 1050) },
  ]);
  if (!invoices.rows.some((row) => row.Id === Id)) {
    invoices.insert({ Id, Posted: DAYS[1], Amount: '10.50', Currency: 'EUR', ...values });
  } else if (random.chance(30) && invoices.rows.length > 2) invoices.delete(Id);
  else if (random.chance(30)) invoices.updateUnstamped(Id, values);
  else invoices.update(Id, values);
}

/** From a write on, every call fails, as when the process is killed. */
function deathAt(random: Random): Parameters<typeof withFault>[1] {
  const at = random.pick([WRITES, /engine\.merge/]);
  let writesLeft = random.integer(1, at === WRITES ? 14 : 2);
  const fatalMoment = random.pick(['before', 'after']);
  return ({ name }, moment) => {
    if (writesLeft > 0 && at.test(name) && moment === fatalMoment) writesLeft--;
    return writesLeft === 0 ? new Error('Killed.') : undefined;
  };
}

const tally = { deaths: 0, answers: 0, adjustments: 0 };
afterAll(() => {
  if (SEEDS.length > 1) process.stderr.write(`${JSON.stringify(tally)}\n`);
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(0);
});

async function expectClosedMonthsToTie(home: Home, invoices: Table): Promise<void> {
  const { table } = await readEntityState('invoices', home);
  const entries = await home.query(`SELECT _period, amount, NULL AS _change FROM invoices_reported
    UNION ALL SELECT _period, amount, _change FROM invoices_adjustments`);
  tally.adjustments += entries.filter(({ _change }) => _change).length;
  for (const { period } of table?.closes ?? []) {
    const atSource = invoices.rows.filter(({ Posted }) => `${Posted}`.startsWith(period));
    expect(sumCents(entries.filter(({ _period }) => _period === period)), period).toBe(
      sumCents(atSource, 'Amount'),
    );
  }
}

it.each(SEEDS)(
  'answers as the views stood after each run, crashed or not: seed %i',
  async (seed) => {
    const random = new Random('as-of', seed);
    const { home, clock, server, expectAllExact } = await loadedScenario({
      tables: { Invoices: invoicesTable(IDS.map((id) => [id, DAYS[id % DAYS.length], '10.50'])) },
      entity: {
        history: true,
        deletes: 'mark',
        overCap: 'confirm',
        periods: { date: 'Posted', amounts: 'Amount' },
      },
    });
    const seen: { atMs: number; sql: string; rows: QueryRow[] }[] = [];
    for (const run of range(1, RUNS)) {
      clock.advance(HOUR_MS);
      for (const _ of range(1, random.integer(0, 4))) change(server.tables.Invoices, random);
      const fault = random.chance(50) ? deathAt(random) : () => undefined;
      const mend = home.wrapPorts((ports) => withFault(ports, fault));
      const action = run === 2 ? 2 : random.integer(1, 10);
      const { verdict } = await (action === 1
        ? home.rebuild()
        : action <= 3
          ? home.close(random.pick(MONTHS), { force: true })
          : home.sync({ sweep: action > 5 }));
      mend();
      if (verdict === 'failed') tally.deaths++;
      // A run that died may have merged and not yet told the history, which the next one does.
      for (const sql of verdict === 'failed' ? [LIVE] : [LIVE, DERIVED]) {
        seen.push({ atMs: clock.nowMs() + 1000, sql, rows: await home.query(sql) });
      }
    }
    clock.advance(HOUR_MS);
    const last = await home.sync({ sweep: true });
    expect(last.entities[0].problems.filter(({ code }) => code !== 'restated')).toEqual([]);
    await expectAllExact();

    for (const { atMs, sql, rows } of seen) {
      expect(await home.queryAsOf(atMs, sql), new Date(atMs).toISOString()).toEqual(rows);
      tally.answers++;
    }
    const versions = await home.query('SELECT * FROM invoices_history ORDER BY id, _loaded_at');
    const contentOf = ({ posted, amount, modified }: (typeof versions)[0]) => [
      posted,
      amount,
      modified,
    ];
    for (const [index, version] of versions.entries()) {
      const next = versions[index + 1];
      if (next?.id !== version.id) continue;
      expect(`${version._loaded_at}` < `${version._superseded_at}`).toBe(true);
      if (version._was_deleted)
        expect(`${version._superseded_at}` < `${next._loaded_at}`).toBe(true);
      else {
        expect(version._superseded_at).toBe(next._loaded_at);
        expect(contentOf(next)).not.toEqual(contentOf(version));
      }
    }
    const derived = await home.query(DERIVED);
    const booked = seen
      .flatMap(({ rows }) => rows)
      .filter(({ line }) => /^(reported|adjustments) /.test(`${line}`));
    expect(derived, 'what was reported or booked stays').toEqual(expect.arrayContaining(booked));
    await expectClosedMonthsToTie(home, server.tables.Invoices);
    expectVerdict(await home.rebuild(), 'ok');
    expect(await home.query(DERIVED)).toEqual(derived);
  },
  RUNS * 30_000,
);
