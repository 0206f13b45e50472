import { DAY_MS, HOUR_MS } from '../../base/clock.js';
import type { Way } from '../../storage/read/cursor.js';
import { type OpenRead, pagedSlices } from '../../storage/read/open-read.js';
import type { Habits } from '../../storage/state/company.js';

/** Long enough that trying again costs next to nothing, for a source that has since been mended. */
const AVOID_FOR_MS = 30 * DAY_MS;

/** Where no other way to count is left, the loss of the guard is worth a try each night. */
const GO_UNCOUNTED_FOR_MS = 20 * HOUR_MS;

export function avoidedWays({ avoided = {} }: Habits, nowMs: number): Way[] {
  return (Object.keys(avoided) as Way[]).filter((way) => nowMs < (avoided[way] ?? 0));
}

/** One may be chance. */
const MAX_FAULTY_CUTS = 2;

const isCut = ({ slices }: OpenRead) => slices.some(({ cursor }) => cursor.cutFrom !== undefined);

/** A source whose slices never add up would otherwise be read twice each night. */
export function habitsAfterReread(habits: Habits, read: OpenRead): Habits {
  if (!isCut(read)) return habits;
  const faultyCuts = (habits.faultyCuts ?? 0) + 1;
  const cuts = faultyCuts >= MAX_FAULTY_CUTS && { cuts: read.startedAtMs + AVOID_FOR_MS };
  return { ...habits, faultyCuts, avoided: { ...habits.avoided, ...cuts } };
}

/** `isProven` is whether the read tied with a count, which alone can vouch for an odd end. */
export function habitsAfter(habits: Habits, read: OpenRead, isProven: boolean): Habits {
  const cursors = pagedSlices(read).map(({ cursor }) => cursor);
  const counter = cursors.find(({ countBefore }) => countBefore !== undefined)?.counter;
  const untilMs = (way: Way) =>
    read.startedAtMs +
    (way.startsWith('count') && counter === undefined ? GO_UNCOUNTED_FOR_MS : AVOID_FOR_MS);
  const failed = cursors.flatMap(({ failedWays = [] }) => failedWays);
  const avoided = {
    ...habits.avoided,
    ...Object.fromEntries(failed.map((way) => [way, untilMs(way)])),
  };
  const most = (sizes: (number | undefined)[]) => Math.max(...sizes.map((size) => size ?? 0));
  const longestFamily = most(cursors.map((cursor) => cursor.families?.longest));
  if (read.kind !== 'sweep' || read.chosenDays) {
    return { ...habits, avoided, longestFamily: most([longestFamily, habits.longestFamily]) };
  }
  const first = cursors.find(({ pages }) => pages > 0);
  const ends = [...new Set(cursors.flatMap(({ end }) => end ?? []))];
  return {
    manner: habits.manner,
    faultyCuts: isCut(read) ? undefined : habits.faultyCuts,
    avoided,
    ends: isProven ? ends : habits.ends,
    usualRemarks:
      cursors.find(({ usualRemarks }) => usualRemarks)?.usualRemarks ?? habits.usualRemarks,
    counter,
    firstKey: read.pass ? undefined : first?.firstKey,
    firstRow: first?.firstRow,
    largestPageRows: most(cursors.map(({ largestPageRows }) => largestPageRows)),
    longestFamily,
  };
}
