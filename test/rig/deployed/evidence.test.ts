import { expect, it } from 'vitest';
import { AWKWARD_TABLE } from '../../support/awkward-values.js';
import { loadedDeployment, storeEveryResult } from './scenario.js';

it('writes a pack from Athena and S3 that passes the check, with every kind of value', async () => {
  const Things = {
    ...AWKWARD_TABLE,
    columns: { ...AWKWARD_TABLE.columns, Posted: 'Edm.Date' },
    rows: AWKWARD_TABLE.rows?.map((row) => ({ ...row, Posted: '2026-02-10' })),
  };
  const periods = { date: 'Posted', amounts: ['Amount', 'Ratio'], groupBy: ['Paid', 'Fine'] };
  const { aws } = await loadedDeployment({ tables: { Things }, entity: { periods } });
  expect((await aws.cli(['close', '2026-02', '--force', '--aws'])).code).toBe(0);
  storeEveryResult(aws);
  const { code, stderr } = await aws.cli(['evidence', '2026-02', '--aws', '--out', 'pack']);
  expect(code, stderr).toBe(0);
  const check = await aws.cli(['integrity', 'pack', '--json']);
  expect(JSON.parse(check.stdout)).toMatchObject({
    verdict: 'intact',
    entities: [
      {
        rows: Things.rows?.length,
        totals: expect.arrayContaining([expect.objectContaining({ amount: 'ratio' })]),
      },
    ],
  });
});
