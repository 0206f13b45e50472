import { expect, it } from 'vitest';
import { failureOf, inTurn, type Reply, World } from './world.js';

const sentBetween = (world: World, fromS: number, toS: number) =>
  world.sent.filter(({ atMs }) => atMs > fromS * 1000 && atMs < toS * 1000);

function downUntil(world: World, upAtS: number, reply: Reply) {
  const answer = () => (world.elapsedMs < upAtS * 1000 ? reply : {});
  return world.inProcess(answer, () => 50);
}

it('pauses every worker in an outage, probes one at a time, and resumes them all', async () => {
  const world = new World();
  const http = downUntil(world, 24, { status: 503 });
  const early = [1, 2, 3].map(() => world.worker(http)());
  await world.clock.sleep(3000);
  const late = [1, 2, 3].map(() => world.worker(http)());
  await Promise.all([...early, ...late]);

  const probes = sentBetween(world, 3, 24).map(({ atMs }) => atMs);
  expect(probes).toHaveLength(4);
  for (const [i, atMs] of probes.slice(1).entries()) {
    expect(atMs - probes[i]).toBeGreaterThanOrEqual(5000);
  }
  expect(world.elapsedMs).toBeLessThan(31_000);
  expect(world.stateWrites.at(-1)).not.toContain('breaker');
});

it('makes other workers honour a lasting Retry-After', async () => {
  const world = new World();
  const http = downUntil(world, 130, { status: 429, headers: { 'retry-after': '45' } });
  const first = world.worker(http)();
  await world.clock.sleep(93_000);
  await Promise.all([first, world.worker(http)()]);
  expect(sentBetween(world, 93, 135)).toEqual([]);
});

it('stays closed for one broken entity', async () => {
  const world = new World();
  const http = world.inProcess(({ url }) => ({ status: url.endsWith('Broken') ? 500 : 200 }));
  const broken = failureOf(world.worker(http)('Broken'));
  await world.clock.sleep(10_000);
  await world.worker(http)();
  expect(world.elapsedMs).toBe(10_000);
  await broken;
});

it('lets a healthy entity past broken ones that take every probe', async () => {
  const world = new World({ attempts: 20 });
  const http = world.inProcess(({ url }) => ({ status: url.endsWith('Broken') ? 500 : 200 }));
  const broken = Array.from({ length: 12 }, () => failureOf(world.worker(http)('Broken')));
  await world.clock.sleep(3000);
  await world.worker(http)();
  expect(world.elapsedMs).toBeLessThanOrEqual(34_000);
  await Promise.all(broken);
});

it('gives up on a down source within 50 s, and finds it mended within 6', async () => {
  const world = new World();
  const down = world.inProcess(inTurn({ status: 503 }));
  const errors = await Promise.all(
    Array.from({ length: 9 }, () => failureOf(world.worker(down)())),
  );
  expect(errors[0].message).toContain('7 attempts: it answered 503');
  const failedAtMs = world.elapsedMs;
  expect(failedAtMs).toBeLessThan(50_000);
  await world.worker(world.inProcess(inTurn({})))();
  expect(world.elapsedMs - failedAtMs).toBeLessThanOrEqual(6000);
});

it('writes nothing for passing trouble', async () => {
  const world = new World();
  await world.worker(world.inProcess(inTurn({ status: 503 }, { status: 429 }, {})))();
  expect(world.stateWrites).toEqual([]);
});
