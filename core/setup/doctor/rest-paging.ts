import { stringify } from 'yaml';
import { counted } from '../../base/wording.js';
import type { RestPaging } from '../../settings/rest.js';
import { findPaging, skipsRowsOf } from '../trials/find-paging.js';
import { tryNumbering } from '../trials/numbering.js';
import type { Reply } from '../trials/reply.js';
import { endsRuns, findFlag, namedFlag, promisesMore, senseOf } from '../trials/signs.js';
import { type Subject, withRest } from '../trials/subject.js';
import { brokeOff, keysIn, type ListSurvey, pagingOf, walk } from '../trials/survey.js';
import { type Check, check } from './check.js';
import { overlapFault, pagingFix } from './paging.js';

const NAME = 'paging';
const END = 'end of list';
const COMPARED_PAGES = 3;
const UNDER = 'under `rest.paging`';

/** As it is written in the settings, on one line. */
export function spelled(setting: object): string {
  return stringify(setting, { collectionStyle: 'flow', lineWidth: 0 }).trim();
}

/** The first sign that the settings' pages are not the whole list. */
export async function pagingFault(
  subject: Subject,
  bare: Reply,
  survey: ListSurvey,
  count: number | undefined,
): Promise<Check | undefined> {
  const isTied = count !== undefined && count === survey.length;
  return (
    (await numberingFault(subject, bare)) ??
    flagFault(pagingOf(subject), survey) ??
    (await lastingOverlap(subject, survey)) ??
    (isTied ? undefined : await sizeFault(subject, survey)) ??
    (count === undefined ? await onePageFault(subject, bare, survey) : undefined)
  );
}

async function numberingFault(subject: Subject, bare: Reply): Promise<Check | undefined> {
  const paging = pagingOf(subject);
  if ((paging.type !== 'page' && paging.type !== 'offset') || !bare.rows[0]) return undefined;
  const trial = await tryNumbering(subject, paging, bare);
  if (!('paging' in trial)) return undefined;
  const { type, parameter, first = 0 } = trial.paging;
  if (type !== paging.type) {
    const found = `?${parameter}= counts ${type === 'page' ? 'pages' : 'rows'}.`;
    return check(NAME, 'warn', `${found} Set \`rest.paging: ${spelled(trial.paging)}\`.`);
  }
  const named = paging.first ?? 0;
  if (named === first) return undefined;
  const unit = type === 'page' ? 'page' : 'row';
  const effect = named > first ? `skip the first ${unit}` : `get a ${unit} twice`;
  const found = `The bare first reply is ?${parameter}=${first}, so reads from ${named} ${effect}.`;
  return check(NAME, 'warn', `${found} Set \`first: ${first}\` ${UNDER}.`);
}

function flagFault(paging: RestPaging, survey: ListSurvey): Check | undefined {
  const [named, pointer] = namedFlag(paging) ?? [];
  const sense = pointer === undefined ? undefined : senseOf(pointer, [survey]);
  if (!sense || sense === named) return undefined;
  const found = `${pointer} is true ${sense === 'last' ? 'on the last page alone' : 'while more pages follow'}`;
  const fix = `Write \`${sense}: ${pointer}\` in place of \`${named}\` ${UNDER}.`;
  return check(NAME, 'fail', `The flag looks reversed: ${found}. ${fix}`);
}

/** A write between two pages can repeat a row, so that finding must come twice. */
async function lastingOverlap(subject: Subject, survey: ListSurvey): Promise<Check | undefined> {
  const repeatsIn = ({ pages }: ListSurvey) =>
    pages.reduce((sum, { keys }) => sum + new Set(keys).size, 0) - new Set(keysIn(pages)).size;
  if (repeatsIn(survey) === 0) return undefined;
  const repeatedRows = repeatsIn(await walk(subject, survey.pages.length));
  return repeatedRows > 0 ? overlapFault(subject, repeatedRows) : undefined;
}

/** Reads the first pages at another size: that which is served, or else half of it. */
async function sizeFault(subject: Subject, survey: ListSurvey): Promise<Check | undefined> {
  const paging = pagingOf(subject);
  const served = survey.pages[0]?.rows.length ?? 0;
  if (paging.type === 'none' || !paging.sizeParameter || served < 2) return undefined;
  const isCut = served < subject.entity.pageSize;
  const pageSize = isCut ? served : Math.ceil(served / 2);
  const other = {
    keys: keysIn((await walk(withRest(subject, {}, pageSize), COMPARED_PAGES)).pages),
  };
  // A row that was added or deleted meanwhile is missing only before, or only after.
  if (!skipsRowsOf(other, survey) || !skipsRowsOf(other, await walk(subject, COMPARED_PAGES))) {
    return undefined;
  }
  const found = `Pages of ${pageSize} bring rows that pages of ${subject.entity.pageSize} leave out.`;
  const fix = isCut
    ? `Set \`pageSize: ${pageSize}\`, at which the source cuts them.`
    : 'If the source takes an order, name one by the key under `query`.';
  return check(NAME, 'warn', `${found} ${fix}`);
}

/** With no count to tell, a list that ends at its first page is tried in every usual way. */
async function onePageFault(subject: Subject, bare: Reply, survey: ListSurvey) {
  const { pages, ending } = survey;
  const [first] = pages;
  if (!first || pages.length > 1 || !bare.rows[0] || brokeOff(survey)) return undefined;
  const { paging } = await findPaging(subject, bare);
  const other = paging && (await walk(withRest(subject, { paging }, first.rows.length), 2));
  const ends = `Reads end after ${counted(first.rows.length, 'row')}`;
  if (paging && other && new Set(keysIn(other.pages)).size > first.rows.length) {
    const fix = `Set \`rest.paging: ${spelled(paging)}\`.`;
    return check(NAME, 'warn', `${ends}, and the source has more. ${fix}`);
  }
  return !paging && ending === 'plain' && !survey.past && promisesMore(first)
    ? check(NAME, 'warn', `${ends}, but the reply says that more follow. ${pagingFix(subject)}`)
    : undefined;
}

/** What follows the last page, unless that is an empty list. `ties` is of the count. */
export function checkEnd(survey: ListSurvey, paging: RestPaging, ties: boolean): Check[] {
  const { ending, past, pages, length = keysIn(pages).length } = survey;
  const after = `After ${counted(length, 'row')}`;
  if (!ending) return [check(END, 'note', `${after} it was not reached, so it was not tried.`)];
  if (endsRuns(survey, paging, false)) return [];
  const flag = findFlag([survey]);
  const [found, setting] = {
    404: ['answers 404', { pastEnd: ending }],
    'no-list': ['leaves the list out', { pastEnd: ending }],
    repeats: ['repeats itself', flag],
    refused: [`refuses to go on. ${past?.failure}`, flag],
    trouble: [`sends an error. ${past?.failure}`, flag],
    failed: [`fails. ${past?.failure}`, flag],
    plain: [],
  }[ending] as [string, object | undefined];
  const says = `${after} the source ${found.replace(/\.$/, '')}.`;
  const fix = setting && `\`${spelled(setting).slice(2, -2)}\` ${UNDER}`;
  if (endsRuns(survey, paging, ties)) {
    const also = fix ? ` Setting ${fix} says so too.` : '';
    return [check(END, 'note', `${says} The count shows that the list ends there.${also}`)];
  }
  const advice = fix
    ? `Set ${fix}.`
    : 'If the list ends there, name a `rest.count` or a flag (`rest.paging.last`) that says so. If one reply holds every row, set `rest.paging: { type: none }`.';
  return [check(END, 'fail', `${says} ${advice}`)];
}
