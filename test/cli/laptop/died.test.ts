import { join } from 'node:path';
import { expect, it } from 'vitest';
import { whileIdle } from '../../../cli/laptop/lock.js';
import { MAIN, scratchFolder, start, truecopy } from '../support.js';
import { copyAt, ordersServer } from './project.js';

it('tells a run that died from one that is at work, and stops none by looking', async () => {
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

  const { next } = await whileIdle(join(folder, '.truecopy'), async () => {
    const started = truecopy(folder, ['sync']);
    await Promise.race([started, new Promise((resolve) => setTimeout(resolve, 2000))]);
    return { next: started };
  });
  expect((await next).code).toBe(0);
  expect((await copy.status()).verdict).toBe('ok');
});
