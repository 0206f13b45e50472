import type { SourceRow } from '../../base/exchange.js';
import { type AskedCount, askCount } from '../trials/ask-count.js';
import { findCount } from '../trials/find-count.js';
import { findPageSize } from '../trials/page-size.js';
import { askList, isEmpty, type Reply } from '../trials/reply.js';
import { type Subject, startOf, withRest } from '../trials/subject.js';
import { keysIn, type ListSurvey, pagesIn, pagingOf, surveyList } from '../trials/survey.js';
import { type Check, check } from './check.js';
import { checkCount, type Reach } from './count.js';
import { pagingFix, refusedAccess, type SampledRows } from './paging.js';
import { checkEnd, pagingFault, spelled } from './rest-paging.js';

const WAYS = {
  none: 'One reply is taken to hold every row.',
  cursor: 'Reads can page by cursor.',
  link: 'Reads can page by next links.',
  key: 'Reads can page by key.',
  page: 'Reads can page by page number.',
  offset: 'Reads can page by offset.',
};

/** Reads a REST list to its end as the settings say, and holds that against other ways to it. */
export async function checkRestList(asked: Subject): Promise<ListFindings | { checks: Check[] }> {
  const bare = await askList(withRest(asked, { paging: { type: 'none' } }));
  const subject = bare.rows.length > 0 ? { ...asked, usualBody: bare.body } : asked;
  const paging = pagingOf(subject);
  const counting = await askCount(subject);
  const survey = await surveyList(subject, () => counting.count);
  const first = survey.pages[0] ?? (survey.past as Reply);
  const fault = await pagingFault(subject, bare, survey, counting.count);
  if (first.lack || !first.fetched) {
    return { checks: [fault ?? (await whyNoFirstPage(subject, first, bare))] };
  }

  const sample = {
    by: subject.collection.pagings[0] ?? 'link',
    start: startOf(subject),
    page: first.fetched,
  };
  const keys = keysIn(survey.pages);
  const reach = {
    seenRows: survey.length ?? new Set(keys).size,
    pageRows: Math.max(0, ...survey.pages.map(({ rows }) => rows.length)),
    hasEnded: survey.length !== undefined,
    repeatedRows: keys.length - new Set(keys).size,
  };
  const { count, check: counted } = await checkCount(subject, sample, counting, reach);
  const ties = count !== undefined && reach.hasEnded;
  const canShift = paging.type === 'offset' || paging.type === 'page';
  const risk = canShift ? ' Writes during a read can shift rows; the guards catch that.' : '';
  return {
    subject,
    checks: [
      await withFoundCount(counted, subject, counting, survey, bare),
      fault ?? check('paging', canShift ? 'note' : 'ok', WAYS[paging.type] + risk),
      ...(fault ? [] : checkEnd(survey, paging, ties)),
    ],
    sample,
    reach,
    count,
    rows: distinctRows(survey),
    learntEnd: ties ? survey.ending : undefined,
  };
}

async function whyNoFirstPage(subject: Subject, first: Reply, bare: Reply): Promise<Check> {
  const { failure = '', lack, status } = first;
  if (isEmpty(first) && lack === pagingOf(subject).pastEnd && bare.rows.length === 0) {
    return check(
      'rows',
      'note',
      "The source shows no rows. If it has some, check `path` and this user's rights.",
    );
  }
  if (bare.rows.length === 0) {
    return status
      ? refusedAccess(failure)
      : check('paging', 'fail', `${failure} ${pagingFix(subject)}`);
  }
  const pageSize = await findPageSize(subject, subject.entity.pageSize);
  const fix =
    pageSize < subject.entity.pageSize ? `Set \`pageSize: ${pageSize}\`.` : pagingFix(subject);
  return check('paging', 'fail', `${failure} ${fix}`);
}

/** Where the settings lead to no count, says where the source has one. */
async function withFoundCount(
  counted: Check,
  subject: Subject,
  { count }: AskedCount,
  survey: ListSurvey,
  bare: Reply,
): Promise<Check> {
  const { entity } = subject;
  if (count !== undefined || entity.count === 'none' || entity.countLimit || !survey.pages[0]) {
    return counted;
  }
  const found = await findCount(subject, survey, bare.rows.length > 0 ? [bare] : []);
  if (!found) return counted;
  const message = `${counted.message} It seems to have one at \`rest.count: ${spelled(found.place)}\`.`;
  return { ...counted, message };
}

/** Without those that an earlier page had. Twins on one page stay, since they are the key's fault. */
function distinctRows(survey: ListSurvey): SourceRow[] {
  const seen = new Set<string | undefined>();
  return pagesIn(survey).flatMap(({ rows, keys }) => {
    const fresh = rows.filter((_, at) => !seen.has(keys[at]));
    for (const key of keys) seen.add(key);
    return fresh;
  });
}

/** What was found of a list that can be read. */
export interface ListFindings {
  readonly subject: Subject;
  readonly checks: readonly Check[];
  readonly sample: SampledRows;
  readonly reach: Reach;
  /** There only when it can be trusted. */
  readonly count?: number;
  /** Distinct rows of every page that was read, where those are more than the sample. */
  readonly rows?: readonly SourceRow[];
  /** How the source answers past the end, where runs learn that from a count that ties. */
  readonly learntEnd?: unknown;
}
