import { describe, expect, it } from 'vitest';
import type { EntityOutcome } from '../../../core/base/outcome.js';
import type { ObjectStore } from '../../../core/base/ports.js';
import { reportDataOf } from '../../../core/monitor/health/report-data.js';
import type { Status } from '../../../core/monitor/health/status.js';
import { resolveSettings } from '../../../core/settings/parse.js';
import { findRun, journalRun } from '../../../core/storage/reports/journal.js';
import { loadedCrm } from '../../support/crm.js';
import { DAY_MS, FakeClock, HOUR_MS } from '../../support/fake-clock.js';
import { reportIn } from '../../support/health.js';
import { expectVerdict, loadedScenario, ordersTable } from '../../support/scenario.js';

function memoryObjects() {
  const stored = new Map<string, Uint8Array>();
  const objects = {
    get: async (key) => stored.get(key),
    put: async (key, bytes) => void stored.set(key, bytes),
    locate: (key) => key,
  } as ObjectStore;
  return { stored, objects };
}

function runAt(timeMs: number, more: Partial<EntityOutcome> = {}): EntityOutcome {
  const time = new Date(timeMs).toISOString();
  const times = { startedAt: time, endedAt: time, lastReadAt: time };
  const names = { runId: `r${timeMs}`, entity: 'Orders', view: 'orders', codeVersion: '1' };
  const evidence = { reads: [], requests: { '2xx': 1 }, problems: [], notices: [] };
  return { ...names, verdict: 'ok', ...times, ...evidence, ...more };
}

describe('the journal', () => {
  const startMs = Date.parse('2026-03-02T23:59:00Z');

  it('holds a run once, though it is recorded again after midnight, and finds it days later', async () => {
    const { stored, objects } = memoryObjects();
    const run = runAt(startMs);
    const again = { ...run, endedAt: '2026-03-03T00:01:00.000Z' };
    for (const each of [runAt(startMs - HOUR_MS), run, again]) await journalRun(objects, each);
    await journalRun(objects, { ...run, verdict: 'failed' }, { keepsExisting: true });
    expect([...stored.keys()]).toEqual(['runs/orders/2026-03-02.json']);
    expect(String([...stored.values()]).match(/\n/g)).toHaveLength(2);
    const ports = { objects, clock: new FakeClock('2026-03-06T12:00:00Z') };
    expect(await findRun(ports, 'orders', run.runId)).toEqual(again);
    expect(await findRun(ports, 'orders', 'another')).toBeUndefined();
  });

  it('takes a run when a line is damaged, and names the file to a reader', async () => {
    const { stored, objects } = memoryObjects();
    stored.set('runs/orders/2026-03-02.json', Buffer.from('{"format":1,"runI'));
    await journalRun(objects, runAt(startMs));
    expect(String([...stored.values()])).toMatch(/^\{"format":1,"runI\n\{.*\}\n$/);
    const found = findRun({ objects, clock: new FakeClock() }, 'orders', 'r');
    await expect(found).rejects.toThrow('runs/orders/2026-03-02.json is damaged');
  });
});

describe('activity', () => {
  it("is summed by the business's days, through a change of the clocks and an outage", async () => {
    const { objects } = memoryObjects();
    const source = { url: 'http://127.0.0.1/odata', protocol: 'odata-v4' };
    const calendar = { timeZone: 'Europe/Berlin' };
    const settings = resolveSettings(
      { name: 'erp', source, calendar, entities: { Orders: {} } },
      'f',
    );
    const [fromMs, untilMs] = ['2026-03-20T00:30+01:00', '2026-04-01T23:30+02:00'].map(Date.parse);
    const outageMs = Date.parse('2026-03-31T00:00+02:00');
    for (let timeMs = fromMs; timeMs <= untilMs; timeMs += HOUR_MS) {
      if (timeMs < outageMs || timeMs > outageMs + DAY_MS) await journalRun(objects, runAt(timeMs));
    }
    const status = {
      entities: [{ entity: 'Orders', lastRun: runAt(untilMs) }],
    } as unknown as Status;
    const review = (days: number) =>
      reportDataOf(settings, { objects }, status, { days, maxDeletedRows: 0 });

    const { unit, intervals } = (await review(5)).activity;
    expect(unit).toBe('day');
    expect(
      intervals.map(({ startsAt, runsOk, longestLagMs }) => [startsAt, runsOk, longestLagMs]),
    ).toEqual([
      ['2026-03-27T23:00:00.000Z', 24, HOUR_MS],
      ['2026-03-28T23:00:00.000Z', 23, HOUR_MS],
      ['2026-03-29T22:00:00.000Z', 24, HOUR_MS],
      ['2026-03-30T22:00:00.000Z', 0, null],
      ['2026-03-31T22:00:00.000Z', 24, 25 * HOUR_MS],
    ]);
    expect((await review(1)).activity).toMatchObject({ unit: 'hour', intervals: { length: 24 } });
  });
});

describe('the stamp audit', () => {
  it('counts what only sweeps found, by column, and bounds how long it was wrong', async () => {
    const { home, server, clock, poll, sweep } = await loadedScenario({
      tables: { Orders: ordersTable(9), Jobs: { ...ordersTable(2), stamp: undefined } },
    });
    const { Orders, Jobs } = server.tables;
    Orders.updateUnstamped(1, { Quantity: 0, Customer: null });
    Orders.update(2, { Amount: '1' });
    Jobs.update(1, { Quantity: 0 });
    await poll();
    clock.advance(5 * HOUR_MS);
    await sweep();
    await sweep();
    Orders.updateUnstamped(3, { Quantity: 0 });
    Orders.update(4, { Amount: '1' });
    await sweep();
    const { stampAudits, activity } = await reportIn(home);
    expect(stampAudits).toEqual([
      {
        entity: 'Orders',
        view: 'orders',
        stamp: 'Modified',
        sweeps: 4,
        sweepsWithFinds: 2,
        updates: 4,
        foundBySweeps: 2,
        foundByPolls: 0,
        wrongForAtMostMs: 7 * HOUR_MS,
        columns: [
          { column: 'quantity', rows: 2 },
          { column: 'customer', rows: 1 },
        ],
      },
    ]);
    expect(activity.intervals[0]).toMatchObject({ loaded: 11, inserted: 0, runsOk: 2 });
  });

  it('counts from the last whole pass where a night reads only some days', async () => {
    const { home, activities, night } = await loadedCrm({ activities: 200, historyDays: 60 });
    // The first night's share of the old days ends before this row, and the second's holds it.
    activities.edit(35, { amount: '12.50' });
    expectVerdict(await night(), 'ok');
    expectVerdict(await night(), 'ok');
    const [audit] = (await reportIn(home)).stampAudits;
    expect(audit.columns).toEqual([{ column: 'amount', rows: 1 }]);
    expect(Math.round(audit.wrongForAtMostMs / DAY_MS)).toBe(2);
  });
});
