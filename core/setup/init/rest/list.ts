import { counted } from '../../../base/wording.js';
import type { RestPaging } from '../../../settings/rest.js';
import { countOf } from '../../../source/count.js';
import { type FoundCount, findCount } from '../../trials/find-count.js';
import { findPaging, type PagingTrial, skipsRowsOf } from '../../trials/find-paging.js';
import { findPageSize } from '../../trials/page-size.js';
import type { Reply } from '../../trials/reply.js';
import { countMembers, endsRuns, findFlag, promisesMore } from '../../trials/signs.js';
import { type Subject, withRest } from '../../trials/subject.js';
import { brokeOff, keysIn, type ListSurvey, pagesIn, surveyList } from '../../trials/survey.js';

/** A list this long may have been cut at a page size. */
const USUAL_PAGE_SIZES = /^(5|\d*0|[127]5|16|32|64|128|256|512)$/;
/** Sources that spell it so page only when they are asked to, and otherwise send every row. */
const OPTIONAL_OFFSET = '_start';

interface ListProposal {
  /** Undefined where no way was found that can be trusted to give the whole list. */
  readonly paging?: RestPaging;
  readonly pageSize: number;
  readonly count?: FoundCount;
  /** The pages that were read, from the first on, and any other replies with rows. */
  readonly pages: readonly Reply[];
  readonly otherReplies: readonly Reply[];
  readonly doubts: readonly string[];
}

/** How to read a route's whole list, and count it. */
export async function proposeList(subject: Subject, bare: Reply): Promise<ListProposal> {
  const given = subject.source.rest?.paging;
  const trial: PagingTrial = given
    ? { paging: given, replies: [] }
    : await findPaging(subject, bare);
  const way = trial.paging ?? (promisesMore(bare) ? undefined : trial.untried);
  if (!way) return proposeUnpaged(subject, bare, trial);

  const pageSize = await findPageSize(withRest(subject, { paging: way }), bare.rows.length);
  const paged = withRest(subject, { paging: way }, pageSize);
  const survey = await surveyList(paged, (first) => countOf(countMembers(first)[0]?.value));
  if (survey.pages.length === 0 || skipsRowsOf(bare, survey)) {
    const doubt = given
      ? 'source.rest.paging leaves out rows that the bare first reply has. `truecopy doctor` says why.'
      : notFoundOut('the pages leave out rows that the bare first reply has');
    return { pageSize, pages: [bare], otherReplies: trial.replies, doubts: [doubt] };
  }
  const isOptional = 'parameter' in way && way.parameter === OPTIONAL_OFFSET;
  if (isOptional && !given && survey.length === bare.rows.length) {
    return proposeUnpaged(subject, bare, trial, true);
  }
  const surveys = [survey, ...(trial.shortWalk ? [trial.shortWalk] : [])];
  const otherReplies = [bare, ...(trial.shortWalk?.pages ?? [])];
  const count = await findCount(paged, survey, otherReplies);
  const { ending } = survey;
  const pastEnd = ending === 404 || ending === 'no-list' ? { pastEnd: ending } : {};
  const paging = given ?? ({ ...way, ...findFlag(surveys), ...pastEnd } as RestPaging);
  const doubts = [
    ...(trial.paging ? [] : ['The list is too short to try `rest.paging` on a second page.']),
    ...uncheckedIn(survey, paging, count),
  ];
  return { paging, pageSize, count, pages: pagesIn(survey), otherReplies, doubts };
}

/** A wrong `none` would pass the start of a list off as all of it, so any sign of more rules it out. */
async function proposeUnpaged(
  subject: Subject,
  bare: Reply,
  { sizeParameter, unclear, replies }: PagingTrial,
  isKnownWhole = false,
): Promise<ListProposal> {
  const { length } = bare.rows;
  const { path, pageSize } = subject.entity;
  const unpaged = withRest(subject, { paging: { type: 'none' } });
  const short = sizeParameter && `${path}${path.includes('?') ? '&' : '?'}${sizeParameter}=1`;
  const survey = { pages: [bare], last: bare, length };
  const others = replies.filter(({ rows }) => rows.length > 0);
  const count = await findCount(unpaged, survey, others, short);
  const found = { pageSize, count, pages: [bare], otherReplies: others };
  const paging = { type: 'none' } as const;
  if (isKnownWhole || (count?.ties && !promisesMore(bare))) return { ...found, paging, doubts: [] };

  const [, sign] =
    (
      [
        [count, `the source counts ${counted(count?.count ?? 0, 'row')} and sent ${length}`],
        [promisesMore(bare), 'the first reply says that more rows follow'],
        [unclear, `?${unclear}= changes the reply, but not as a page number or an offset does`],
        [sizeParameter, `the source takes ?${sizeParameter}=, so it may cut a longer list`],
        [USUAL_PAGE_SIZES.test(`${length}`), `${counted(length, 'row')} may be just one page`],
      ] as const
    ).find(([holds]) => holds) ?? [];
  if (sign) return { ...found, doubts: [notFoundOut(sign)] };
  const doubt = `No way of paging had an effect, and there is no count: check that the source has just ${counted(length, 'row')}.`;
  return { ...found, paging, doubts: [doubt] };
}

export function notFoundOut(sign: string): string {
  return `Its paging was not found out, and ${sign}. It does not sync until you set \`rest.paging\`, whose \`type\` is \`none\` if one reply holds every row.`;
}

function uncheckedIn(
  survey: ListSurvey,
  paging: RestPaging,
  count: FoundCount | undefined,
): string[] {
  const { ending, length, past, pages } = survey;
  const keys = keysIn(pages);
  const rows = counted(length ?? keys.length, 'row');
  const canStop = endsRuns(survey, paging, count?.ties ?? false);
  const doubts = [
    !ending && `The end of the list was not reached in ${rows}, so it was not tried.`,
    brokeOff(survey) && !canStop && `Paging broke off after ${rows}. ${past?.failure}`,
    (ending === 'refused' || ending === 'repeats') &&
      !canStop &&
      `After ${rows} the source ${ending === 'refused' ? 'refuses to go on' : 'repeats itself'}, and no count or flag says that the list ends there. Runs will fail until \`rest.count\` or \`rest.paging.last\` does.`,
    new Set(keys).size < keys.length &&
      'Its pages overlap, so they may also leave rows out. If the source takes an order, name one under `query`.',
    count &&
      !count.ties &&
      (length === undefined
        ? `The count of ${count.count} could not be held against the whole list.`
        : `The source counts ${count.count}, but its pages end after ${rows}.`),
  ];
  return doubts.filter((doubt) => typeof doubt === 'string');
}
