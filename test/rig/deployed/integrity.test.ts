import { expect, it } from 'vitest';
import { AWKWARD_TABLE } from '../../support/awkward-values.js';
import { range } from '../../support/scenario.js';
import { runOnTrino } from '../gateway/trino.js';
import { loadedDeployment, storeEveryResult } from './scenario.js';

it('finds the views on Athena equal to a rebuild on DuckDB, until a cell is changed', async () => {
  // Athena shows the last times of so wide a table as text.
  const times = range(1, 137).map((number) => `At${number}`);
  const each = (value: string) => Object.fromEntries(times.map((name) => [name, value]));
  const Things = {
    ...AWKWARD_TABLE,
    columns: { ...AWKWARD_TABLE.columns, Posted: 'Edm.Date' },
    rows: AWKWARD_TABLE.rows?.map((row) => ({ ...row, Posted: '2026-02-10' })),
  };
  const Wide = {
    columns: { Id: 'Edm.Int32', ...each('Edm.DateTimeOffset') },
    key: ['Id'],
    rows: [{ Id: 1, ...each('2026-02-10T01:02:03.456789Z') }],
  };
  const periods = { date: 'Posted', amounts: ['Amount', 'Ratio'], groupBy: 'Paid' };
  const { aws } = await loadedDeployment({
    tables: { Things, Wide },
    settings: { entities: { Things: { periods, history: true }, Wide: {} } },
  });
  const closed = await aws.cli(['close', '2026-02', '--force', '--aws', '--json']);
  const head = /[0-9a-f]{64}/.exec(closed.stdout)?.[0] ?? '';
  storeEveryResult(aws);
  const check = async (...flags: string[]) => {
    const { code, stdout } = await aws.cli(['integrity', '--aws', '--json', ...flags]);
    return { code, ...JSON.parse(stdout) };
  };
  const sound = await check('--head', head);
  expect(sound, JSON.stringify(sound)).toMatchObject({
    code: 0,
    copies: [
      { givenHead: { hash: head }, comparedViews: { length: 6 } },
      { comparedViews: [{ view: 'wide', rows: 1 }] },
    ],
  });

  await runOnTrino(`UPDATE "${aws.places.tablesDatabase}"."wide__1" SET at1 = NULL`);
  expect(await check('--entity', 'Wide')).toMatchObject({
    code: 1,
    copies: [{ damage: [{ object: 'wide', problem: 'differs' }] }],
  });
});
