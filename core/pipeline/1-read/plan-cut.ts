import { LONG_READ_PAGES, MAX_SLICES } from '../../base/limits.js';
import { isRestCounted, trueCountOf } from '../../storage/read/cursor.js';
import { type OpenRead, type Slice, sumOverSlices } from '../../storage/read/open-read.js';

const MIN_PAGES_PER_PIECE = 10;
/** More slices than requests at once, so that one is always ready and none lags. */
export const SPARE_PIECES = 2;
/** A source walks every row that it skips. Beyond this, the last piece is cut when its turn comes. */
const MAX_SKIP_ROWS = 2_000_000;
/** With no count, a read is taken to go on for this many times its length so far. */
const UNCOUNTED_GROWTH = 3;

/**
 * After how many more rows each piece of the slice's rest should end, the last piece apart. Empty
 * where the rest is too short to cut. `slice` may be ahead of the read's checkpoint.
 */
export function planCut(read: OpenRead, slice: Slice, parallel: number): number[] {
  const { largestPageRows: pageRows, countBefore = 0, rows } = slice.cursor;
  const readRows = Math.max(
    rows,
    sumOverSlices(read, ({ cursor }) => cursor.rows),
  );
  const isCounted = isRestCounted(slice.cursor);
  const leftRows = isCounted ? countBefore - rows : guessedRows(slice, readRows);
  if (leftRows < LONG_READ_PAGES * pageRows) return [];

  const spanRows = Math.min(leftRows, Math.max(MAX_SKIP_ROWS, readRows));
  const spanPages = Math.ceil(spanRows / pageRows);
  const pieces = Math.min(
    parallel + SPARE_PIECES,
    Math.floor(spanPages / MIN_PAGES_PER_PIECE),
    MAX_SLICES - read.slices.length - 1,
  );
  const ends = isCounted && spanRows === leftRows ? pieces - 1 : pieces;
  // Whole pages, so that no piece ends in a request for a few rows.
  return Array.from(
    { length: ends < 2 ? 0 : ends },
    (_, at) => Math.ceil(((at + 1) * spanPages) / pieces) * pageRows,
  );
}

function guessedRows({ cursor, selection }: Slice, readRows: number): number {
  const { countBefore, largestPageRows } = cursor;
  const isAtEnd = trueCountOf(cursor) !== undefined;
  const isLong = readRows >= LONG_READ_PAGES * largestPageRows;
  // A count that is capped is passed early in a long read, and a true one only at its end.
  const isPastCap = countBefore === undefined || cursor.rows > countBefore + largestPageRows;
  return isLong && isPastCap && !isAtEnd && !selection.keys?.upTo ? readRows * UNCOUNTED_GROWTH : 0;
}
