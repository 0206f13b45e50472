import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { checkPack } from '../../cli/pack/check-pack.js';
import { systemClock } from '../../core/base/clock.js';
import { januaryInvoices, RULE } from '../support/archives.js';
import { INVOICE_ENTITIES, invoiceTables, purgeInvoices } from '../support/invoices.js';
import { ODataServer, type ServerOptions } from '../support/odata-server.js';
import { range, settingsFor } from '../support/scenario.js';
import { loadedCopy, PERIODS } from './evidence/support.js';
import { scratchFolder, truecopy } from './support.js';

async function synced(tables: ServerOptions['tables'], entities: object) {
  const server = await ODataServer.start({ tables, clock: systemClock });
  const folder = await scratchFolder();
  const written = settingsFor(server, { settings: { entities } });
  await writeFile(join(folder, 'truecopy.yaml'), stringify(written));
  const run = (args: string, input?: string) => truecopy(folder, args.split(' '), { input });
  expect((await run('sync')).code).toBe(0);
  return { server, run };
}

it('certifies by its text, its JSON and its exit code, and then reports what was archived', async () => {
  const entities = { Invoices: { stamp: 'Modified', archive: RULE } };
  const { server, run } = await synced({ Invoices: januaryInvoices() }, entities);
  const { Invoices } = server.tables;
  Invoices.updateUnstamped(99, { Amount: '0.01' });
  expect(await run('verify --archive')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(
      "Certified: invoices holds every cell of the source's 40 rows whose Posted is before 2026-01-11.",
    ),
  });
  Invoices.updateUnstamped(99, { Amount: '99.00' });
  Invoices.update(1, { Amount: '0.01' });
  const { code, stdout } = await run('verify --archive --json');
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { verdict: 'exact', isCertified: false }]);

  Invoices.delete(...range(1, 30));
  expect((await run('sync --sweep')).stdout).toMatch(/Deleted │ Archived │.*│ +0 │ +30 │/s);
  expect((await run('status')).stdout).toMatch(/│ +70 │.*it also holds 30 archived rows/s);
  expect((await run('dbt')).stdout).toContain('name: _archived_at');
  expect((await run('integrity')).code).toBe(0);
});

it('keeps the refused rows and offers their lines', async () => {
  const { server, run } = await synced(invoiceTables(), INVOICE_ENTITIES);
  await run('close 2025-01 --force');
  purgeInvoices(server);
  expect((await run('sync --sweep')).stderr).toContain('`--keep`');
  const { stdout, stderr } = await run('approve Invoices --keep', 'y\ny\n');
  expect(stdout).toContain('archived rows make no adjustment');
  expect(stderr).toMatch(/archiving of 8 rows in Invoices\?.*archiving of 17 rows in Lines\?/s);
  expect((await run('sync --sweep')).code).toBe(0);
  expect(JSON.parse((await run('status --json')).stdout).entities).toMatchObject([
    { archivedRows: 8, approvals: [{ rows: 8, isKept: true }] },
    { archivedRows: 17 },
  ]);
  expect((await run('integrity')).code).toBe(0);
});

it('proves a month whose rows were archived before and after its close', async () => {
  const tables = { Invoices: januaryInvoices() };
  const copy = await loadedCopy({ tables, entity: { archive: RULE, periods: PERIODS } });
  copy.server.tables.Invoices.delete(...range(1, 20));
  await copy.sweep();
  await copy.close();
  copy.server.tables.Invoices.delete(...range(21, 40));
  await copy.sweep();
  const { verdict, entities } = await checkPack((await copy.evidence()).folder);
  expect([verdict, entities[0].totals]).toMatchObject(['intact', [{ total: '5050.00' }]]);
});
