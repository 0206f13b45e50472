import { expect, it } from 'vitest';
import { sendDailyEmail } from '../../core/monitor/alerts/daily-email.js';
import { closeSummariesOf } from '../../core/monitor/health/closed-periods.js';
import { readEntityState } from '../../core/storage/state/load.js';
import { invoicesTable } from '../support/finance.js';
import { intercept } from '../support/intercept.js';
import { expectVerdict, loadedScenario } from '../support/scenario.js';

const periods = { date: 'Posted', amounts: 'Amount', watchUnclosed: true };
const FISCAL = {
  P1: { from: '2025-12-28', to: '2026-01-24' },
  P2: { from: '2026-01-25', to: '2026-03-28' },
};

it.each([false, true])(
  'neither repeats nor loses an alert in a rebuild or with the state, where the period is closed: %s',
  async (isClosed) => {
    const { home, server, poll } = await loadedScenario({
      tables: { Invoices: invoicesTable([[1, '2026-01-05', '1000.00']]) },
      entity: { periods },
      settings: { calendar: { periods: FISCAL } },
    });
    if (isClosed) expectVerdict(await home.close('P1'), 'ok');
    const change = (Amount: string) => server.tables.Invoices.update(1, { Amount });
    const loseState = () => home.removeObject('state/entities/invoices.json');
    change('1006.00');
    expect(expectVerdict(await poll(), 'degraded', 'restated').match(/^P1/gm)).toHaveLength(1);
    change('1007.00');
    expectVerdict(await poll(), 'ok');
    expectVerdict(await home.rebuild(), 'ok');
    await loseState();
    expectVerdict(await poll(), 'ok');

    // The merge is on record, but its run fails before it is weighed.
    change('1011.00');
    const restore = home.wrapPorts((ports) => ({
      ...ports,
      engine: intercept(ports.engine, (method, args, call) => {
        if (method === 'query' && args[0].sql.includes('_reviewed_')) throw new Error('Killed.');
        return call(...args);
      }),
    }));
    expect(expectVerdict(await poll(), 'failed')).not.toContain('gross');
    restore();
    await loseState();
    expect(expectVerdict(await poll(), 'degraded', 'restated')).toContain('gross 11.00');
    expectVerdict(await poll(), 'ok');
  },
);

it("takes no company's first load for a change, and a later close starts afresh", async () => {
  const invoices = invoicesTable([
    [1, '2026-01-05', '1.00', 'north'],
    [2, '2026-01-05', '2.00', 'south'],
  ]);
  const { home, server, sweep, clock } = await loadedScenario({
    tables: { Invoices: { ...invoices, key: ['Currency', 'Id'] } },
    entity: { periods, companyColumn: 'Currency', companies: ['north', 'south'] },
    settings: { alerts: { daily: { email: 'finance@example.com' } } },
  });
  server.tables.Invoices.update(['south', 2], { Amount: '0.00' });
  server.tables.Invoices.insert({ Id: 3, Posted: '2026-02-27', Amount: '4.00', Currency: 'south' });
  expect(expectVerdict(await sweep(), 'degraded', 'restated')).toContain('south: amount net -2.00');
  expectVerdict(await home.close('2026-01'), 'ok');
  const state = await readEntityState('invoices', home);
  expect(closeSummariesOf(state)).toMatchObject([{ restatedAt: null }]);

  const emails: { body: string }[] = [];
  const ports = { objects: home.objects, state: home.state, clock } as any;
  await sendDailyEmail(home.settings, ports, async (email) => void emails.push(email));
  const [{ body }] = emails;
  expect(body).toContain(`Restated since the last email: 2026-01\n  Head: ${state.ledgerHash}`);
  expect(body).toMatch(new RegExp(`\ntruecopy integrity --head ${state.ledgerHash}$`));
});
