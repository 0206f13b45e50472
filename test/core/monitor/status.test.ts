import { describe, expect, it } from 'vitest';
import { formatStatus } from '../../../cli/output/status.js';
import { storeVerification } from '../../../core/storage/verify/result.js';
import { DAY_MS, HOUR_MS } from '../../support/fake-clock.js';
import { invoicesTable } from '../../support/finance.js';
import { reportIn, statusIn } from '../../support/health.js';
import type { Home } from '../../support/home.js';
import { intercept } from '../../support/intercept.js';
import {
  expectVerdict,
  loadedScenario,
  openScenario,
  order,
  ordersTable,
  range,
} from '../../support/scenario.js';

/** The verdict, then each open item as its code and command. */
async function summary(home: Home): Promise<string[]> {
  const { verdict, entities, open } = await statusIn(home);
  const items = [...open, ...entities.flatMap((entity) => entity.open)];
  return [verdict, ...items.map(({ code, command }) => `${code}: ${command}`)];
}

describe('status', () => {
  it('follows a refusal to its end, and each command that it names is the next step', async () => {
    const { home, server, clock, poll, sweep } = await openScenario({
      tables: { Orders: ordersTable(40) },
    });
    expect(await summary(home)).toEqual([
      'degraded',
      'never-synced: truecopy sync --entity orders',
    ]);
    await home.sync();
    expect(await summary(home)).toEqual(['ok']);

    server.tables.Orders.delete(...range(1, 10));
    expectVerdict(await sweep(), 'refused');
    expectVerdict(await poll(), 'degraded');
    expect(await summary(home)).toEqual(['refused', 'deletes-refused: truecopy approve orders']);
    await home.approve('Orders');
    expect((await summary(home))[1]).toBe('deletes-refused: truecopy sync --sweep --entity orders');
    await sweep();
    const statements = home.statementCount;
    const time = '2026-03-02T11:00:00.000Z';
    expect((await statusIn(home)).entities).toMatchObject([
      { verdict: 'ok', rows: 30, lastReadAt: time, lastSweepAt: time, lastVerify: null, open: [] },
    ]);
    const { incidents, deletes } = await reportIn(home);
    expect(incidents).toMatchObject([
      { code: 'deletes-refused', verdict: 'refused', runs: 2, clearedAt: time },
    ]);
    expect(deletes).toMatchObject([{ deleted: 10, refusals: 2 }]);
    expect(home.statementCount).toBe(statements);

    clock.advance(2 * DAY_MS);
    expect(await summary(home)).toEqual([
      'degraded',
      'lag-exceeded: truecopy sync --entity orders',
    ]);
    await home.rebuild();
    expect(await statusIn(home)).toMatchObject({ verdict: 'degraded', entities: [{ rows: 30 }] });
    await poll();

    const found = { view: 'orders', runId: 'v', against: null, sample: null, endedAt: time };
    await storeVerification(home.objects, { ...found, verdict: 'different', wrongRows: 2 } as any);
    expect(await summary(home)).toEqual([
      'different',
      'verify-different: truecopy verify --entity orders',
    ]);
    await storeVerification(home.objects, { ...found, verdict: 'exact', wrongRows: 0 } as any);
    expect(await summary(home)).toEqual(['ok']);
    const sampled = { verdict: 'exact', sample: { rows: 5 }, endedAt: '2026-03-04T11:00:00.000Z' };
    await storeVerification(home.objects, { ...found, ...sampled } as any);
    expect((await statusIn(home)).entities).toMatchObject([
      { lastVerify: sampled, lastFullVerifyAt: time },
    ]);
  });

  it('tells a shared failure once, and a rebuild does not hide it', async () => {
    const { home, poll } = await loadedScenario({
      tables: { Orders: ordersTable(2), Jobs: ordersTable(2) },
    });
    home.wrapPorts((ports) => ({
      ...ports,
      source: {
        ...ports.source,
        http: async () => ({ status: 400, headers: {}, body: Buffer.from('\x1b[2J') }),
      },
    }));
    expectVerdict(await poll(), 'failed');
    const text = formatStatus(await statusIn(home));
    expect(text.match(/To clear it.*/g)).toEqual(['To clear it: truecopy sync']);
    expect(text).not.toContain('\x1b');
    expectVerdict(await home.rebuild({ entities: ['Jobs'] }), 'ok');
    expect((await statusIn(home)).entities[1]).toMatchObject({ verdict: 'failed', open: [{}] });
  });

  it('shows a failed check', async () => {
    const { home } = await openScenario({
      tables: { Orders: ordersTable(2) },
      settings: { checks: { no_large: { sql: 'select id from orders where quantity > 3' } } },
    });
    expect(formatStatus(await statusIn(home))).toContain('Checks: not run yet.');
    await home.sync();
    expect(await summary(home)).toEqual(['failed', 'check-failed: truecopy sync']);
    expect(formatStatus(await statusIn(home))).toContain('Checks: 0 of 1 passed');
  });

  it('shows a closed period and its restatement, and a refused close is no failed run', async () => {
    const { home, server, poll } = await loadedScenario({
      tables: { Invoices: invoicesTable([[1, '2026-01-20', '100.00']]) },
      entity: { periods: { date: 'Posted', amounts: ['Amount'] } },
    });
    expectVerdict(await home.close('2026-02'), 'failed', 'close-refused');
    expectVerdict(await home.close('2026-01'), 'ok');
    server.tables.Invoices.update(1, { Amount: '150.00' });
    await poll();
    const { status, activity } = await reportIn(home);
    expect(formatStatus(status)).toMatch(/invoices: 2026-01 was closed .* Restated: 2026-01 \(/);
    expect(activity.intervals.map((each) => each.runsRefusedOrFailed)).toEqual([0, 0]);
  });

  it('shows a run that died, and the next run records it once', async () => {
    const { home, server, clock, poll } = await loadedScenario({
      tables: { Orders: ordersTable(2) },
    });
    server.tables.Orders.insert(order(3));
    const revive = home.wrapPorts((ports) => ({
      ...ports,
      objects: intercept(ports.objects, (method, args, call) =>
        method === 'put' && args[0].startsWith('runs/')
          ? Promise.reject(new Error('Killed.'))
          : call(...args),
      ),
    }));
    const { runId } = await poll();
    revive();
    expect((await statusIn(home)).entities[0].runUnderWay).toMatchObject({ runId });
    clock.advance(HOUR_MS);
    expect(await summary(home)).toEqual(['failed', 'run-failed: truecopy sync --entity orders']);

    await poll();
    await poll();
    expect(await statusIn(home)).toMatchObject({ verdict: 'ok', entities: [{ rows: 3 }] });
    const runs = await home.query('SELECT run_id, verdict FROM _runs ORDER BY started_at');
    expect(runs.map(({ verdict }) => verdict)).toEqual(['ok', 'failed', 'ok', 'ok']);
    expect(runs[1].run_id).toBe(runId);
    expect(await home.query('SELECT sum(inserted) AS n FROM _reads')).toEqual([{ n: '3' }]);
  });
});
