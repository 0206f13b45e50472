import { expect, it } from 'vitest';
import type { Ports } from '../../core/base/ports.js';
import type { EntityState } from '../../core/storage/state/entity.js';
import { isHeld } from '../../core/storage/state/load.js';
import { loadedBooks } from '../support/books.js';
import { DAY_MS, HOUR_MS } from '../support/fake-clock.js';
import { expectVerdict } from '../support/scenario.js';

async function books() {
  const scenario = await loadedBooks();
  const { home, clock } = scenario;
  return {
    ...scenario,
    setClock: (errorDays: number, more = (_: Ports) => ({})) =>
      home.wrapPorts((ports) => ({
        ...ports,
        ...more(ports),
        clock: { nowMs: () => clock.nowMs() + errorDays * DAY_MS, sleep: (ms) => clock.sleep(ms) },
      })),
    amountAt: async (asOfMs: number) =>
      (await home.queryAsOf(asOfMs, 'SELECT amount FROM invoices WHERE id = 3'))[0]?.amount,
  };
}

it('dates a merge rightly that a clock ahead left open', async () => {
  const { home, clock, Invoices, poll, setClock, amountAt } = await books();
  clock.advance(HOUR_MS);
  Invoices.update(3, { Amount: '0.03' });
  const setRight = setClock(400, ({ objects }) => ({
    objects: {
      ...objects,
      putIfAbsent: (key: string, bytes: Uint8Array) =>
        key.includes('/ledger/')
          ? Promise.reject(new Error('The disk is full.'))
          : objects.putIfAbsent(key, bytes),
    },
  }));
  expectVerdict(await home.sync(), 'failed', 'run-failed');
  setRight();
  const mergedAtMs = clock.nowMs();
  expectVerdict(await poll(), 'ok');
  expect(await amountAt(mergedAtMs + 2000)).toBe('0.03');
});

it('dates no row again by a clock that is behind, after one that was further ahead', async () => {
  const { home, clock, Invoices, poll, setClock, amountAt } = await books();
  const loadedAtMs = clock.nowMs();
  for (const errorDays of [400, -150]) {
    clock.advance(HOUR_MS);
    Invoices.update(3, { Amount: `${errorDays}.00` });
    const setRight = setClock(errorDays);
    await home.sync();
    setRight();
  }
  expectVerdict(await poll(), 'ok');
  expect(await amountAt(loadedAtMs + 2000)).toBe('3.00');
});

it('carries a close to a new view under a clock that is behind', async () => {
  const { home, clock, setClock } = await books();
  expectVerdict(await home.close('2026-01', { force: true }), 'ok');
  const entities = home.settings.entities.map((entity) => ({ ...entity, view: 'bills' }));
  Object.assign(home, { settings: { ...home.settings, entities } });
  clock.advance(HOUR_MS);
  setClock(-150);
  expectVerdict(await home.sync(), 'ok');
  expect(await home.query('SELECT id FROM bills_reported')).toHaveLength(30);
});

it('heeds no lease of a run that began in the future', () => {
  const ports = { clock: { nowMs: () => 0 } } as Ports;
  const heldFrom = (startedAtMs: number) =>
    ({ run: { runId: 'a', startedAtMs, leaseExpiresAtMs: startedAtMs + HOUR_MS } }) as EntityState;
  expect([0, DAY_MS].map((atMs) => isHeld(heldFrom(atMs), ports))).toEqual([true, false]);
});
