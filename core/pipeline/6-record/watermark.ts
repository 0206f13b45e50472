import { type OpenRead, reachedStampOf, sourceClockOf } from '../../storage/read/open-read.js';
import type { CompanyState } from '../../storage/state/company.js';
import { learn } from '../../storage/state/company-transitions.js';
import type { Marks } from '../1-read/poll-window.js';

/** `Date` has whole seconds, and the servers of one source differ a little. */
const CLOCK_TOLERANCE_MS = 5000;

export function moveWatermark(read: OpenRead, company: CompanyState): void {
  const { watermarkMs, reachedStamp } = company;
  // Only a sweep of every row shows, by itself, which rows have left the filter.
  const hasSeenAll = read.kind === 'sweep' && !read.pass;
  learn(company, {
    outside: hasSeenAll ? undefined : (company.outside ?? { watermarkMs, reachedStamp }),
    ...marksAfter(read, hasSeenAll && reachedStampOf(read) ? {} : company),
    answeredMs: sourceClockOf(read)?.answeredMs,
  });
}

export function marksAfter(read: OpenRead, earlier: Marks): Marks {
  const stamps = [earlier.reachedStamp ?? [], reachedStampOf(read) ?? []].flat();
  return { watermarkMs: sourceClockOf(read)?.startMs, reachedStamp: stamps.sort().at(-1) };
}

export function hasClockGoneBack(read: OpenRead, company: CompanyState): boolean {
  const answeredMs = sourceClockOf(read)?.answeredMs ?? -Infinity;
  return answeredMs < (company.answeredMs ?? -Infinity) - CLOCK_TOLERANCE_MS;
}
