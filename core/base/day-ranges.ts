import type { DayRange } from './exchange.js';

export const EVERY_DAY: DayRange = {};

const start = (range: DayRange) => range.from ?? -Infinity;
const end = (range: DayRange) => range.before ?? Infinity;

export function rangeOf(from: number, before: number): DayRange {
  return { ...(Number.isFinite(from) && { from }), ...(Number.isFinite(before) && { before }) };
}

/** The same days as the fewest ranges, in order. */
export function unionOf(ranges: readonly DayRange[]): DayRange[] {
  const joined: DayRange[] = [];
  const inOrder = ranges
    .filter((range) => start(range) < end(range))
    .sort((a, b) => (start(a) < start(b) ? -1 : 1));
  for (const range of inOrder) {
    const last = joined.at(-1);
    if (!last || end(last) < start(range)) joined.push(range);
    else joined[joined.length - 1] = rangeOf(start(last), Math.max(end(last), end(range)));
  }
  return joined;
}

export function without(ranges: readonly DayRange[], taken: readonly DayRange[]): DayRange[] {
  return unionOf(taken).reduce<DayRange[]>(
    (left, hole) =>
      left.flatMap((range) => {
        const ends = [
          [start(range), Math.min(end(range), start(hole))],
          [Math.max(start(range), end(hole)), end(range)],
        ] as const;
        return ends.filter(([from, before]) => from < before).map((pair) => rangeOf(...pair));
      }),
    unionOf(ranges),
  );
}

export function isEveryDay(ranges: readonly DayRange[]): boolean {
  return without([EVERY_DAY], ranges).length === 0;
}

/** How many of the days from `first` to `last` the ranges hold. */
export function daysIn(ranges: readonly DayRange[], first: number, last: number): number {
  return ranges.reduce(
    (sum, range) =>
      sum + Math.max(0, Math.min(end(range), last + 1) - Math.max(start(range), first)),
    0,
  );
}

/** Cuts a range every `stepDays`, between `first` and `last`. What lies outside stays in one piece. */
export function cut(range: DayRange, stepDays: number, first: number, last: number): DayRange[] {
  const edges = [start(range)];
  const firstEdge = start(range) < first ? first : start(range) + stepDays;
  for (let edge = firstEdge; edge < end(range) && edge <= last; edge += stepDays) edges.push(edge);
  return edges.map((from, index) => rangeOf(from, edges[index + 1] ?? end(range)));
}
