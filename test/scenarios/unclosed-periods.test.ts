import { expect, it } from 'vitest';
import { DAY_MS } from '../support/fake-clock.js';
import { invoicesTable } from '../support/finance.js';
import { expectVerdict, loadedScenario } from '../support/scenario.js';

it('watches a past period that was never closed, from the end of its revision window', async () => {
  const { home, server, clock, poll } = await loadedScenario({
    tables: {
      Invoices: invoicesTable([
        [1, '2026-01-05', '1000.00'],
        [2, '2026-02-05', '10.00'],
      ]),
    },
    entity: { periods: { date: 'Posted', amounts: 'Amount', watchUnclosed: true } },
    settings: { calendar: { timeZone: 'Europe/Berlin' } },
  });
  const { Invoices } = server.tables;
  Invoices.update(1, { Amount: '1004.00' });
  Invoices.update(2, { Amount: '200.00' });
  expectVerdict(await poll(), 'ok');

  clock.advance(14 * DAY_MS);
  Invoices.update(1, { Amount: '1002.00' });
  Invoices.update(2, { Amount: '202.00' });
  expect(
    expectVerdict(await poll(), 'degraded', 'restated')
      .split('\n')
      .slice(0, 3),
  ).toEqual([
    'A period that was never closed has changed by over 0.5% since its revision window ended.',
    '2026-01, currency EUR: amount net +2.00 (+0.20%) and gross 6.00 (0.60%) of the 1,000.00 that it held.',
    '2026-02, currency EUR: amount net +2.00 (+1.00%) and gross 2.00 (1.00%) of the 200.00 that it held.',
  ]);
  const statements = home.statementCount;
  expectVerdict(await poll(), 'ok');
  expect(home.statementCount).toBe(statements);
  expect(await home.query('SELECT id FROM invoices_reported')).toEqual([]);
});
