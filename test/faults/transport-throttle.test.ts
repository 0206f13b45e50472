import { expect, it } from 'vitest';
import { RequestRejected } from '../../core/base/errors.js';
import { failureOf, inTurn, overHttp } from '../core/source/http/world.js';

/** The source's clock, which is years from ours. */
const date = 'Tue, 01 Jan 2036 10:00:00 GMT';
const inMs = (seconds: number) => `${Date.parse(date) + seconds * 1000}`;
const inS = (seconds: number) => `${Date.parse(date) / 1000 + seconds}`;
const spent = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': inS(100) };

it.each([
  [429, { 'x-ratelimit-reset': inMs(100) }],
  [429, { 'x-ratelimit-reset': inS(100) }],
  [429, { 'x-rate-limit-reset': '100' }],
  [429, { 'ratelimit-reset': '100', 'ratelimit-remaining': '0' }],
  [429, { 'x-ratelimit-reset': '2036-01-01T10:01:40Z' }],
  [429, { 'x-ratelimit-reset-requests': '1m40s', 'x-ratelimit-remaining-requests': '0' }],
  [429, { 'x-rate-limit-time-reset-ms': '100000', 'x-rate-limit-requests-left': '0' }],
  [429, { ratelimit: 'limit=60, remaining=0, reset=100' }],
  [429, { ratelimit: '"second";r=4;t=1, "hour";r=0;t=100, "day";r=9;t=900' }],
  [429, { 'retry-after-ms': '100000' }],
  [429, { 'x-ms-retry-after-ms': '100000' }],
  [429, { 'retry-after': '100', 'x-ratelimit-reset': '900' }],
  [
    429,
    {
      'x-ratelimit-remaining': '4000',
      'x-ratelimit-reset': inMs(50_000),
      'x-ratelimit-minutely-remaining': '0',
      'x-ratelimit-minutely-reset': inMs(100),
    },
  ],
  [429, { 'x-ratelimit-reset': inMs(900), 'x-ratelimit-minutely-reset': inMs(100) }],
  [429, { ...spent, 'x-ratelimit-minutely-remaining': '0', 'x-ratelimit-minutely-reset': '9' }],
  [403, spent],
  [403, { 'retry-after': '100' }],
  [503, spent],
])('waits once, and long enough, after %i with %j', async (status, headers) => {
  const { get, world, seen } = await overHttp(
    inTurn({ status, headers: { date, ...headers } }, {}),
  );
  await get();
  expect([seen.length, Math.floor(world.elapsedMs / 1000)]).toEqual([2, 100]);
});

it.each([
  [{}],
  [{ 'x-ratelimit-reset': inS(-5), 'x-ratelimit-remaining': '0' }],
  [{ 'x-ratelimit-reset': inS(50_000), 'x-ratelimit-remaining': '12' }],
  [{ 'x-ratelimit-reset': inS(50_000) }],
])('outlasts a minute of 429 with %j, and then gives up', async (headers) => {
  const { get, world } = await overHttp(inTurn({ status: 429, headers: { date, ...headers } }));
  expect((await failureOf(get())).message).toContain('429 Too Many Requests');
  expect(world.elapsedMs).toBeGreaterThan(70_000);
  expect(world.elapsedMs).toBeLessThan(180_000);
});

it('fails at once when the limit for the day is spent', async () => {
  const headers = { date, ...spent, 'x-ratelimit-reset': inMs(7200) };
  const { get, world } = await overHttp(inTurn({ status: 429, headers }));
  expect((await failureOf(get())).message).toContain('120 minutes');
  expect(world.elapsedMs).toBe(0);
});

it('takes a 403 with requests left for a refusal', async () => {
  const headers = { date, ...spent, 'x-ratelimit-remaining': '59' };
  const { get, seen } = await overHttp(inTurn({ status: 403, headers }));
  expect(await failureOf(get())).toBeInstanceOf(RequestRejected);
  expect(seen).toHaveLength(1);
});

it.each([500, 503])('gives up on a plain %i within seconds', async (status) => {
  const headers = { date, ...spent, 'x-ratelimit-remaining': '59' };
  const { get, world, seen } = await overHttp(inTurn({ status, headers }));
  await failureOf(get());
  expect(seen).toHaveLength(7);
  expect(world.elapsedMs).toBeLessThan(20_000);
});

it('waits for a token server that is throttled', async () => {
  const { get, world, seen } = await overHttp(
    inTurn({ status: 403, headers: { date, ...spent } }, { body: { access_token: 'issued' } }),
    (url) => ({ auth: { type: 'oauth2-client-credentials', tokenUrl: `${url}/token` } }),
  );
  await get();
  expect([seen.length, Math.floor(world.elapsedMs / 1000)]).toEqual([3, 100]);
});
