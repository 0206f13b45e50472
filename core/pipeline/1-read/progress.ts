import { isEveryDay } from '../../base/day-ranges.js';
import type { ReadKind } from '../../base/outcome.js';
import { daysOf, type OpenRead, type Slice } from '../../storage/read/open-read.js';
import { rootsOf } from '../../storage/read/slice-tree.js';
import type { StepContext } from '../context.js';

const DOING: Record<ReadKind, string> = {
  sweep: 'sweeping',
  incremental: 'polling',
  keys: 'reading keys',
  deleted: 'reading deletes',
  outside: 'reading keys',
};

/** The rate is that of the last one or two such spans, so that it forgets a slow start. */
const RATE_SPAN_MS = 30_000;
const MIN_SPAN_MS = 1000;

/** Logs how far the read is, whenever a slice has got further. */
export function progressReporter(context: StepContext, read: OpenRead) {
  const rowsBySlice = read.slices.map(({ cursor }) => cursor.rows);
  const now = () => ({
    atMs: context.ports.clock.nowMs(),
    rows: rowsBySlice.reduce((sum, rows) => sum + rows, 0),
  });
  let since = now();
  let nextSince = since;
  // A read by day begins with a count of every row.
  const isFirstOfAll = rootsOf(read.slices).length === 1 || isEveryDay(daysOf(read));
  return (index: number, { cursor }: Slice) => {
    rowsBySlice[index] = cursor.rows;
    const reached = now();
    if (reached.atMs - nextSince.atMs >= RATE_SPAN_MS) [since, nextSince] = [nextSince, reached];
    const count = (index === 0 ? cursor : read.slices[0]?.cursor)?.countBefore;
    // A count that has been passed was capped.
    const totalRows = isFirstOfAll && reached.rows <= (count ?? 0) ? count : undefined;
    const spanMs = reached.atMs - since.atMs;
    const rowsPerMs = spanMs >= MIN_SPAN_MS ? (reached.rows - since.rows) / spanMs : 0;
    context.log(DOING[read.kind], {
      rows: reached.rows,
      totalRows,
      ...(rowsPerMs > 0 && { rowsPerSecond: rowsPerMs * 1000 }),
      ...(rowsPerMs > 0 && totalRows && { leftMs: (totalRows - reached.rows) / rowsPerMs }),
    });
  };
}
