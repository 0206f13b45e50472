import { describe, expect, it } from 'vitest';
import { Pause, RequestRejected, SourceFailed } from '../../../../core/base/errors.js';
import { failureOf, inTurn, overHttp, serve, World } from './world.js';

const OK = { body: { value: [1] } };
const throttle = (after: string, more = {}) => ({
  status: 429,
  headers: { 'retry-after': after, ...more },
});

describe('a good answer', () => {
  it('comes back as served, with only the link header and no state written', async () => {
    const headers = { link: '<next>; rel="next"', 'set-cookie': 'a=b' };
    const { get, url, world, seen } = await overHttp(inTurn({ body: '{ "a": 1 }', headers }));
    const { value, response } = await get('Orders?%24top=1');
    expect(value).toEqual({ a: 1 });
    expect(response).toEqual({
      url: `${url}/Orders?%24top=1`,
      status: 200,
      headers: { link: headers.link },
      body: Buffer.from('{ "a": 1 }'),
    });
    expect(seen[0].url).toBe('/Orders?%24top=1');
    expect(world.stateWrites).toEqual([]);
  });

  const date = 'Tue, 01 Jan 2030 10:00:00 GMT';
  it.each([
    [{ date, 'x-server-time': '2031-01-01T00:00:00.250+01:00' }, '2030-12-31T23:00:00.250Z'],
    [{ date, 'x-server-time': 'soon 1' }, '2030-01-01T10:00:00Z'],
    [{ date, 'x-amzn-remapped-date': 'Tue, 01 Jan 2030 09:00:00 GMT' }, '2030-01-01T09:00:00Z'],
    [{}, undefined],
  ])("takes the source's time from %o, never from our clock", async (headers, instant) => {
    const world = new World();
    const { serverTimeMs } = await world.worker(world.inProcess(inTurn({ headers })))();
    expect(serverTimeMs).toBe(instant && Date.parse(instant));
  });
});

describe('retries', () => {
  it.each([408, 429, 500, 502, 503, 504])('asks again after %i', async (status) => {
    const { get, seen } = await overHttp(inTurn({ status }, OK));
    expect((await get()).value).toEqual(OK.body);
    expect(seen).toHaveLength(2);
  });

  it('never takes a cut-off body or a web page for an answer', async () => {
    const { get, world } = await overHttp(inTurn({ body: '{"value":[' }, { body: '<html>' }, OK));
    const { value, requestedAtMs } = await get();
    expect(value).toEqual(OK.body);
    expect(requestedAtMs).toBe(world.clock.nowMs());
    expect(world.statuses).toEqual(['2xx', '2xx', '2xx']);
  });

  it('doubles its waits, with jitter, then names the address and the last cause', async () => {
    const world = new World();
    const error = await failureOf(
      world.worker(world.inProcess(() => Promise.reject(new Error('ECONNRESET'))))(),
    );
    expect(error).toBeInstanceOf(SourceFailed);
    expect(error.message).toBe(
      'Gave up on https://erp.test/odata/Orders after 7 attempts: ECONNRESET.',
    );
    expect(world.statuses).toEqual(Array(7).fill('network'));
    const ratios = world.sent.slice(1).map((one, i) => (one.atMs - world.sent[i].atMs) / 2 ** i);
    expect(Math.min(...ratios)).toBeGreaterThan(187);
    expect(Math.max(...ratios)).toBeLessThan(314);
    expect(Math.max(...ratios) - Math.min(...ratios)).toBeGreaterThan(20);
  });

  it.each([
    ['seconds', throttle('90')],
    [
      "a date on the source's own clock",
      throttle('Tue, 01 Jan 2030 10:01:30 GMT', { date: 'Tue, 01 Jan 2030 10:00:00 GMT' }),
    ],
    ['seconds on a 503', { ...throttle('90'), status: 503 }],
  ])('waits out a Retry-After in %s', async (_, reply) => {
    const { get, world } = await overHttp(inTurn(reply, OK));
    await get();
    expect(world.elapsedMs).toBeGreaterThanOrEqual(90_000);
    expect(world.elapsedMs).toBeLessThan(91_000);
  });

  it('bears more throttles than failures, but not without end', async () => {
    const { get, seen } = await overHttp(inTurn(throttle('1')));
    expect((await failureOf(get())).message).toMatch(/30 attempts: it answered 429/);
    expect(seen).toHaveLength(30);
  });

  it('fails at once when asked to wait over an hour', async () => {
    const { get, world } = await overHttp(inTurn({ ...throttle('7200'), body: 'Daily quota' }));
    expect((await failureOf(get())).message).toMatch(/Daily quota.*120 minutes/);
    expect(world.elapsedMs).toBe(0);
  });
});

