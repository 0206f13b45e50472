import { expect, it } from 'vitest';
import { DAY_MS } from '../../support/fake-clock.js';
import { invoicesTable } from '../../support/finance.js';
import { deployedScenario, expectOk } from './scenario.js';

it('closes a period, fails a check, and tells of a stale copy with no run, all within its policies', async () => {
  const { server, aws, clock, poll } = await deployedScenario({
    tables: {
      Invoices: invoicesTable([
        [1, '2026-02-10', '100.00'],
        [2, '2026-03-01', '50.00'],
      ]),
    },
    entity: { periods: { date: 'Posted', amounts: 'Amount' }, maxLag: '3h' },
    settings: {
      alerts: { daily: { email: 'finance@example.com', at: '07:00' } },
      checks: { no_credit: { sql: 'SELECT id, amount FROM invoices WHERE amount < 0' } },
    },
  });
  expectOk(aws, await aws.run());
  const closeWith = async (...flags: string[]) => {
    const { code, stdout } = await aws.cli(['close', '2026-02', '--aws', '--json', ...flags]);
    expect(code).toBe(0);
    return JSON.parse(stdout).entities[0];
  };
  const writes = () =>
    aws.gateway.calls.filter(
      ({ service, method, operation }) =>
        operation === 'StartExecution' || (service === 's3' && !['GET', 'HEAD'].includes(method)),
    );
  const writesBefore = writes();
  const draft = await closeWith('--force', '--dry-run');
  expect(draft.totals).toMatchObject([{ group: { currency: 'EUR' }, reported: '100.00' }]);
  expect(writes()).toEqual(writesBefore);
  const closed = await closeWith('--force', '--reason', 'Signed off');
  const started = writes().findLast(({ operation }) => operation === 'StartExecution');
  expect(closed).toMatchObject({
    totals: draft.totals,
    by: expect.stringMatching(/^arn:aws:/),
    reason: 'Signed off',
    runId: JSON.parse(`${started?.body}`).name,
  });

  server.tables.Invoices.update(1, { Amount: '-1.00' });
  // Only this run finds the restatement, and SNS refuses its email.
  aws.gateway.services.sns = async () => ({
    status: 403,
    body: '<ErrorResponse><Error><Code>AuthorizationError</Code></Error></ErrorResponse>',
  });
  expect(await poll()).toMatchObject({ status: 'FAILED', error: 'AuthorizationErrorException' });
  delete aws.gateway.services.sns;
  expect(await poll()).toMatchObject({ status: 'FAILED', error: 'RunFailed' });
  expect(aws.alerts).toMatchObject([
    {
      subject: expect.stringContaining('URGENT'),
      message: expect.stringMatching(/returns 1 row\. `truecopy status --aws`.*restated/s),
    },
  ]);

  clock.shiftMs += DAY_MS;
  const { Target } = aws.template
    .all('Scheduler::Schedule')
    .find(({ Name }) => Name === aws.places.watchSchedule);
  const queries = aws.gateway.athena.queries.length;
  for (const _ of ['due', 'told already']) {
    const watch = await aws.functions.supervise.call(JSON.parse(Target.Input), clock.shiftMs);
    expect(watch.error).toBeUndefined();
  }
  expect(aws.gateway.athena.queries).toHaveLength(queries);
  expect(aws.alerts.slice(1)).toMatchObject([
    { message: expect.stringContaining('lag-exceeded') },
    {
      message: expect.stringMatching(
        /no_credit is FAILING.*Last period closed: 2026-02.*integrity --head [0-9a-f]{64}/s,
      ),
    },
  ]);
});
