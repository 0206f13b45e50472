import { describe, expect, it } from 'vitest';
import { type DealsOptions, deals, openDeals } from '../faults/deals.js';
import { expectSameAfterRebuild } from '../faults/expectations.js';
import { intercept } from '../support/intercept.js';
import { contentsOf, placesOf } from '../support/marker.js';
import { expectVerdict } from '../support/scenario.js';

const MARKER = 'zq7Marker4x9kw';

/** A first load that has stored 52 of its 55 pages, and then finds the source down. */
async function afterChange(changes: DealsOptions, before: DealsOptions = {}) {
  const scenario = await openDeals({
    rows: deals(55, () => ({ iban: MARKER })),
    source: { pageSize: 1, attempts: 1 },
    ...before,
  });
  const { api, home, poll, reconfigure } = scenario;
  const stop = api.on('list', ({ start }, answer) => (start < 52 ? answer() : { status: 503 }));
  expect(expectVerdict(await home.sync(), 'failed')).toContain('The next run resumes');
  stop();
  const earlier = await home.listObjects('raw/');
  api.requests.length = 0;
  reconfigure(changes);
  const run = await poll();
  expectVerdict(run, 'ok');
  await scenario.expectCopy();
  return { ...scenario, ...run.entities[0], earlier, firstStart: api.requests[0].start };
}

describe('a long read that is open when the settings change', () => {
  it('resumes where they leave its meaning alone', async () => {
    const { api, home, firstStart, reads } = await afterChange(
      {
        entity: {
          maxLag: '3h',
          history: true,
          sweepEvery: '2d',
          maxDeletePercent: 9,
          exclude: ['b', 'iban'],
        },
        rest: { lookup: { type: 'path' } },
        source: { pageSize: 1, overlap: '1h' },
      },
      { entity: { exclude: ['iban', 'b'] } },
    );
    expect(firstStart).toBe(52);
    expect(reads.map(({ ending }) => ending)).not.toContain('abandoned');
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });

  it('starts again for a new page size of numbered pages, with a notice and a record', async () => {
    const { firstStart, reads, notices } = await afterChange(
      { source: { pageSize: 30 } },
      { paging: { type: 'page' } },
    );
    expect(firstStart).toBe(0);
    expect(reads.map(({ ending }) => ending)).toEqual(['abandoned', 'committed']);
    expect(notices).toContain(
      'The open sweep of deals starts again, because `pageSize` changed in the settings.',
    );
  });

  it('holds to a new `exclude` from then on', async () => {
    const { home, earlier, notices } = await afterChange({
      entity: { exclude: ['iban'], pageSize: 30 },
    });
    expect(notices.join()).toMatch(/`exclude`.* changed.*Raw still has its pages/);
    expect(placesOf(MARKER, await contentsOf(home))).toEqual(earlier);
  });
});

describe('an excluded value in a link', () => {
  /** The run dies at the first checkpoint after it has stored a segment. */
  async function afterCrash(echoOf: (page: any) => string) {
    const scenario = await openDeals({
      rows: deals(53, (id) => ({ iban: `${MARKER}${id}x` })),
      source: { pageSize: 1 },
      paging: { type: 'link', next: '/next' },
      envelope: (page) => ({
        next: page.hasMore ? `/api/deals?limit=1&cursor=${page.cursor}&from=${echoOf(page)}` : null,
      }),
      entity: { exclude: ['iban'] },
    });
    const { api, home, poll, expectCopy } = scenario;
    let isDead = false;
    const dying = (method: string, args: any[], call: (...args: any[]) => any) => {
      if (isDead && method !== 'locate') return Promise.reject(new Error('Killed'));
      isDead = method === 'putIfAbsent';
      // No other process could redeem a ticket.
      const text = method === 'write' ? args[1].replaceAll('withheld:', 'withheld:0') : args[1];
      return call(args[0], text, args[2]);
    };
    const revive = home.wrapPorts((ports) => ({
      ...ports,
      objects: intercept(ports.objects, dying),
      state: intercept(ports.state, dying),
    }));
    await home.sync().catch(() => {});
    revive();
    api.requests.length = 0;
    expectVerdict(await poll(), 'ok');
    await expectCopy();
    await expectSameAfterRebuild({ home, source: api }, 'deals');
    expect(placesOf(MARKER, await contentsOf(home))).toEqual([]);
    return api.requests[0].start;
  }

  it('is not in raw where a link holds it before its row comes, and the read resumes', async () => {
    expect(await afterCrash(({ cursor }) => `${MARKER}${Number(cursor) + 1}x`)).toBe(50);
  });

  it('makes a read start again that has lost such a link with its process', async () => {
    expect(await afterCrash(({ served }) => served[0].iban)).toBe(0);
  });
});
