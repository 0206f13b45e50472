import { unionOf } from '../../base/day-ranges.js';
import { digestText } from '../../base/digest.js';
import type { DayRange } from '../../base/exchange.js';
import type { Proof } from '../../base/outcome.js';
import { counted } from '../../base/wording.js';
import { isFinished, SLACK_ROWS, trueCountOf } from './cursor.js';
import { expectedRows } from './kinds.js';
import { type OpenRead, pagedSlices, type Slice, sumOverSlices } from './open-read.js';
import { lineOf, rootsOf } from './slice-tree.js';

export interface SourceCounts {
  readonly before: number;
  readonly after: number;
}

/**
 * - `whole`: the keys tie with the counts, or are within the slack of counts that moved.
 * - `gap`: within the slack of two equal counts. Deletes may go on; the run is degraded.
 * - `short`: outside the slack. Nothing may be deleted. Also where no lookup could tell the rows of a
 *   gap from deleted ones, and where `signOfMoreRows` shows that rows were left out.
 */
export type Completeness = 'whole' | 'uncounted' | 'gap' | 'short';

export const hasGap = (completeness: Completeness) => ['gap', 'short'].includes(completeness);

function countsOfSlice({ cursor }: Slice, keys: number): SourceCounts | undefined {
  const { countBefore: before = 0, countAfter: after } = cursor;
  if (after === undefined) return undefined;
  const isPast = keys > after + (after === cursor.countOfWhole ? 0 : SLACK_ROWS);
  const isCapped = before === after && trueCountOf(cursor) === undefined && isPast;
  if (isCapped) return undefined;
  // A page's worth of inserts pushes a page into the next, which then looks like the list's end.
  const mayHaveShifted = cursor.end === 'repeat' && after - before >= cursor.largestPageRows;
  return { before: mayHaveShifted ? after : before, after };
}

/** The rows that a slice's counts are of: its own, and those of its pieces. */
function rowsOf({ slices }: OpenRead, slice: Slice): number {
  return lineOf(slices, slice).reduce((sum, { cursor }) => sum + cursor.rows, 0);
}

function countsBySlice(read: OpenRead, keys: number): (SourceCounts | undefined)[] {
  const roots = rootsOf(pagedSlices(read));
  return roots.map((slice) => countsOfSlice(slice, roots.length > 1 ? rowsOf(read, slice) : keys));
}

/** The source's counts around a sweep that found `keys` distinct keys, if they are exact. */
export function exactCounts(read: OpenRead, keys: number): SourceCounts | undefined {
  return sumOf(countsBySlice(read, keys), (counts) => counts);
}

function sumOf(
  all: readonly (SourceCounts | undefined)[],
  pick: (counts: SourceCounts) => SourceCounts,
) {
  if (all.includes(undefined)) return undefined;
  return (all as SourceCounts[])
    .map(pick)
    .reduce(
      (sum, { before, after }) => ({ before: sum.before + before, after: sum.after + after }),
      { before: 0, after: 0 },
    );
}

/** `hasMoved` is set where the counts of a larger range show that the source was written to. */
function judge(
  read: OpenRead,
  counts: SourceCounts | undefined,
  keys: number,
  hasMoved = false,
): Completeness {
  if (!counts) return 'uncounted';
  const { before, after } = counts;
  const gapRows = Math.max(0, Math.min(before, after) - keys, keys - Math.max(before, after));
  // Under one page, so that a lost page never hides in it.
  const pageRows = read.slices.map(({ cursor }) => cursor.provenPageRows || Infinity);
  const slackRows = Math.min(SLACK_ROWS, Math.min(read.settings.entity.pageSize, ...pageRows) - 1);
  if (gapRows > slackRows) return 'short';
  if (gapRows === 0 || before !== after || hasMoved) return 'whole';
  return keys < after && !read.hasLookup ? 'short' : 'gap';
}

function judgeSlice(read: OpenRead, slice: Slice, hasMoved = false): Completeness {
  const rows = rowsOf(read, slice);
  return judge(read, countsOfSlice(slice, rows), rows, hasMoved);
}

/** The pieces that do not tie with their own counts. One with no count is still held by its root's. */
export function faultyPieces(read: OpenRead) {
  return rootsOf(read.slices).flatMap((root) => {
    const hasMoved = root.cursor.countBefore !== root.cursor.countAfter;
    return lineOf(read.slices, root)
      .slice(1)
      .map((piece) => ({
        completeness: judgeSlice(read, piece, hasMoved),
        rows: rowsOf(read, piece),
        count: piece.cursor.countAfter,
      }))
      .filter(({ completeness }) => hasGap(completeness));
  });
}

/** The slack that such a piece is allowed keeps the run going, but proves nothing. */
function hasPieceBesideCounts(read: OpenRead): boolean {
  return read.slices.some((slice) => {
    const rows = rowsOf(read, slice);
    const counts = slice.cursor.cutFrom === undefined ? undefined : countsOfSlice(slice, rows);
    return !!counts && !isWithin(counts, rows);
  });
}

const isWithin = ({ before, after }: SourceCounts, rows: number) =>
  rows >= Math.min(before, after) && rows <= Math.max(before, after);

/** The slices by day whose rows do not tie with their counts. The rest of the read stands without them. */
export function unprovenSlices(read: OpenRead): Slice[] {
  const slices = pagedSlices(read);
  if (!read.pass || slices.length === 1) return [];
  return slices.filter((slice) => hasGap(judgeSlice(read, slice)));
}

