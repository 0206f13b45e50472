import { describe, expect, it } from 'vitest';
import { StatementFailed } from '../../core/base/errors.js';
import type { Engine, MergeTarget, Statement } from '../../core/base/ports.js';
import { DrivenHome } from '../support/driven-home.js';
import { expectExact } from '../support/exact.js';
import { DAY_MS, FakeClock, HOUR_MS } from '../support/fake-clock.js';
import { intercept } from '../support/intercept.js';
import { ODataServer } from '../support/odata-server.js';
import { expectVerdict, ordersTable, range, settingsFor } from '../support/scenario.js';
import { smallStatements } from '../support/small-statements.js';
import { found, verifyOne } from '../support/verify.js';
import { withFault } from './faulty-ports.js';
import { rewindableSite } from './rewindable-site.js';

const ROWS = 50;
const PARTS = 5;
const ALL_ROWS = 'SELECT * FROM orders_history ORDER BY id, _loaded_at';

/** Orders with a history, in a home whose engine takes a fifth of them in a statement. */
async function stage() {
  const clock = new FakeClock();
  const table = ordersTable(ROWS);
  const server = await ODataServer.start({ tables: { Orders: table }, clock });
  const { site, mark, rewind } = await rewindableSite(clock);
  const settings = (entity = {}) => settingsFor(server, { entity: { history: true, ...entity } });
  const home = new DrivenHome(site, settings(), clock, []);
  home.wrapPorts((ports) => ({ ...ports, isSoleWriter: false }));
  const inParts = smallStatements((ROWS * (Object.keys(table.columns).length + 4)) / PARTS);
  home.wrapPorts(inParts);
  const tokens = new Set<string>();
  type Merge = (engine: Engine, statement: Statement, target: MergeTarget) => Promise<void>;
  const onMerge = (instead: Merge) =>
    home.wrapPorts((ports) => ({
      ...ports,
      engine: intercept(ports.engine, (method, args, call) =>
        method === 'merge' ? instead(ports.engine, args[0], args[1]) : call(...args),
      ),
    }));
  onMerge(async (engine, statement, target) => {
    await engine.merge(statement, target);
    tokens.add(statement.token);
  });
  return {
    ...{ clock, server, home, settings, tokens, mark, rewind, onMerge, inParts },
    /** Dies once so many merges have committed: at once, or after the checkpoint that follows. */
    async dieAfter(merges: number, run: () => Promise<unknown>, isSaved = false) {
      let isDead = false;
      const revive = home.wrapPorts((ports) =>
        withFault(ports, ({ name }, moment) => {
          const isMoment =
            moment === 'after' && name === (isSaved ? 'state.write' : 'engine.merge');
          isDead ||= isMoment && tokens.size >= merges;
          return isDead ? new Error('The process died.') : undefined;
        }),
      );
      await run().catch(() => {});
      revive();
      expect(isDead).toBe(true);
      clock.advance(HOUR_MS);
    },
    async expectWhole(rows = ROWS) {
      await expectExact(home, server, 'Orders');
      const history =
        'SELECT count(*) AS n, count(DISTINCT _loaded_at) AS times FROM orders_history';
      expect(await home.query(history)).toEqual([{ n: `${rows}`, times: '1' }]);
      const tables = "SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'orders%'";
      expect(await home.query(tables)).toHaveLength(2);
    },
  };
}

