import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { laptopBackend } from '../../cli/laptop/backend.js';
import { verify } from '../../cli/operations/verify.js';
import type { LogEvent } from '../../core/base/ports.js';
import { resolveSettings } from '../../core/settings/parse.js';
import { examineSource } from '../../core/setup/doctor/examine.js';
import { takeTurn } from '../../lambdas/turn.js';
import type { DrivenHome } from '../support/driven-home.js';
import { credentialVariables } from '../support/laptop-site.js';
import { CREDENTIALS } from '../support/odata/sign-in.js';
import { expectVerdict, openScenario, ordersTable, settingsFor } from '../support/scenario.js';

/** A service with one seat, and settings for it. */
async function oneSeat(source: (origin: string) => { auth?: object; preset?: string }) {
  const scenario = await openScenario({ tables: { Orders: ordersTable(5) } });
  const { server, home, clock } = scenario;
  const seats = new Set<string>();
  const posts: string[] = [];
  server.use(({ method, url, headers }, answer) => {
    if (method === 'GET')
      return seats.has(`${headers.cookie}`) ? answer() : { status: 401, body: '' };
    posts.push(url.pathname);
    if (/logout$/i.test(url.pathname)) {
      return { status: seats.delete(`${headers.cookie}`) ? 204 : 401, body: '' };
    }
    if (!/login$/i.test(url.pathname)) return { status: 404, body: '' };
    if (seats.size > 0) return { status: 500, body: '{"exceptionMessage":"API Login Limit"}' };
    seats.add(`id=session-${posts.length}`);
    return { status: 204, headers: { 'set-cookie': [...seats] }, body: '' };
  });
  const { auth, preset } = source(server.origin);
  const written = settingsFor(server, {
    source: { preset, auth: { type: 'session-cookie', ...auth } },
  });
  home.configure(written);
  const settings = resolveSettings(written, 'truecopy.yaml');
  const folder = await mkdtemp(join(tmpdir(), 'truecopy-test-'));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  const logs: LogEvent[] = [];
  const options = {
    folder,
    clock,
    env: credentialVariables(CREDENTIALS),
    log: (event: LogEvent) => logs.push(event),
  };
  const command = <T>(work: (home: ReturnType<typeof laptopBackend>) => Promise<T>) => {
    const opened = laptopBackend(settings, options);
    return work(opened).finally(opened.close);
  };
  const examine = () =>
    command(async ({ ports }) => examineSource(settings.source, settings.entities, await ports()));
  return { ...scenario, settings, seats, posts, logs, command, examine };
}

const withLogout = (origin: string) => ({ auth: { logoutUrl: `${origin}/auth/logout` } });

it('closes its session after each command, also one that fails', async () => {
  const { server, settings, seats, posts, command, examine } = await oneSeat(withLogout);
  const sync = () => command((home) => home.run({ action: 'sweep' }));
  expectVerdict(await sync(), 'ok');
  expect(posts).toEqual(['/odata/Login', '/auth/logout']);
  const { entities } = await command((home) => verify(settings, home, {}));
  expect(entities[0].problems).toEqual([]);
  expect((await examine()).checks[0].status).toBe('ok');
  server.on('page', () => ({ status: 403, body: '' }));
  expectVerdict(await sync(), 'failed', 'source-failed');
  expect(seats.size).toBe(0);
});

it('closes a session before it opens the next', async () => {
  const { server, seats, posts, examine } = await oneSeat(withLogout);
  const stop = server.on('page', () => {
    stop();
    return { headers: { 'content-type': 'text/html' }, body: '<html>Sign in</html>' };
  });
  await examine();
  expect(posts).toEqual(['/odata/Login', '/auth/logout', '/odata/Login', '/auth/logout']);
  expect(seats.size).toBe(0);
});

it('closes it after each invocation of a warm Lambda', async () => {
  const { home, settings, seats, posts } = await oneSeat(withLogout);
  await (home as DrivenHome).site.withPorts(async (ports) => {
    for (const runId of ['first', 'second']) {
      const turn = { runId, entity: 'Orders', action: 'sweep', next: 'source' } as const;
      await takeTurn({ ...turn, waitSeconds: 0, turnsLeft: 9 }, settings, ports, Infinity);
      expect(seats.size).toBe(0);
    }
  });
  expect(posts).toHaveLength(4);
});

it.each([
  ['business-one', undefined, '/odata/Logout'],
  ['acumatica', '/erp/entity/auth/login', '/erp/entity/auth/logout'],
])("knows %s's logout", async (preset, login, logout) => {
  const { posts, seats, examine } = await oneSeat((origin) => ({
    preset,
    auth: login ? { loginUrl: origin + login } : {},
  }));
  await examine();
  expect([posts.at(-1), seats.size]).toEqual([logout, 0]);
});

it('names logoutUrl at the limit', async () => {
  const { examine } = await oneSeat(() => ({}));
  await examine();
  expect((await examine()).checks[0].message).toMatch(/API Login Limit.*set source.auth.logoutUrl/);
});

it('only warns when the sign-out fails', async () => {
  const { examine, logs } = await oneSeat((origin) => ({ auth: { logoutUrl: `${origin}/typo` } }));
  expect((await examine()).checks[0].status).toBe('ok');
  expect(logs.at(-1)?.message).toMatch(/could not be closed.*404/);
});