/** The days on which a read by day can show absence. */
export function provenDays(read: OpenRead): DayRange[] {
  const unproven = unprovenSlices(read);
  const proven = pagedSlices(read).filter((slice) => !unproven.includes(slice));
  return unionOf(proven.flatMap(({ selection }) => selection.created ?? []));
}

export function completenessOf(read: OpenRead, keys: number): Completeness {
  const roots = rootsOf(pagedSlices(read));
  if (signOfMoreRows(read)) return 'short';
  const verdicts = [
    ...(roots.length === 1 ? [judge(read, exactCounts(read, keys), keys)] : judgeEach(read, keys)),
    ...faultyPieces(read).map(({ completeness }) => completeness),
  ];
  const worstFirst = ['short', 'gap', 'uncounted', 'whole'] as const;
  return worstFirst.find((verdict) => verdicts.includes(verdict)) ?? 'short';
}

function judgeEach(read: OpenRead, keys: number): Completeness[] {
  const unproven = unprovenSlices(read);
  const verdicts = rootsOf(pagedSlices(read))
    .filter((slice) => !unproven.includes(slice))
    .map((slice) => judgeSlice(read, slice));
  // A slice is judged by its rows, which holds only while no key came twice.
  if (keys < sumOverSlices(read, ({ cursor }) => cursor.rows)) {
    const lowToHigh = ({ before, after }: SourceCounts) => ({
      before: Math.min(before, after),
      after: Math.max(before, after),
    });
    verdicts.push(judge(read, sumOf(countsBySlice(read, keys), lowToHigh), keys));
  }
  return verdicts;
}

/** Whether its count bears a read out, so that a key which it lacks is no row that it missed. */
export function isWitness(read: OpenRead, keys: number): boolean {
  // The row may have moved to another day, and no poll runs beside such a read to find it there.
  if (read.chosenDays) return false;
  const counts = exactCounts(read, keys);
  if (!counts || completenessOf(read, keys) !== 'whole' || hasPieceBesideCounts(read)) return false;
  return !!read.pass || keys >= Math.min(counts.before, counts.after);
}

/** Evidence, other than a count of the whole, that the source has rows which the read did not get. */
export function signOfMoreRows(read: OpenRead): string | undefined {
  if (read.trials?.skipsFirstPage) {
    return 'a request with no page number begins with rows that its first page lacks. Set `first` under `rest.paging` to the number of the first page, which is often 0';
  }
  const cursors = pagedSlices(read).map(({ cursor }) => cursor);
  const cut = cursors.reduce((sum, { families }) => sum + (families?.shortFamilies ?? 0), 0);
  if (cut > 0) {
    return `under ${counted(cut, 'parent')} the source counts more rows than it serves, with them or at their own address`;
  }
  const sign = cursors.find(
    ({ unfollowed, rows, countAfter }) => unfollowed && rows !== countAfter,
  );
  return sign && `its last page says that more follow: ${sign.unfollowed}. Correct \`rest.paging\``;
}

/**
 * The rows that came more than once, unless the counts show that the source was written to. Pages
 * that overlap on a quiet source leave as many other rows out.
 */
export function repeatedRows(read: OpenRead, keys: number): number {
  const counts = exactCounts(read, keys);
  // A row that moves to another day comes in two slices, and a slice that began again repeats itself.
  const hasMoved =
    counts && (counts.before !== counts.after || (read.pass && keys >= counts.after));
  if (hasMoved || expectedRows(read) !== 'all') return 0;
  return Math.max(0, sumOverSlices(read, ({ cursor }) => cursor.rows) - keys);
}

/** With offsets or links under writes, a lost row can hide behind one that was added. */
export function proofOf(read: OpenRead, keys: number): Proof {
  const slices = pagedSlices(read);
  const counts = exactCounts(read, keys);
  const isWhole = completenessOf(read, keys) === 'whole' && unprovenSlices(read).length === 0;
  if (!counts || !isWhole || undatedRows(read) > 0) return 'unproven';
  const { before, after } = counts;
  const ties = isWithin(counts, keys) && !hasPieceBesideCounts(read);
  const isByKey = slices.every(({ cursor }) => cursor.pagedBy === 'key');
  const isQuiet =
    before === after &&
    keys >= sumOverSlices(read, ({ cursor }) => cursor.rows) &&
    !slices.some(({ tally }) => tally.sawWrites);
  const isDoubted =
    !!read.confirmation?.nearMisses ||
    repeatedRows(read, keys) > 0 ||
    slices.some(({ cursor }) => cursor.families?.isUncounted);
  return ties && (isByKey || isQuiet) && !isDoubted ? 'proven' : 'unproven';
}

/** Rows that no slice by day can reach, since they have no creation time. */
export function undatedRows(read: OpenRead): number {
  const [all, dated, allAgain] = read.slices
    .filter(({ cursor }) => cursor.isCountOnly)
    .map(({ cursor }) => cursor.countBefore);
  if (all === undefined || dated === undefined || allAgain === undefined) return 0;
  return Math.max(0, Math.min(all, allAgain) - dated);
}

export function digestOf(read: OpenRead): string {
  const rows = sumOverSlices(read, ({ tally }) => tally.rowsRead);
  return `${rows} ${digestText(...read.slices.map(({ tally }) => tally.digest))}`;
}

/** A finished read that found exactly what the table is known to agree with. */
export function matchesBaseline(read: OpenRead): boolean {
  if (!read.baseline || !read.slices.every(({ cursor }) => isFinished(cursor))) return false;
  const { digest, keys } = read.baseline;
  return digest === digestOf(read) && !hasGap(completenessOf(read, keys));
}
