import { DAY_MS, HOUR_MS } from '../clock.js';
import type { Manner } from '../source/source.js';
import type { ListEnd } from './list-end.js';
import { type OpenRead, pagedSlices } from './open-read.js';

/** Long enough that trying again costs next to nothing, for a source that has since been mended. */
const AVOID_FOR_MS = 30 * DAY_MS;

/** Where no other way to count is left, the loss of the guard is worth a try each night. */
const GO_UNCOUNTED_FOR_MS = 20 * HOUR_MS;

/** A way to page or to count, or the count of the rows under each parent. */
export type Way = `paging ${string}` | `count ${number}` | 'nested counts';

/** What reads have shown of how a source behaves, so that no setting need say it. */
export interface Habits {
  /** How the lists of the last sweep ended, where its count showed that they had. */
  readonly ends?: readonly ListEnd[];
  /** Hashes of what its replies with rows say around them. */
  readonly usualRemarks?: readonly string[];
  /** Ways on which the source broke, each with when to try it again. */
  readonly avoided?: Partial<Record<Way, number>>;
  /** The counter that answered in the last sweep. */
  readonly counter?: number;
  /** The key that the list begins with. */
  readonly firstKey?: string;
  readonly firstRow?: string;
  readonly largestPageRows?: number;
  /** The most rows that have come under one parent. */
  readonly longestFamily?: number;
  readonly manner?: Manner;
}

export function avoidedWays({ avoided = {} }: Habits, nowMs: number): Way[] {
  return (Object.keys(avoided) as Way[]).filter((way) => nowMs < (avoided[way] ?? 0));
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
  if (read.kind !== 'sweep') {
    return { ...habits, avoided, longestFamily: most([longestFamily, habits.longestFamily]) };
  }
  const ends = [...new Set(cursors.flatMap(({ end }) => end ?? []))];
  return {
    manner: habits.manner,
    avoided,
    ends: isProven ? ends : habits.ends,
    usualRemarks:
      cursors.find(({ usualRemarks }) => usualRemarks)?.usualRemarks ?? habits.usualRemarks,
    counter,
    firstKey: read.pass ? undefined : cursors[0]?.firstKey,
    firstRow: cursors[0]?.firstRow,
    largestPageRows: most(cursors.map(({ largestPageRows }) => largestPageRows)),
    longestFamily,
  };
}
