import { expect, it } from 'vitest';
import { Pause } from '../../../../core/base/errors.js';
import { CREDENTIALS, failureOf, type Seen, World } from './world.js';

const LIFE_MS = 600_000;

/** Each refresh token works once, and a refresh ends the access token before it. */
function rotatingSource() {
  const world = new World({
    auth: { type: 'oauth2-refresh-token', tokenUrl: 'https://login.test/token' },
  });
  const source = {
    refreshToken: CREDENTIALS.refreshToken,
    accessToken: '',
    presented: [] as (string | null)[],
    afterRefresh: async () => {},
  };
  async function handle({ method, headers, body }: Seen) {
    if (method === 'GET') {
      return { status: headers.authorization === `Bearer ${source.accessToken}` ? 200 : 401 };
    }
    const presented = new URLSearchParams(body).get('refresh_token');
    const serial = source.presented.push(presented);
    if (presented !== source.refreshToken) return { status: 400, body: { error: 'invalid_grant' } };
    source.refreshToken = `refresh-000${serial}`;
    source.accessToken = `access-000${serial}`;
    await source.afterRefresh();
    const tokens = { access_token: source.accessToken, refresh_token: source.refreshToken };
    return { body: { ...tokens, expires_in: LIFE_MS / 1000 } };
  }
  const http = world.inProcess(handle, () => 100 + world.random() * 2000);
  return { world, source, worker: (more = {}) => world.worker(http, more) };
}

it('lets six processes read for an hour, and spend no refresh token twice', async () => {
  const { world, source, worker } = rotatingSource();
  world.stateLatencyMs = 30;
  const read = async (get: () => Promise<unknown>) => {
    while (world.elapsedMs < 3_600_000) {
      await Promise.all([get(), get()]);
      await world.clock.sleep(world.random() * 3000);
    }
  };
  await Promise.all(Array.from({ length: 6 }, () => read(worker())));
  expect(source.presented).toEqual([...new Set(source.presented)]);
  expect(source.presented).toHaveLength(7);
  expect(world.stateWrites.join()).not.toMatch(/-000/);
});

it('refreshes once when the source drops the access token of three processes', async () => {
  const { source, worker } = rotatingSource();
  const workers = [worker(), worker(), worker()];
  await Promise.all(workers.map((get) => get()));
  source.accessToken = 'revoked';
  await Promise.all(workers.map((get) => get()));
  expect(source.presented).toEqual(['refresh-0000', 'refresh-0001']);
});

it.each([3000, 12_000])('waits for a token store that lags by %i ms', async (lagMs) => {
  const { world, source, worker } = rotatingSource();
  await worker()();
  await world.clock.sleep(LIFE_MS);
  const { save } = world.tokens;
  world.tokens.save = async (text) => void world.clock.sleep(lagMs).then(() => save(text));
  await Promise.all([worker()(), worker()()]);
  expect(source.presented).toEqual(['refresh-0000', 'refresh-0001']);
});

it('asks for a new sign-in when a token is lost in flight, and takes the new one', async () => {
  const { world, source, worker } = rotatingSource();
  await worker()();
  await world.clock.sleep(LIFE_MS);
  source.afterRefresh = () => Promise.reject(new Error('socket hang up'));
  expect(await failureOf(worker()())).toMatchObject({
    code: 'sign-in-failed',
    message: expect.stringMatching(/invalid_grant.*Sign in to the source again/),
  });

  source.afterRefresh = async () => {};
  source.refreshToken = 'newly-supplied';
  world.credentials.refreshToken = 'newly-supplied';
  await worker()();
  expect(source.presented.at(-1)).toBe('newly-supplied');
});

it.each([
  ['a Lambda waits five minutes for', false, 300],
  ['a laptop ignores', true, 0],
])("%s a dead worker's lock", async (_, isSoleWriter, waitS) => {
  const { world, worker } = rotatingSource();
  void world.worker(() => new Promise(() => {}))();
  await world.clock.sleep(1);
  await worker({ isSoleWriter })();
  expect(Math.abs(world.elapsedMs / 1000 - waitS)).toBeLessThan(6);
});

it('starts no refresh that the deadline could cut short', async () => {
  const { world, worker } = rotatingSource();
  const deadlineMs = world.startMs - 59_950;
  expect(await failureOf(worker()('Orders', { deadlineMs }))).toBeInstanceOf(Pause);
  expect(world.sent).toEqual([]);
});

it('keeps the rotated token through a store that fails twice', async () => {
  const { world, worker } = rotatingSource();
  const { save } = world.tokens;
  let saves = 0;
  world.tokens.save = (text) => (++saves < 3 ? Promise.reject(new Error('busy')) : save(text));
  await worker()();
  expect(world.tokens.text).toContain('refresh-0001');
});