describe('a first load in parts', () => {
  it('shows nothing until it is whole, and goes on after a death between any two statements', async () => {
    const { home, tokens, mark, rewind, dieAfter, expectWhole } = await stage();
    await mark();
    for (const merges of range(1, 2 * PARTS)) {
      await rewind();
      tokens.clear();
      await dieAfter(merges, () => home.sync(), merges % 2 === 1);
      await expect(home.query('SELECT * FROM orders')).rejects.toThrow(/does not exist/);
      expectVerdict(await home.sync(), 'ok');
      expect(tokens.size).toBe(2 * PARTS);
      await expectWhole();
    }
  });

  it.each([2, PARTS - 1])('keeps %i parts where the next fails, for days', async (done) => {
    const { clock, home, tokens, onMerge, expectWhole } = await stage();
    let failed: string | undefined;
    onMerge((engine, statement, target) => {
      if (tokens.size === done) failed ??= statement.token;
      if (statement.token === failed) throw new StatementFailed('Query timeout');
      return engine.merge(statement, target);
    });
    expect(expectVerdict(await home.sync(), 'failed', 'engine-failed')).toContain('is kept');
    clock.advance(3 * DAY_MS);
    expectVerdict(await home.sync(), 'ok');
    expect(tokens.size).toBe(2 * PARTS);
    await expectWhole();
  });

  it('outlasts an error that says nothing of the statement, and two days', async () => {
    const { clock, home, tokens, onMerge, expectWhole } = await stage();
    const restore = onMerge((engine, ...rest) =>
      tokens.size === 2 ? Promise.reject(new Error('socket hang up')) : engine.merge(...rest),
    );
    await home.sync().catch(() => {});
    restore();
    clock.advance(2 * DAY_MS);
    expectVerdict(await home.sync(), 'ok');
    expect(tokens.size).toBe(2 * PARTS);
    await expectWhole();
  });

  it('is not shown where a part wrote nothing', async () => {
    const { clock, home, tokens, onMerge, expectWhole } = await stage();
    const restore = onMerge((engine, { sql, token }, target) =>
      engine.merge({ sql: tokens.size === 1 ? 'SELECT 1' : sql, token }, target),
    );
    expect(expectVerdict(await home.sync(), 'failed', 'engine-failed')).toContain('not 50');
    await expect(home.query('SELECT * FROM orders')).rejects.toThrow(/does not exist/);
    restore();
    clock.advance(HOUR_MS);
    await home.sync({ sweep: true });
    await expectWhole();
  });

  it('starts in another table where its own has gone', async () => {
    const { home, onMerge, dieAfter, expectWhole } = await stage();
    let table = '';
    onMerge((engine, statement, target) => {
      table = `${engine.tablesDatabase}.${target.table}`;
      return engine.merge(statement, target);
    });
    await dieAfter(2, () => home.sync());
    await home.site.withPorts(({ engine }) =>
      engine.execute({ sql: `DROP TABLE ${table}`, token: '' }),
    );
    expectVerdict(await home.sync(), 'ok');
    await expectWhole();
  });

  it('leaves no row behind where other settings make it start again', async () => {
    const { server, home, settings, dieAfter, expectWhole } = await stage();
    await dieAfter(3, () => home.sync());
    server.tables.Orders.delete(...range(1, 10));
    home.configure(settings({ headers: { 'X-Other': 'settings' } }));
    expectVerdict(await home.sync(), 'ok');
    await expectWhole(ROWS - 10);
  });
});

it('rebuilds in parts, goes on after a death between any two, and shows the old table meanwhile', async () => {
  const { clock, server, home, tokens, mark, rewind, dieAfter } = await stage();
  expectVerdict(await home.sync(), 'ok');
  clock.advance(HOUR_MS);
  server.tables.Orders.update(1, { Quantity: 0 });
  expectVerdict(await home.sync(), 'ok');
  const versions = await home.query(ALL_ROWS);
  await mark();
  tokens.clear();
  expectVerdict(await home.rebuild(), 'ok');
  const statements = tokens.size;
  expect(statements).toBeGreaterThanOrEqual(2 * PARTS);

  for (const merges of range(1, statements)) {
    await rewind();
    tokens.clear();
    await dieAfter(merges, () => home.rebuild(), merges % 2 === 0);
    await expectExact(home, server, 'Orders');
    expectVerdict(await home.sync(), 'ok');
    expect(tokens.size).toBe(statements);
    expect(await home.query(ALL_ROWS)).toEqual(versions);
    await expectExact(home, server, 'Orders');
  }
});

it('verifies in parts, one in each turn that is out of time, and finds each difference once', async () => {
  const { server, home, inParts } = await stage();
  expectVerdict(await home.sync(), 'ok');
  const edited = range(11, 30);
  for (const id of edited) server.tables.Orders.updateUnstamped(id, { Quantity: 0 });
  server.tables.Orders.delete(1);
  const compared: string[] = [];
  let turns = 0;
  const result = await verifyOne(
    home,
    {},
    {
      mustYield: () => compared.length > 0 && compared.length < PARTS,
      between: (next) => (turns += next === 'engine' ? 1 : 0),
      wrap: (ports) => ({
        ...ports,
        engine: intercept(inParts(ports).engine, (method, args, call) => {
          if (method === 'query' && args[0].sql.startsWith('WITH suspects'))
            compared.push(args[0].sql);
          return call(...args);
        }),
      }),
    },
  );
  expect(found(result).sort()).toEqual([
    ...edited.map((id) => `different ${id}: quantity`),
    'extra 1',
  ]);
  expect([compared.length, turns]).toEqual([PARTS, PARTS]);
});
