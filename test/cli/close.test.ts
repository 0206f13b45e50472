import { createHash } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { laptopIdentity } from '../../cli/laptop/identity.js';
import { systemClock } from '../../core/base/clock.js';
import { resolveSettings } from '../../core/settings/parse.js';
import { planTurns } from '../../lambdas/contract/run.js';
import { openProject } from '../support/command-line.js';
import { invoicesTable } from '../support/finance.js';
import { ODataServer } from '../support/odata-server.js';
import { settingsFor } from '../support/scenario.js';

const periods = { date: 'Posted', amounts: 'Amount' };

async function loadedProject(entity: object = {}) {
  const tables = {
    Invoices: invoicesTable([
      [1, '2020-01-05', '100.00'],
      [2, '2020-01-06', '-7.00', 'USD'],
      [3, null, '1.00'],
    ]),
    Bills: invoicesTable([[1, '2020-01-05', '5.00']]),
  };
  const server = await ODataServer.start({ tables, clock: systemClock });
  const project = await openProject(settingsFor(server, { entity: { periods, ...entity } }));
  await project.run('sync');
  const close = async (...args: string[]) => {
    const { stdout, ...ending } = await project.run('close', '2020-01', '--json', ...args);
    return { ...JSON.parse(stdout), ...ending };
  };
  return { ...project, server, close, data: join(project.folder, '.truecopy') };
}

/** Of each file and folder, so that a lock that came and went shows too. */
async function changeTimesIn(folder: string) {
  const names = ['.', ...(await readdir(folder, { recursive: true }))];
  return Promise.all(names.map(async (name) => [name, (await stat(join(folder, name))).mtimeMs]));
}

it('shows what a close would lock, then records who closed it and why, and prints the heads', async () => {
  const { run, close, data, folder } = await loadedProject();
  const before = await changeTimesIn(data);
  const draft = await close('--dry-run');
  expect(await changeTimesIn(data)).toEqual(before);
  expect(draft).toMatchObject({ exitCode: 0, verdict: 'ok', dryRun: true });
  expect(draft.stderr).toMatch(/2 rows to lock.*No period holds 1 row.*would be closed\.\n$/s);
  expect(draft.entities[0]).toMatchObject({
    closedAt: null,
    rows: 2,
    rowsInNoPeriod: 1,
    head: null,
  });

  const order = {
    by: `${os.userInfo().username}@${os.hostname()}`,
    reason: "O'K <b>`x`\n\u001b[2J",
  };
  const closed = await close('--reason', order.reason);
  const totalsOf = ({ entities }) => entities.map(({ totals }) => totals);
  expect(totalsOf(closed)).toEqual(totalsOf(draft));
  expect(closed.entities[0].totals).toMatchObject([
    { group: { currency: 'EUR' }, reported: '100.00' },
    { group: { currency: 'USD' }, reported: '-7.00' },
  ]);
  const heads: string[] = [];
  for (const result of closed.entities) {
    const ledger = join(data, 'raw', result.view, 'ledger');
    const record = await readFile(join(ledger, (await readdir(ledger)).sort().at(-1) ?? ''));
    heads.push(createHash('sha256').update(record).digest('hex'));
    expect(JSON.parse(`${record}`).close).toMatchObject({ ...order, runId: result.runId });
    expect(result).toMatchObject({ ...order, head: heads.at(-1), runId: expect.any(String) });
  }

  const quoted = `by ${order.by}, for the reason "O'K <b>\`x\`\\n\\u001b[2J".`;
  const again = await run('close', '2020-01', '--reason', 'Another');
  expect(again.stdout).toContain(`invoices: 2020-01 was closed ${quoted}`);
  expect(again.stdout).toContain(`\ntruecopy integrity --head ${heads.join(',')}\n`);
  const [, ...pasted] = again.stdout.trim().split('\n').at(-1)?.split(' ') ?? [];
  expect((await run(...pasted)).exitCode).toBe(0);
  expect(JSON.parse((await run('status', '--json')).stdout).entities).toMatchObject(
    heads.map((head) => ({ head, closedPeriods: [order] })),
  );
  await run('report', '--out', 'report.html');
  const page = await readFile(join(folder, 'report.html'), 'utf8');
  expect(page).toContain('O&#39;K &lt;b&gt;&#x60;x&#x60;\\n\\u001b[2J');
});

it('ends a dry run as the close would end', async () => {
  const { run, close, server } = await loadedProject();
  server.tables.Bills.update(1, { Amount: 'n/a' });
  await run('sync');
  for (const [flags, exitCode] of [
    [[], 1],
    [['--force'], 3],
  ] as const) {
    const draft = await close('--dry-run', ...flags);
    const real = await close(...flags);
    expect([draft.exitCode, real.exitCode]).toEqual([exitCode, exitCode]);
    const told = ({ entities }) => entities.map((each) => [each.objections, each.overruled]);
    expect(told(draft)).toEqual(told(real));
    expect(draft.entities[0].totals).toHaveLength(2);
  }
});

it('closes no entity, even by force, while the currency of one is not copied', async () => {
  const { close } = await loadedProject({ exclude: ['Currency'] });
  for (const flags of [['--dry-run'], []]) {
    const { exitCode, verdict, stderr, entities } = await close('--force', ...flags);
    expect([exitCode, verdict]).toEqual([1, 'refused']);
    expect(stderr).toContain('`oneCurrency: true`');
    expect(entities).toMatchObject(Array(2).fill({ closedAt: null, totals: [] }));
  }
});

it('names a user who has no entry in passwd by number', () => {
  const userInfo = vi.spyOn(os, 'userInfo').mockImplementation(() => {
    throw new Error('uv_os_get_passwd returned ENOENT');
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    userInfo.mockRestore();
    syncBuiltinESMExports();
  });
  expect(laptopIdentity()).toBe(`uid-${process.getuid?.()}@${os.hostname()}`);
});

it("takes a close on AWS with or without an identity, and bounds the reason's length", () => {
  const source = { url: 'https://erp.example.com', protocol: 'odata-v4' };
  const settings = resolveSettings({ name: 'erp', source, entities: { A: { periods } } }, 'x.yaml');
  const plan = (action: object) =>
    planTurns({ executionName: 'by-hand', executionArn: 'arn', input: { action } }, settings).turns;
  for (const action of [{ close: '2020-01' }, { close: '2020-01', by: 'ada', reason: 'Done' }])
    expect(plan(action)).toMatchObject([{ runId: 'by-hand', action }]);
  expect(() => plan({ close: '2020-01', reason: 'x'.repeat(501) })).toThrow('action');
});
