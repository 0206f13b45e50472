import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DAY_MS, dayOf, HOUR_MS } from '../../../core/base/clock.js';
import { cut, rangeOf, unionOf, without } from '../../../core/base/day-ranges.js';
import type { DayRange } from '../../../core/base/exchange.js';
import { sampleKey } from '../../../core/pipeline/1-read/key-ranges.js';
import { splitsAfter } from '../../../core/pipeline/1-read/key-slices.js';
import { planDays } from '../../../core/pipeline/1-read/reconciliation.js';
import type { EntitySettings } from '../../../core/settings/settings.js';
import { completenessOf, provenDays } from '../../../core/storage/read/completeness.js';
import type { OpenRead, Slice } from '../../../core/storage/read/open-read.js';
import type { CompanyState } from '../../../core/storage/state/company.js';
import { range } from '../../support/scenario.js';

const SEEDED = { seed: 6, numRuns: 60 };

const timesHeld = (ranges: readonly DayRange[], day: number) =>
  ranges.filter(({ from = -Infinity, before = Infinity }) => from <= day && day < before).length;

describe('ranges of days', () => {
  const edge = (open: number) => fc.oneof(fc.integer({ min: 0, max: 30 }), fc.constant(open));
  const someDays = fc.tuple(edge(-Infinity), edge(Infinity)).map((ends) => rangeOf(...ends));
  const ranges = fc.array(someDays, { maxLength: 5 });
  const held = (some: DayRange[]) => range(-2, 32).map((day) => timesHeld(some, day));

  it('join and subtract as sets do', () => {
    fc.assert(
      fc.property(ranges, ranges, (a, b) => {
        expect(held(unionOf(a))).toEqual(held(a).map(Math.sign));
        expect(held(without(a, b))).toEqual(
          held(a).map((times, at) => Number(times > 0 && held(b)[at] === 0)),
        );
      }),
      SEEDED,
    );
  });

  it('are cut with no day lost or doubled', () => {
    fc.assert(
      fc.property(someDays, fc.integer({ min: 1, max: 9 }), (whole, step) => {
        expect(held(cut(whole, step, 5, 25))).toEqual(held([whole]));
      }),
      SEEDED,
    );
  });
});

describe('the reconciliation', () => {
  const START_MS = Date.parse('2026-03-02T02:00:00Z');
  const stories = fc.record({
    every: fc.integer({ min: 1, max: 10 }),
    spread: fc.boolean(),
    windowDays: fc.integer({ min: 1, max: 20 }),
    historyDays: fc.integer({ min: 0, max: 1200 }),
    lateHours: fc.array(fc.integer({ min: 0, max: 5 }), { minLength: 25, maxLength: 25 }),
  });

  it('reads the window each night, every other day each period, and about its share a night', () => {
    fc.assert(
      fc.property(stories, ({ every, spread, windowDays, historyDays, lateHours }) => {
        const entity = {
          pageSize: 500,
          revisionWindow: windowDays * DAY_MS,
          reconcile: { every: every * DAY_MS, spread },
        } as EntitySettings;
        const firstDay = dayOf(START_MS) - historyDays;
        const company = {} as CompanyState;
        const lastReadNight = new Map<number, number>();
        for (const [night, hours] of lateHours.entries()) {
          const nowMs = START_MS + night * DAY_MS + hours * HOUR_MS;
          const { slices, pass } = planDays(company, entity, nowMs, 'usual');
          company.reconciliation = { firstDay, rowsPerDay: 2000, pass, unsettled: [] };
          company.lastSweepAtMs = nowMs;

          const days = range(firstDay - 3, dayOf(nowMs) + 3);
          const read = days.filter((day) => timesHeld(slices, day) === 1);
          for (const day of read) lastReadNight.set(day, night);
          const allowed = (day: number) => (day >= dayOf(nowMs) - windowDays ? 1 : every);
          const isOverdue = (day: number) =>
            night - (lastReadNight.get(day) ?? -99) >= allowed(day);
          expect(days.filter(isOverdue)).toEqual([]);
          expect(slices.length).toBeLessThanOrEqual(205);
          if (spread && night > 0) {
            expect(read.length).toBeLessThanOrEqual(days.length / every + windowDays + 10);
          }
        }
      }),
      { ...SEEDED, numRuns: 15 },
    );
  });
});

describe('splits by key', () => {
  it.each([
    { pages: 70, slices: 1 },
    { pages: 160, slices: 3 },
    { pages: 3000, slices: 16 },
  ])('cut $pages pages into $slices slices of like length', ({ pages, slices }) => {
    const landmarks = { keys: [], pagesApart: 1 };
    for (const page of range(1, pages)) sampleKey(landmarks, page, [String(page)]);
    const splits = splitsAfter([{ cursor: { pages, landmarks, cuts: [] } } as unknown as Slice], 4);
    const ends = [...splits.map(Number), pages];
    const lengths = ends.map((end, at) => end - (ends[at - 1] ?? 0));
    expect(lengths).toHaveLength(slices);
    expect(Math.min(...lengths)).toBeGreaterThan(0);
    expect(Math.max(...lengths)).toBeLessThan((2 * pages) / slices);
  });
});

describe('the completeness of slices', () => {
  type Counted = [before: number | undefined, rows: number, after: number | undefined];
  const TIED: Counted = [100, 100, 100];
  const readOf = (counted: Counted[], isByDay = false) =>
    ({
      settings: { entity: { pageSize: 50 } },
      hasLookup: true,
      pass: isByDay ? { startedAtMs: 0 } : undefined,
      slices: counted.map(([countBefore, rows, countAfter], day) => ({
        selection: isByDay ? { created: { from: day, before: day + 1 } } : {},
        cursor: { countBefore, rows, countAfter },
      })),
    }) as unknown as OpenRead;

  it.each<[string, Counted[], number, string]>([
    ['all tie', [TIED, TIED], 200, 'whole'],
    ['one grew as it was read', [TIED, [100, 103, 105]], 203, 'whole'],
    ['one lacks a row', [TIED, [100, 99, 100]], 199, 'gap'],
    [
      'the surplus of one equals the loss of another',
      [
        [100, 150, 100],
        [100, 50, 100],
      ],
      200,
      'short',
    ],
    ['each ties, but they overlap', [TIED, TIED], 150, 'short'],
    ['one has no count', [TIED, [undefined, 100, undefined]], 200, 'uncounted'],
  ])('by key: %s', (_, counted, keys, verdict) => {
    expect(completenessOf(readOf(counted), keys)).toBe(verdict);
  });

  it('allows a slack of ten rows, and never of a whole page', () => {
    const verdict = (rows: number, provenPageRows: number) => {
      const read = readOf([[100, rows, 101]]);
      read.slices[0].cursor.provenPageRows = provenPageRows;
      return completenessOf(read, rows);
    };
    expect([verdict(90, 50), verdict(89, 50)]).toEqual(['whole', 'short']);
    expect([verdict(96, 5), verdict(95, 5)]).toEqual(['whole', 'short']);
  });

  it('by day: a short slice costs its own days alone', () => {
    const read = readOf([TIED, [100, 99, 100], TIED], true);
    expect(completenessOf(read, 299)).toBe('whole');
    expect(provenDays(read)).toEqual([
      { from: 0, before: 1 },
      { from: 2, before: 3 },
    ]);
    expect(
      completenessOf(
        readOf(
          [
            [9, 0, 9],
            [9, 0, 9],
          ],
          true,
        ),
        0,
      ),
    ).toBe('short');
  });
});
