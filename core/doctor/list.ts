import type { SourceRow } from '../source/source.js';
import type { Check } from './check.js';
import { askCount, checkCount, type Reach, readOn } from './count.js';
import { checkPaging, overlapFault, PLAIN, type Sample } from './paging.js';
import { checkRestList } from './rest-list.js';
import { attemptPage, type Subject } from './subject.js';

/** What was found of a list that can be read. */
export interface ListFindings {
  readonly subject: Subject;
  readonly checks: readonly Check[];
  readonly sample: Sample;
  readonly reach: Reach;
  /** There only when it can be trusted. */
  readonly count?: number;
  /** Distinct rows of every page that was read, where those are more than the sample. */
  readonly rows?: readonly SourceRow[];
  /** How the source answers past the end, where runs learn that from a count that ties. */
  readonly learntEnd?: unknown;
}

/** Tries the paging and the count. */
export async function checkList(subject: Subject): Promise<ListFindings | { checks: Check[] }> {
  if (subject.source.protocol === 'rest') return checkRestList(subject);
  const { checks, sample } = await checkPaging(subject);
  if (!sample) return { checks };
  const asked = await askCount(subject);
  const reach = await readOn(subject, sample, asked.count);
  const { count, check } = await checkCount(subject, sample, asked, reach);
  // A write between two pages can repeat a row, so that finding must come twice.
  const page = reach.repeatedRows > 0 ? await attemptPage(subject, sample.start, PLAIN) : undefined;
  const again = page && 'value' in page && (await readOn(subject, { ...sample, page }));
  const overlap =
    again && again.repeatedRows > 0 ? [overlapFault(subject, again.repeatedRows)] : [];
  return { subject, checks: [check, ...checks, ...overlap], sample, reach, count };
}
