import { expect, it } from 'vitest';
import { systemClock } from '../../core/base/clock.js';
import { openProject } from '../support/command-line.js';
import { invoicesTable } from '../support/finance.js';
import { ODataServer } from '../support/odata-server.js';
import { settingsFor } from '../support/scenario.js';

it('closes a month, tells of its restatement, and shows the past', async () => {
  const tables = {
    Invoices: invoicesTable([
      [1, '2020-01-05', '100.00'],
      [2, '2020-01-06', '7.00', 'USD'],
      [3, null, '1.00'],
    ]),
  };
  const server = await ODataServer.start({ tables, clock: systemClock });
  const entity = { periods: { date: 'Posted', amounts: 'Amount', groupBy: 'Currency' } };
  const checks = { none_negative: { sql: 'SELECT id FROM invoices WHERE amount < 0' } };
  const { run } = await openProject(settingsFor(server, { entity, settings: { checks } }));
  const saying = (text: RegExp) => expect.stringMatching(text);

  expect(await run('close', '2020-01')).toMatchObject({
    exitCode: 1,
    stderr: saying(/has no copy.*--aws/),
  });
  expect(await run('sync')).toMatchObject({ exitCode: 0, stdout: saying(/1 of 1 check passed/) });
  expect(await run('close', 'January')).toMatchObject({
    exitCode: 2,
    stderr: saying(/not a month/),
  });
  expect(await run('close', '2020-01')).toMatchObject({
    exitCode: 0,
    stdout: saying(/invoices_reported.*2020-01.*EUR.*amount.* 100\.00.*\n.*USD.* 7\.00/),
    stderr: saying(/No period holds 1 row, whose Posted is empty.*\n.*closed with 2 rows/),
  });
  const before = new Date().toISOString();
  server.tables.Invoices.update(1, { Amount: '-1.00' });
  expect(await run('sync')).toMatchObject({
    exitCode: 1,
    stderr: saying(/none_negative: \[check-failed\].*\n {2}id=1\nInvoices: \[restated\]/),
  });
  expect(
    await run('query', 'select amount from invoices where id = 1', '-f', 'csv', '--as-of', before),
  ).toMatchObject({
    stdout: saying(/^amount\s+100.00\s+$/),
    stderr: `As of ${before}.\n`,
  });
});

it('says what a forced close overruled', async () => {
  const tables = { Invoices: invoicesTable([[1, '2020-01-05', '100.00']]) };
  const server = await ODataServer.start({ tables, clock: systemClock });
  const entity = { periods: { date: 'Posted', amounts: 'Amount' }, revisionWindow: '365d' };
  const { run } = await openProject(settingsFor(server, { entity }));
  await run('sync');
  const recent = new Date(Date.now() - 40 * 86_400_000).toISOString().slice(0, 7);

  const { exitCode, stderr } = await run('close', recent, '--force');
  expect(stderr).toMatch(/^Invoices: \[overruled\] Edits to .* may still arrive/m);
  expect(exitCode).toBe(0);
  expect((await run('close', recent, '--force')).stderr).not.toContain('overruled');
});

it('closes no entity, even by force, while the zone of one is a guess', async () => {
  const tables = {
    Bills: invoicesTable([[1, '2020-01-05', '1.00']]),
    Invoices: invoicesTable(
      [
        [1, '2020-01-01T00:00:00+01:00', '110.00'],
        [2, '2020-02-01T00:00:00+01:00', '5000.00'],
      ],
      'Edm.DateTimeOffset',
    ),
  };
  const server = await ODataServer.start({ tables, clock: systemClock });
  const entity = { periods: { date: 'Posted', amounts: 'Amount' } };
  const { run } = await openProject(settingsFor(server, { entity }));
  await run('sync');
  const { exitCode, stdout, stderr } = await run('close', '2020-01', '--force', '--json');
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/Invoices: .*2 rows.*`calendar: \{ timeZone: Europe\/Berlin \}`/);
  expect(stderr).not.toContain('--force');
  expect(JSON.parse(stdout).entities).toMatchObject([{ closedAt: null }, { closedAt: null }]);
});
