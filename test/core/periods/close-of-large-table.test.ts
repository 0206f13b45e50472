import { expect, it } from 'vitest';
import { loadedCrm } from '../../support/crm.js';
import { DAY_MS } from '../../support/fake-clock.js';
import { expectVerdict } from '../../support/scenario.js';

it('closes no period while a night has read only a share of its older rows', async () => {
  const periods = { date: 'business_date', amounts: 'amount' };
  const { home, clock, activities, night } = await loadedCrm({
    activities: 60,
    historyDays: 28,
    settings: { activities: { periods, revisionWindow: '2d' } },
  });
  activities.edit(45, { amount: '1000000.00' });
  clock.advance(DAY_MS / 2);
  expectVerdict(await night(), 'ok');
  expect(await home.query('SELECT id FROM activities WHERE amount = 1000000')).toEqual([]);

  expect(expectVerdict(await home.close('2026-02'), 'failed')).toContain('sweep of every row');
  await home.sync({ sweep: true });
  expectVerdict(await home.close('2026-02'), 'ok');
  expect(
    await home.query('SELECT id FROM activities_reported WHERE amount = 1000000'),
  ).toHaveLength(1);
});
