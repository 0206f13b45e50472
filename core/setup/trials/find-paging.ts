import { keyPartsReader } from '../../schema/keys.js';
import { snakeCase } from '../../schema/naming.js';
import type { RestPaging } from '../../settings/rest.js';
import { envelopeMembersOf, type Member } from './envelope.js';
import { type Numbering, tryNumbering } from './numbering.js';
import { askList, type Reply, startsAlike } from './reply.js';
import { hasNextHeader, isLink, onwardMembers } from './signs.js';
import { type Subject, withQuery, withRest } from './subject.js';
import { brokeOff, keysIn, type ListSurvey, walk } from './survey.js';

const words = (text: string) => text.split(' ');

const SIZE_PARAMETERS = words(
  'limit per_page page_size pageSize perPage size count top take max maxResults max_results ' +
    'page[size] page[limit] limit_page_length _limit _size',
);
const PAGE_PARAMETERS = words(
  'page pageNumber page_number page_no pageNo pageIndex page[number] p',
);
const OFFSET_PARAMETERS = words(
  'offset skip start startAt startIndex start_index startPosition page[offset] limit_start _start',
);
const KEY_PARAMETERS = words('starting_after after after_id since_id startingAfter start_after');
const CURSOR_PARAMETERS = words(
  'cursor after page_token pageToken next_token nextToken token continuation continuationToken ' +
    'starting_after start_cursor page[after] page[cursor] marker next _next offset page',
);

/** Pages this short show how even a small list is paged. */
const TRIAL_PAGE_ROWS = 2;
const TRIAL_PAGES = 4;

export interface PagingTrial {
  /** A way that was seen to work. */
  readonly paging?: RestPaging;
  /** Its first pages, kept short where the source takes a size. */
  readonly shortWalk?: ListSurvey;
  readonly sizeParameter?: string;
  /** A link or cursor that the envelope has a place for, but that the list is too short to try. */
  readonly untried?: RestPaging;
  /** A parameter that had some effect, which no way of paging explains. */
  readonly unclear?: string;
  readonly replies: readonly Reply[];
}

/** Tries the usual ways of paging, the safest under writes first. */
export async function findPaging(subject: Subject, bare: Reply): Promise<PagingTrial> {
  const unpaged = withRest(subject, { paging: { type: 'none' } });
  const { sizeParameter, start, pageSize } = await findSize(unpaged, bare);
  const size = sizeParameter ? { sizeParameter } : {};
  const pagedBy = (way: RestPaging) => withRest(subject, { paging: { ...way, ...size } }, pageSize);
  const replies = [start];
  const confirmed = async (way: RestPaging) => {
    const shortWalk = await walk(pagedBy(way), TRIAL_PAGES);
    if (skipsRowsOf(bare, shortWalk) && way.type !== 'link') return undefined;
    return { paging: { ...way, ...size }, shortWalk, sizeParameter, replies };
  };

  const signs = onwardMembers(start);
  const link = signs.find((sign) => sign.value && isLink(sign));
  const linked =
    (hasNextHeader(start) || link) &&
    (await confirmed({ type: 'link', ...(!hasNextHeader(start) && { next: link?.pointer }) }));
  if (linked) return linked;

  for (const sign of signs.filter(({ value }) => value)) {
    for (const way of cursorWays(sign)) {
      const [key] = (await askList(pagedBy(way), { by: 'link', next: String(sign.value) })).keys;
      const found = key && !start.keys.includes(key) && (await confirmed(way));
      if (found) return found;
    }
  }
  for (const way of keyWays(subject)) {
    const found = (await goesOnAfterKey(pagedBy(way), start, bare)) && (await confirmed(way));
    if (found) return found;
  }

  let unclear: string | undefined;
  for (const guess of numberedWays(start)) {
    const trial = await tryNumbering(pagedBy({ type: 'none' }), { ...guess, ...size }, bare);
    const found = 'paging' in trial && (await confirmed(trial.paging));
    if (found) return found;
    if ('reply' in trial) replies.push(trial.reply);
    if (!('effect' in trial) || trial.effect === 'unclear') unclear ??= guess.parameter;
  }
  const untried = untriedWay(signs);
  return { sizeParameter, unclear, replies, untried: untried && { ...untried, ...size } };
}

async function findSize(unpaged: Subject, bare: Reply) {
  const { length } = bare.rows;
  const pageSize = Math.min(TRIAL_PAGE_ROWS, length - 1) || TRIAL_PAGE_ROWS;
  for (const sizeParameter of echoedFirst(SIZE_PARAMETERS, bare)) {
    const start = await askList(withQuery(unpaged, { [sizeParameter]: String(pageSize) }));
    if (start.rows.length === pageSize && startsAlike(start, bare)) {
      return { sizeParameter, start, pageSize };
    }
  }
  return { start: bare, pageSize: length };
}

/** Sources often repeat their parameters in the envelope, which saves guesses. */
function echoedFirst(parameters: readonly string[], { body }: Reply): string[] {
  const known = new Set(parameters.map(snakeCase));
  const echoed = envelopeMembersOf(body).filter(({ name }) => known.has(name));
  return [...new Set([...echoed.map(({ spelling }) => spelling), ...parameters])];
}

function cursorWays({ pointer, spelling }: Member) {
  const bare = spelling.replace(/^next_?(.)/i, (_, first: string) => first.toLowerCase());
  return [...new Set([bare, spelling, ...CURSOR_PARAMETERS])].map((parameter) => ({
    type: 'cursor' as const,
    parameter,
    next: pointer,
  }));
}

/** Asks for what follows the first row, which is known where the list has a second. */
async function goesOnAfterKey(subject: Subject, start: Reply, bare: Reply): Promise<boolean> {
  const after = keyPartsReader(subject.schema)(start.rows[0] ?? {});
  const [key] = (await askList(subject, { by: 'key', after })).keys;
  return key !== undefined && key !== start.keys[0] && key === (bare.keys[1] ?? key);
}

function keyWays({ entity }: Subject) {
  const parameters = entity.key?.length === 1 ? KEY_PARAMETERS : [];
  return parameters.map((parameter) => ({ type: 'key' as const, parameter }));
}

function numberedWays(start: Reply): Pick<Numbering, 'type' | 'parameter'>[] {
  const [page = 'page', ...pages] = echoedFirst(PAGE_PARAMETERS, start);
  const ways = (type: Numbering['type'], parameters: string[]) =>
    parameters.map((parameter) => ({ type, parameter }));
  return [
    ...ways('page', [page]),
    ...ways('offset', echoedFirst(OFFSET_PARAMETERS, start)),
    ...ways('page', pages),
  ];
}

function untriedWay(signs: readonly Member[]): RestPaging | undefined {
  const places = signs.filter(({ pointer, value }) => !value && /next|cursor/i.test(pointer));
  const link = places.find(isLink);
  if (link) return { type: 'link', next: link.pointer };
  return places[0] && cursorWays(places[0])[0];
}

/** Whether pages from the top have passed a row of the reference without serving it. */
export function skipsRowsOf({ keys }: Pick<Reply, 'keys'>, survey: ListSurvey): boolean {
  const served = new Set(keysIn(survey.pages));
  const isWhole = served.size === survey.length && !brokeOff(survey);
  return keys.slice(0, isWhole ? undefined : served.size).some((key) => !served.has(key));
}
