import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, it, onTestFinished } from 'vitest';
import { formatVerification } from '../../../cli/commands/verify/verification.js';
import { createErp } from '../../../eval/erp/erp.js';
import { erpSettings } from '../../../eval/erp/settings.js';
import { DEMO_CLIENT } from '../../../eval/erp/sign-in.js';
import { serveErp } from '../../../eval/erp/transports.js';
import { bundledMess } from '../../../eval/mess.js';
import { simulatePlant } from '../../../eval/plant/simulate.js';
import { writeExtract } from '../../../eval/report/export.js';
import { runTrial } from '../../../eval/trial.js';
import { FakeClock } from '../../support/fake-clock.js';
import { openHome } from '../../support/home.js';
import { openScenario, ordersTable } from '../../support/scenario.js';
import { verifyAll, verifyOne } from '../../support/verify.js';
import { scratchFolder } from '../support.js';

it("gives the eval's own figures for the naive extractor's files, as CSV and as Parquet", async () => {
  const plan = { seed: 1, mess: bundledMess(), days: 8, pollHours: 12 };
  const { extract, ...score } = await runTrial({
    ...plan,
    extractor: 'naive',
    returnsExtract: true,
  });
  expect(Math.min(score.stale, score.deletedButKept)).toBeGreaterThan(0);
  const folder = await scratchFolder();
  await writeExtract(extract, folder);

  const history = simulatePlant(plan.seed, plan.mess, plan.days);
  const clock = new FakeClock();
  const erp = await serveErp(createErp({ ...plan, history, clock, replayMs: () => history.endMs }));
  onTestFinished(erp.close);
  const credentials = { clientId: DEMO_CLIENT.id, clientSecret: DEMO_CLIENT.secret };
  const home = await openHome(erpSettings(erp.origin), { clock, credentials });

  const entities = await verifyAll(home, { against: [folder] });
  const total = (count: string) => entities.reduce((sum, entity) => sum + entity[count], 0);
  expect(['sourceRows', 'missing', 'different', 'extra', 'wrongCells'].map(total)).toEqual([
    score.rows,
    score.missed,
    score.stale,
    score.deletedButKept,
    score.wrongCells,
  ]);
  expect(
    formatVerification({ runId: 'run', verdict: 'different', completeness: 'proven', entities }),
  ).toContain(`The extract differs from the source in ${total('wrongRows')} rows`);

  const [csv, parquet] = ['csv', 'parquet'].map((type) => join(folder, `JobCosts.${type}`));
  const database = await DuckDBInstance.create(':memory:');
  onTestFinished(() => database.closeSync());
  await (await database.connect()).run(`COPY (FROM '${csv}') TO '${parquet}'`);
  const { wrongRows, differentByColumn } = entities.find(({ view }) => view === 'job_costs');
  expect(await verifyOne(home, { against: [parquet] })).toMatchObject({
    wrongRows,
    differentByColumn,
  });
});

it('names what a spreadsheet did to a file, and takes no stale time for a wrong zone', async () => {
  const time = '2026-01-15T12:00:30Z';
  const { home } = await openScenario({
    tables: {
      Parts: {
        columns: {
          Code: 'Edm.String',
          Name: 'Edm.String',
          Made: 'Edm.DateTimeOffset',
          Sold: 'Edm.DateTimeOffset',
        },
        key: ['Code'],
        rows: ['007', 'A', 'B', 'C'].map((Code) => ({
          Code,
          Name: 'M8 nut',
          Made: time,
          Sold: time,
        })),
      },
    },
  });
  const file = join(await scratchFolder(), 'parts.csv');
  const saved = ['7', 'A', 'B'].map((code) => `${code},M8 nut,2026-01-15 12:00,${time}\n`).join('');
  const last = `C,M8\u00a0nut,${time},2026-01-15 10:00:30\n`;
  await writeFile(file, `Code,Name,Made,Sold\n${saved}${last}Total,,,\n`);
  const result = await verifyOne(home, { against: [file] });
  expect(result).toMatchObject({ missing: 1, extra: 2, differentByColumn: { made: 2, sold: 1 } });
  expect(result.notices.toSorted()).toEqual([
    expect.stringMatching(/^In 1 row, code holds the source's key as a spreadsheet respells it/),
    expect.stringMatching(/^In 1 row, name holds the source's text with look-alike/),
    expect.stringMatching(/^In 2 rows, made holds the source's time without its last digits/),
    expect.stringMatching(/^The row "Total" counts as extra/),
  ]);
});

it('calls no file exact whose values or rows it could not compare', async () => {
  const { home, server } = await openScenario({
    tables: { Orders: ordersTable(2), Quotes: ordersTable(1) },
  });
  const file = join(await scratchFolder(), 'orders.csv');
  const check = async (text: string, ignore?: string[]) => {
    await writeFile(file, text);
    const { verdict, problems } = await verifyOne(home, { against: [file], ignore });
    return [verdict, ...problems.map(({ message }) => message)].join(' ');
  };
  const renamed = 'Id,Quantity,Net Value\n1,3,9\n2,6,9\n';
  expect(await check('Id,Betrag\n1,9\n2,9\n')).toMatch(/^inconclusive .*Betrag.*amount/);
  expect(await check(renamed)).toMatch(/^inconclusive .*--ignore "Net Value"/);
  expect(await check(renamed, ['net_value'])).toBe('exact');
  expect(await check('Id,,Quantity\n1,9,3\n2,9,6\n')).toMatch(/^inconclusive .*column_2/);
  expect(await check('Id\n1\n2\n')).toMatch(/^inconclusive No value .* but its key/);
  expect(await check('Id\n1\n2\n', ['customer', 'quantity', 'amount', 'modified'])).toBe('exact');
  expect(await check('Id\n1\n')).toMatch(/^different/);
  expect(await check('Id,Quantity\n1,3\n,5\n2,6\n')).toMatch(/^inconclusive .*no key.*line 3/);
  expect(await check('Id,Customer,_run_id\n1,Customer 1,r\n2,Customer 2,r\n,Total,\n')).toBe(
    'exact',
  );

  const rest = '2026-01-15T12:00:00Z,north';
  const whole = `Id,Customer,Quantity,Amount,Modified,Region\n1,Customer 1,3,1.25,${rest}\n2,Customer 2,6,2.25,${rest}\n`;
  expect(await check(whole)).toBe('exact');
  server.on('page', async (_, answer) => {
    const reply = await answer();
    const value = reply.rows.map((row) => ({ ...row, Region: 'south' }));
    return { body: JSON.stringify({ value, '@odata.count': reply.count }) };
  });
  expect(await check(whole)).toMatch(/^inconclusive The file has Region/);

  await expect(verifyAll(home, { against: [file], entity: ['Orders', 'Quotes'] })).rejects.toThrow(
    'No file is named after Quotes',
  );
});
