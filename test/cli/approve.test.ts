import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rename, rm, writeFile } from 'node:fs/promises';
import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { systemClock } from '../../core/base/clock.js';
import { INVOICE_ENTITIES, invoiceTables, purgeInvoices } from '../support/invoices.js';
import { ODataServer } from '../support/odata-server.js';
import { settingsFor } from '../support/scenario.js';
import { MAIN, scratchFolder, truecopy } from './support.js';

it('shows what would leave, offers the lines, and allows only what was named or answered', async () => {
  const server = await ODataServer.start({ tables: invoiceTables(), clock: systemClock });
  const folder = await scratchFolder();
  const written = settingsFor(server, { settings: { entities: INVOICE_ENTITIES } });
  await writeFile(join(folder, 'truecopy.yaml'), stringify(written));
  const run = (args: string, input?: string) => truecopy(folder, args.split(' '), { input });
  await run('sync');
  await run('close 2025-01 --force');
  purgeInvoices(server);
  expect((await run('sync --sweep')).code).toBe(1);

  const asking = spawn(process.execPath, [MAIN, 'approve', 'Invoices'], { cwd: folder });
  onTestFinished(() => void asking.kill());
  const ended = Promise.all([text(asking.stdout), once(asking, 'close')]);
  expect(String(await once(asking.stderr, 'data'))).toContain('Allow 8 deletes');
  expect((await run('sync --sweep')).stdout).toContain('degraded');
  asking.stdin.end('n\ny\n');
  const declined = await ended.then(([stdout, [code]]) => ({ stdout, code }));
  expect(declined).toMatchObject({ code: 1, stdout: expect.not.stringContaining('Lines') });
  expect(declined.stdout).toMatch(/2025-01 \(closed\) │ north +│ EUR +│ +2 │ +6,000\.50 │/);
  expect(declined.stdout).toContain('Closed periods hold 4 of these rows: 2025-01.');
  expect(declined.stdout).toMatch(/│ +3 │ 2025-01-15 │ 3000.25 │ USD/);

  const database = join(folder, '.truecopy', 'copy.duckdb');
  await rename(database, `${database}.away`);
  const blind = await run('approve Invoices,Lines Invoices');
  expect(blind.stdout).toMatch(/could not be asked what they hold.*│ +8 │.*17 rows in Lines/s);
  expect(blind.stderr).toMatch(/Allow 8 deletes in Invoices\?.*Allow 17 deletes in Lines\?/s);
  await rename(`${database}.away`, database);

  const approveFor = (reason: string) =>
    truecopy(folder, ['approve', 'Invoices', '--yes', '--json', '--reason', reason]);
  for (const bad of [' ', '--yes', 'x'.repeat(501)]) expect((await approveFor(bad)).code).toBe(2);
  const order = { by: `${userInfo().username}@${hostname()}`, reason: 'Purged\n\u001b[2J"<b>' };
  const unasked = await approveFor(order.reason);
  expect(unasked.code).toBe(0);
  expect(JSON.parse(unasked.stdout)).toMatchObject({
    entity: 'Invoices',
    approved: true,
    ...order,
    others: [{ entity: 'Lines', offeredWith: 'Invoices', approved: false }],
  });
  expect(unasked.stderr).toContain('Still waiting: 17 deletes in Lines.');

  expect((await run('status')).stdout).toContain(
    `ago by ${order.by}, for the reason "Purged\\n\\u001b[2J\\"<b>".`,
  );

  expect((await run('report --out -')).stdout).toMatch(/8 deletes.*Purged.*&lt;b&gt;/s);

  const both = await run('approve Invoices', 'y\ny\n');
  expect(both.stdout).toMatch(
    /account for 16 of them, and not for the other 1, such as:.*│ +30 │/s,
  );
  expect(both.stdout).toContain('`truecopy sync --sweep --entity invoices,lines`');
  await run('sync --sweep');
  const counts = 'select (select count(*) from invoices), (select count(*) from lines)';
  const left = await truecopy(folder, ['query', counts, '--format', 'csv']);
  expect(left.stdout).toMatch(/\n32,63\n$/);

  await rm(join(folder, '.truecopy', 'state'), { recursive: true });
  await run('sync');
  expect(JSON.parse((await run('status --json')).stdout).entities).toMatchObject([
    { approvals: [{ ...order, rows: 8 }] },
    { approvals: [{ by: order.by, reason: null, rows: 17 }] },
  ]);
});
