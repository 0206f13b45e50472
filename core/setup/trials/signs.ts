import { pointerReader } from '../../base/pointer.js';
import type { RestPaging } from '../../settings/rest.js';
import { countOf } from '../../source/count.js';
import { flagAt } from '../../source/flags.js';
import { envelopeMembersOf, type Member } from './envelope.js';
import type { Reply } from './reply.js';
import { type ListSurvey, pagesIn } from './survey.js';

const ONWARD = /next|cursor|after|token|continu|marker|scroll|bookmark|offset/i;
const BACKWARD = /prev|before|start|first|self|current|empty/i;
const MORE = /more|next|truncated/;
const LAST = /(^|_)(last|end|ended|eof|done|final|completed?|finished)(_|$)/;
const COUNT = /total|count|size|num|records|results|hits|found|rows|items|entries|elements/;
const NO_COUNT = /page|limit|amount|sum|price|value|balance|revenue|time|max/;

type Flag = { readonly more: string } | { readonly last: string };

/** Members that may say where the next page is. */
export function onwardMembers({ body }: Reply): Member[] {
  return envelopeMembersOf(body).filter(
    ({ pointer, value }) =>
      ONWARD.test(pointer) &&
      !BACKWARD.test(pointer) &&
      (typeof value === 'string' ||
        value === null ||
        (typeof value === 'number' && /next|cursor|after/i.test(pointer))),
  );
}

export function isLink({ name, value }: Member): boolean {
  return value ? /^(https?:|[/?])|\?.*=/.test(String(value)) : /link|ur[li]|href|^next$/.test(name);
}

export function hasNextHeader({ fetched }: Reply): boolean {
  return /rel\s*=\s*"?next/i.test(fetched?.response.headers?.link ?? '');
}

/** Whether the reply itself says that more rows follow. */
export function promisesMore(reply: Reply): boolean {
  const isPromise = ({ name, value }: Member) =>
    !BACKWARD.test(name) &&
    ((value === true && MORE.test(name)) ||
      (value === false && LAST.test(name)) ||
      (/^(total_|num_)?pages$|^page_count$|^last_page$/.test(name) && Number(value) > 1));
  return (
    hasNextHeader(reply) ||
    onwardMembers(reply).some(({ pointer, value }) => value && /next/i.test(pointer)) ||
    envelopeMembersOf(reply.body).some(isPromise)
  );
}

/** Members that may count the whole list, the likeliest first. */
export function countMembers({ body }: Reply): Member[] {
  return envelopeMembersOf(body)
    .filter(({ name, value }) => COUNT.test(name) && countOf(value) !== undefined)
    .filter(({ name }) => !NO_COUNT.test(name.replace('account', '')))
    .toSorted((a, b) => Number(/total/.test(b.name)) - Number(/total/.test(a.name)));
}

/** The replies that rows were seen to follow, and those that end the list. */
function sidesOf(surveys: readonly ListSurvey[]) {
  return {
    followed: surveys.flatMap(({ pages }) => pages.slice(0, -1)),
    final: surveys
      .flatMap((survey) => (survey.ending ? [survey.last ?? [], survey.past ?? []] : []))
      .flat(),
  };
}

/** `more` or `last`, whichever the values at the pointer bear out. */
export function senseOf(
  pointer: string,
  surveys: readonly ListSurvey[],
): 'more' | 'last' | undefined {
  const { followed, final } = sidesOf(surveys);
  const valuesIn = (replies: Reply[]) => replies.map(({ body }) => flagAt(body, pointer));
  const [before, atEnd] = [valuesIn(followed), valuesIn(final)];
  if ([...before, ...atEnd].every((value) => value === undefined)) return undefined;
  const endsWith = (value: boolean) =>
    atEnd.includes(value) || (before.length > 0 && atEnd.every((each) => each === undefined));
  if (before.every((value) => value === true) && endsWith(false)) return 'more';
  return before.every((value) => value !== true) && endsWith(true) ? 'last' : undefined;
}

/** A flag counts by its name, or else by turning at the end of the list and nowhere before. */
export function findFlag(surveys: readonly ListSurvey[]): Flag | undefined {
  const flags = surveys
    .flatMap((survey) => [...pagesIn(survey), ...(survey.past ? [survey.past] : [])])
    .flatMap(({ body }) => envelopeMembersOf(body))
    .filter(({ name, value }) => typeof value === 'boolean' && !BACKWARD.test(name));
  const { followed } = sidesOf(surveys);
  const turns = ({ pointer, value }: Member) =>
    followed.length > 1 && followed.every(({ body }) => pointerReader(pointer)(body) === !value);
  const isNamed = ({ name }: Member) => MORE.test(name) || LAST.test(name);
  for (const flag of [...flags.filter(isNamed), ...flags.filter(turns)]) {
    const sense = senseOf(flag.pointer, surveys);
    const fitsName = sense && { more: MORE, last: LAST }[sense].test(flag.name);
    if (sense && (fitsName || turns(flag))) return { [sense]: flag.pointer } as Flag;
  }
  return undefined;
}

export function namedFlag(paging: RestPaging): ['more' | 'last', string] | undefined {
  if (paging.type === 'none') return undefined;
  if (paging.more !== undefined) return ['more', paging.more];
  return paging.last === undefined ? undefined : ['last', paging.last];
}

/** Whether a run takes the way in which the list ended for its end. `ties` is of the count. */
export function endsRuns(survey: ListSurvey, paging: RestPaging, ties: boolean): boolean {
  const { ending, last } = survey;
  const [sense, pointer] = namedFlag(paging) ?? [];
  const isFlagged = pointer !== undefined && flagAt(last?.body, pointer) === (sense === 'last');
  if (ending === 'plain' || ending === paging.pastEnd || isFlagged) return true;
  return ties && ending !== 'failed';
}
