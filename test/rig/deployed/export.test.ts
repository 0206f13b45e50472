import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  AWKWARD_IN_PARQUET,
  AWKWARD_TABLE,
  askOutside,
  columnsOfParquet,
} from '../../support/awkward-values.js';
import { loadedDeployment, storeEveryResult } from './scenario.js';

it('exports from Athena the same types and values as from a laptop', async () => {
  const { aws } = await loadedDeployment({
    tables: { Things: AWKWARD_TABLE },
    entity: { maxLag: '3h' },
  });
  storeEveryResult(aws);
  const views = ['things', '_freshness', '_deleted_rows'];
  const { code, stderr } = await aws.cli(['export', '--aws', ...views, '--out', 'out']);
  expect(code, stderr).toBe(0);
  const file = (view: string) => join(aws.folder, 'out', `${view}.parquet`);
  expect(await columnsOfParquet(file('things'))).toEqual(AWKWARD_IN_PARQUET);
  const freshness = `SELECT typeof(is_stale) AS type, date_diff('hour', last_read_at, stale_at) AS hours`;
  expect(await askOutside(`${freshness} FROM '${file('_freshness')}'`)).toEqual([
    { type: 'BOOLEAN', hours: '3' },
  ]);
  expect(await askOutside(`FROM '${file('_deleted_rows')}'`)).toEqual([]);
});
