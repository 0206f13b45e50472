import { MINUTE_MS } from '../../base/clock.js';
import { Pause } from '../../base/errors.js';
import { SourceDown } from '../../source/http/retries.js';
import { expectedRows } from '../../storage/read/kinds.js';
import { type OpenRead, sumOverSlices } from '../../storage/read/open-read.js';
import type { StepContext } from '../context.js';

/** A sweep shorter than this starts afresh after a failure, which is cheap and gives newer rows. */
const RESUMABLE_PAGES = 50;
const MAX_WAIT_MINUTES = 5;

export function pagesRead(read: OpenRead): number {
  return sumOverSlices(read, ({ cursor }) => cursor.pages);
}

export function isWorthResuming(read: OpenRead): boolean {
  return expectedRows(read) === 'all' && pagesRead(read) >= RESUMABLE_PAGES;
}

/**
 * Turns the error into a pause where a long sweep should sit an outage out. The driver allows about
 * an hour of those. Later runs do not wait at the same page again, since it may be broken for good.
 */
export function orWaitOutOutage(context: StepContext, error: unknown): unknown {
  const { state, run, ports } = context;
  const { read } = state;
  if (!(error instanceof SourceDown && read && isWorthResuming(read))) return error;
  if (read.suspension?.pages === pagesRead(read)) return error;
  const waitMinutes = Math.min(MAX_WAIT_MINUTES, run.stalls?.count ?? 1);
  ports.log({ level: 'warn', message: `${error.message} The sweep waits, and then goes on.` });
  return new Pause(ports.clock.nowMs() + waitMinutes * MINUTE_MS, error.message);
}
