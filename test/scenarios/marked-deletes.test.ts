import { expect, it } from 'vitest';
import type { Engine } from '../../core/base/ports.js';
import { statement, tokenFor } from '../../core/warehouse/sql/render.js';
import { crmSettings } from '../../eval/crm/settings.js';
import { openCrm } from '../support/crm.js';
import type { DrivenHome } from '../support/driven-home.js';
import { expireSnapshotsAtOnce } from '../support/finance.js';
import type { Home } from '../support/home.js';
import { expectVerdict, lastRead } from '../support/scenario.js';

/** Makes a billing table that is not ours, and returns a check of it. */
function openBilling(home: Home): Promise<string> {
  return (home as DrivenHome).site.withPorts(async (ports) => {
    const engine = ports.engine as Engine;
    const billing = `"${engine.tablesDatabase}"."billing"`;
    const columns = [{ name: 'account_id', type: 'int' }];
    await engine.execute(statement(engine, 'create-table', { table: 'billing', columns }, 'test'));
    const sql = `INSERT INTO ${billing} ("_key", account_id) VALUES ('INV-1', 3), ('INV-2', 7)`;
    await engine.execute({ sql, token: tokenFor(sql) });
    return `
      SELECT billing."_key" AS invoice, billing.account_id FROM ${billing} billing
      JOIN accounts_all account ON account.id = billing.account_id
      WHERE NOT account.is_active; -- Nobody is invoiced after leaving.`;
  });
}

it('marks a deleted customer at the next key sweep, and alerts while billing holds it', async () => {
  const { crm, origin, home, clock, accounts, poll, night, expectAllExact } = await openCrm({
    accounts: 50,
  });
  home.configure({
    ...crmSettings(crm, origin, { accounts: { deletes: 'mark', keySweepEvery: '1h' } }),
    checks: { no_invoice_to_a_deleted_customer: { sql: await openBilling(home) } },
  });
  const expectVacuumed = expireSnapshotsAtOnce(home);
  const everyAccount = () => home.query('SELECT * FROM accounts_all ORDER BY id');
  const expectAlert = ({ verdict, checks }: Awaited<ReturnType<typeof poll>>) =>
    expect({ verdict, checks }).toMatchObject({
      verdict: 'failed',
      checks: [
        {
          failingRows: 1,
          problems: [
            { code: 'check-failed', message: expect.stringMatching(/INV-2, account_id=7/) },
          ],
        },
      ],
    });
  expectVerdict(await home.sync(), 'ok');
  const beforeMs = clock.nowMs();

  const customer = accounts.row(7);
  accounts.delete(7);
  const found = await poll();
  expect(lastRead(found)).toMatchObject({ kind: 'keys', deleted: 1, audit: expect.any(String) });
  expectAlert(found);
  await expectAllExact();
  const marked = await everyAccount();
  expect(marked).toHaveLength(50);
  expect(marked.filter((row) => !row.is_active)).toMatchObject([
    { ...customer, deleted_at: expect.stringMatching(/^2026-03-02T03:00/) },
  ]);

  expectAlert(await night());
  await expectVacuumed('accounts');
  expectVerdict(await home.rebuild(), 'ok');
  expect(await everyAccount()).toEqual(marked);
  expectAlert(await poll());
  const newest =
    'WITH few AS (SELECT id FROM accounts WHERE id < 9) SELECT id FROM few ORDER BY id DESC';
  expect((await home.queryAsOf(beforeMs, newest)).map(({ id }) => id)).toEqual([
    8, 7, 6, 5, 4, 3, 2, 1,
  ]);

  accounts.restore(7);
  expectVerdict(await night(), 'ok');
  expect(await everyAccount()).toMatchObject(
    accounts.list().map((row) => ({ ...row, is_active: true, deleted_at: null })),
  );
});
