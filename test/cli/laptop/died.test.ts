import { once } from 'node:events';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { lockFolder, whileIdle } from '../../../cli/laptop/lock.js';
import { MAIN, scratchFolder, start, truecopy } from '../support.js';
import { copyAt, ordersServer } from './project.js';

it('tells a run that died from one that is at work', async () => {
  const folder = await scratchFolder();
  const server = await ordersServer(3);
  const copy = await copyAt(join(folder, 'truecopy.yaml'), 'erp', server);
  await copy.sync();
  let stopStalling;
  const stalled = new Promise((resolve) => {
    stopStalling = server.on('page', () => new Promise(() => resolve(undefined)));
  });
  const sync = start(folder, [process.execPath, MAIN, 'sync']);
  await stalled;
  expect((await copy.status()).entities).toMatchObject([{ verdict: 'ok', runUnderWay: {} }]);

  sync.child.kill('SIGKILL');
  await sync.ended;
  stopStalling();
  const status = await truecopy(folder, ['status']);
  expect(status).toMatchObject({ code: 1, stdout: expect.stringContaining('died') });
  expect(status.stdout).not.toContain('running');
  expect((await copy.sync()).verdict).toBe('ok');
  expect((await copy.status()).verdict).toBe('ok');
});

it('lets a command that starts during a look wait for it', async () => {
  const folder = await scratchFolder();
  (await lockFolder(folder))();
  const lock = new URL('../../../dist/cli/laptop/lock.js', import.meta.url);
  // The timer is asked for once the lock has been refused.
  const script = `
    import timers from 'node:timers/promises';
    import { syncBuiltinESMExports } from 'node:module';
    const { setTimeout } = timers;
    timers.setTimeout = (ms) => (console.log('waiting'), setTimeout(ms));
    syncBuiltinESMExports();
    await (await import('${lock}')).lockFolder('.');`;
  const { ended } = await whileIdle(folder, async () => {
    const command = start(folder, [process.execPath, '--input-type=module', '-e', script]);
    await once(command.child.stdout, 'readable');
    return command;
  });
  expect(await ended).toMatchObject({ code: 0, stdout: expect.stringContaining('waiting') });
});
