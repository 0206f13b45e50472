import { describe, expect, it } from 'vitest';
import { chooseReadKind, lastOccurrenceMs } from '../../../core/pipeline/1-read/schedule.js';
import { owedAgain } from '../../../core/storage/state/company-transitions.js';

const at = (time: string) => Date.parse(`2026-03-${time}Z`);
const HOUR_MS = 3_600_000;
const stamped = { stamp: 'Modified' };
const swept = { definition: 'd', watermarkMs: 1, lastSweepAtMs: at('10T02:05') };

function kindAt(time: string, entity: object, known: object, more = {}) {
  const nightly = { at: '02:00', timeZone: 'UTC' };
  const occasion = { nowMs: at(time), entity, nightly, definition: 'd', isSweepAsked: false };
  return chooseReadKind(known as any, { ...occasion, ...more } as any);
}

describe('the kind of read', () => {
  const owed = { ...swept, sweepOwed: { failures: 2, retryAtMs: at('11T05:00') } };
  const every = (hours: number) => ({ sweepEvery: hours * HOUR_MS });
  it.each([
    ['the first run', '10T12:00', stamped, {}, 'sweep'],
    ['by day', '10T12:00', stamped, swept, 'incremental'],
    ['just before the night', '11T01:59', stamped, swept, 'incremental'],
    ['at the hour', '11T02:00', stamped, swept, 'sweep'],
    ['after a missed night', '11T15:00', stamped, swept, 'sweep'],
    ['after new settings', '10T12:00', stamped, { ...swept, definition: 'old' }, 'sweep'],
    ['with no source clock', '10T12:00', stamped, { ...swept, watermarkMs: undefined }, 'sweep'],
    ['with no stamp', '10T03:00', {}, swept, 'sweep'],
    ['with no stamp, between its sweeps', '10T07:00', every(6), swept, undefined],
    ['with no stamp, a minute early', '10T08:04', every(6), swept, 'sweep'],
    ['weekly, on the sixth night', '16T02:05', { ...stamped, ...every(168) }, swept, 'incremental'],
    ['weekly, on the seventh', '17T02:00', { ...stamped, ...every(168) }, swept, 'sweep'],
    ['while a failed sweep backs off', '11T04:00', stamped, owed, 'incremental'],
    ['when it has', '11T05:00', stamped, owed, 'sweep'],
  ])('%s', (_, time, entity, known, kind) => {
    expect(kindAt(time, entity, known)).toBe(kind);
  });

  it('is a sweep when one is asked for', () => {
    expect(kindAt('10T12:00', stamped, swept, { isSweepAsked: true })).toBe('sweep');
  });
});

it.each([
  ['skip the hour', '2026-03-29T12:00Z', '2026-03-29T01:30Z'],
  ['show it twice', '2026-10-25T01:45Z', '2026-10-25T00:30Z'],
])('has one night where the clocks %s', (_, now, last) => {
  const nightly = { at: '02:30', timeZone: 'Europe/Berlin' };
  expect(lastOccurrenceMs(nightly, Date.parse(now))).toBe(Date.parse(last));
});

it('retries a failed sweep at once, then backs off to eight hours', () => {
  const company: any = {};
  const hours = Array.from({ length: 6 }, () => {
    company.sweepOwed = owedAgain(company, 0);
    return company.sweepOwed.retryAtMs / HOUR_MS;
  });
  expect(hours).toEqual([0, 1, 2, 4, 8, 8]);
});
