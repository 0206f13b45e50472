import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { credentialVariables } from '../support/laptop-site.js';
import { CREDENTIALS } from '../support/odata/sign-in.js';
import { Verbatim } from '../support/odata/table.js';
import { ODataServer } from '../support/odata-server.js';
import { ordersTable } from '../support/scenario.js';
import { scratchFolder, truecopy } from './support.js';

it('goes from an address to a query, with doctor and dead-letters on a bad row', async () => {
  const server = await ODataServer.start({ tables: { Orders: ordersTable(30) }, auth: 'basic' });
  server.tables.Orders.updateUnstamped(7, { Quantity: new Verbatim('"plenty\\u001b[2J"') });
  const folder = await scratchFolder();
  const { username, password } = CREDENTIALS;
  const env = credentialVariables({ username, password });
  const run = (...args: string[]) => truecopy(folder, args, { env });

  expect(await run('init', server.url)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('1 set to copy, 1 with a stamp'),
  });
  expect(await readFile(join(folder, 'truecopy.yaml'), 'utf8')).not.toContain(password);
  expect(await run('init', server.url)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--force'),
  });
  expect(await run('doctor')).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(
      /warn {2}rows .*sweeps +Proven.*a sweep +About 4 requests.*1 problem to fix/s,
    ),
  });
  expect((await run('sync')).code).toBe(3);
  const counted = await run('query', 'select count(*) as n from orders', '--format', 'csv');
  expect(counted.stdout).toMatch(/^n\s+29\s*$/);

  const { stdout } = await run('dead-letters');
  expect(stdout).toMatch(/^Orders: 1 row\n {2}id=7 {2}Quantity: .*plenty/);
  expect(stdout).not.toContain('\u001b');
});
