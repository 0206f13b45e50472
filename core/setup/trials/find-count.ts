import { pointerReader } from '../../base/pointer.js';
import type { RestSettings } from '../../settings/rest.js';
import { countOf } from '../../source/count.js';
import type { Reply } from './reply.js';
import { countMembers } from './signs.js';
import { attempt, type Subject, withRest } from './subject.js';
import { keysIn, type ListSurvey, pagesIn, pagingOf } from './survey.js';

const HEADERS = [
  'X-Total-Count',
  'X-Total',
  'Total-Count',
  'X-WP-Total',
  'X-Pagination-Total-Count',
  'X-Total-Records',
  'X-Count',
];

/** Names that are given to a count of all rows and to nothing else. */
const SURE_NAME = /total.*(count|size|items|rows|records|results|entries|elements)|count.*total/i;

type Place = NonNullable<RestSettings['count']>;

export interface FoundCount {
  readonly place: Place;
  readonly count: number;
  /** Whether paging ended after just that many rows. */
  readonly ties: boolean;
}

/**
 * Finds where the source counts the whole list. `others` are its pages at other sizes, which tell
 * a count of the page apart. A list with no paging is counted at `path`, where one is given.
 */
export async function findCount(
  subject: Subject,
  survey: ListSurvey,
  others: readonly Reply[],
  path?: string,
): Promise<FoundCount | undefined> {
  const pages = [...pagesIn(survey), ...others];
  const seenRows = survey.length ?? new Set(keysIn(survey.pages)).size;
  const inBody = countMembers(pages[0] as Reply)
    .filter(({ pointer, name }) => countsAll(pointer, name, pages))
    .map(({ pointer }): Place => ({ at: pointer }));
  let doubtful: FoundCount | undefined;
  for (const place of [...inBody, ...HEADERS.map((header): Place => ({ path, header }))]) {
    if (doubtful && place.header) break;
    const count = await askCountAt(subject, place);
    if (count === undefined || count < seenRows) continue;
    if (count === survey.length) return { place, count, ties: true };
    if (mayCountRows(subject, place, count, survey)) doubtful ??= { place, count, ties: false };
  }
  return doubtful;
}

async function askCountAt(subject: Subject, count: Place): Promise<number | undefined> {
  const [counter] = withRest(subject, { count }).collection.counters;
  const trial = await attempt(subject, counter?.request({}), (reply) => counter?.parse(reply));
  return 'value' in trial ? trial.value : undefined;
}

/** A number that always equals the length of its page shows nothing, unless it is called a total. */
function countsAll(pointer: string, name: string, pages: readonly Reply[]): boolean {
  const counts = pages.map(({ body }) => countOf(pointerReader(pointer)(body)));
  const isOfPage = counts.every((count, at) => count === pages[at]?.rows.length);
  return !isOfPage || (/total/.test(name) && new Set(counts).size === 1);
}

/** A count above the rows that paging reaches is kept where the list may be cut: runs then say so. */
function mayCountRows(subject: Subject, { at }: Place, count: number, survey: ListSurvey): boolean {
  if (at === undefined || SURE_NAME.test(at)) return true;
  const { pages, length, last } = survey;
  const values = pagesIn(survey).map(({ body }) => countOf(pointerReader(at)(body)) ?? count);
  if (!/total|count/i.test(at) || Math.max(...values) - Math.min(...values) > count / 100 + 1) {
    return false;
  }
  if (isSumOfMember(count, pages)) return false;
  if (length === undefined || pagingOf(subject).type === 'none') return true;
  return last?.rows.length === pages[0]?.rows.length;
}

function isSumOfMember(count: number, pages: readonly Reply[]): boolean {
  const items = pages.flatMap((page) => page.items);
  return Object.keys(items[0] ?? {}).some(
    (name) => Math.round(items.reduce((sum, item) => sum + Number(item[name]), 0)) === count,
  );
}