describe('a rejected request', () => {
  it.each([
    [400, { error: { code: 'X', message: 'No such field' } }],
    [403, { error: { message: { lang: 'en', value: 'No such field' } } }],
    [404, { 'odata.error': { message: { value: 'No such field' } } }],
    [501, '<?xml version="1.0"?><error><message>No such field</message></error>'],
    [505, 'No\u001b such\r\n\u202efield'],
  ])("ends at once on %i, with the service's words", async (status, body) => {
    const { get, seen } = await overHttp(inTurn({ status, body }));
    const error = await failureOf(get());
    expect(error).toBeInstanceOf(RequestRejected);
    expect(error.status).toBe(status);
    expect(error.message).toContain('(No such field)');
    expect(seen).toHaveLength(1);
  });

  it('shortens a long reason', async () => {
    const { get } = await overHttp(inTurn({ status: 400, body: '<'.repeat(1e6) }));
    expect((await failureOf(get())).message.length).toBeLessThan(600);
  });

  it('hands a 404 to a parser that expects it', async () => {
    const { get } = await overHttp(inTurn({ status: 404 }));
    expect((await get('Orders(1)', { accepts404: true })).response.status).toBe(404);
  });
});

describe('redirects', () => {
  const to = (location: string) => ({ status: 302, headers: { location } });
  const bearer = () => ({ auth: { type: 'bearer' }, headers: { 'X-Tenant': 'a' } });

  it('follows them on the same origin, signed in', async () => {
    const { get, url, seen } = await overHttp(inTurn(to('/v2/Orders'), OK), bearer);
    expect((await get()).response.url).toBe(`${url}/v2/Orders`);
    expect(seen[1].headers).toMatchObject({ authorization: expect.any(String), 'x-tenant': 'a' });
  });

  it('ends a loop', async () => {
    const { get } = await overHttp(inTurn(to('/Orders')));
    expect((await failureOf(get())).message).toContain('redirects more than 5 times');
  });

  it('sends nothing to another origin, whether redirected or asked to', async () => {
    const other = await serve(inTurn(OK));
    const { get } = await overHttp(inTurn(to(`${other.url}/login`)), bearer);
    expect((await failureOf(get())).message).toContain(`redirects to ${other.url},`);
    expect(await failureOf(get(`${other.url}/Orders`))).toBeInstanceOf(SourceFailed);
    expect(other.seen).toEqual([]);
  });
});

describe('with a deadline', () => {
  it.each([
    ['passes it', 20, 10_000],
    ['is over a minute', 61, 600_000],
  ])('pauses when a wait %s', async (_, waitS, leftMs) => {
    const { get, world } = await overHttp(inTurn(throttle(`${waitS}`)));
    const pause = await failureOf(get('Orders', { deadlineMs: world.startMs + leftMs }));
    expect(pause).toBeInstanceOf(Pause);
    expect(Math.floor((pause.untilMs - world.startMs) / 1000)).toBe(waitS);
    expect(world.elapsedMs).toBe(0);
  });

  it('cuts a request a minute past it, and counts no failure', async () => {
    const world = new World({ attempts: 1 });
    const get = world.worker(world.inProcess(inTurn(OK), () => 200_000));
    const deadlineMs = world.startMs + 10_000;
    expect(await failureOf(get('Orders', { deadlineMs }))).toBeInstanceOf(Pause);
    expect(world.elapsedMs).toBe(70_000);
    expect(world.statuses).toEqual([]);
  });

  it("still counts the source's own timeout as a failure", async () => {
    const world = new World({ attempts: 1, timeout: '30s' });
    const get = world.worker(world.inProcess(inTurn(OK), () => 200_000));
    const error = await failureOf(get('Orders', { deadlineMs: world.startMs + 10_000 }));
    expect(error.message).toContain('timed out');
  });
});
