import type { Position, SourceRow } from '../../base/exchange.js';
import { keyPartsReader } from '../../schema/keys.js';
import type { RestPaging } from '../../settings/rest.js';
import { restSettings } from '../../source/protocols/rest/collection.js';
import { askList, type Reply, startsAlike } from './reply.js';
import { type Subject, startOf, withRest } from './subject.js';

/** Pages that are read one by one: fewer where the end can be reached by jumping. */
const PAGES_BEFORE_JUMPING = 12;
const PAGES_WITHOUT_JUMPING = 40;
const MAX_ROWS_READ = 10_000;
const MAX_EMPTY_PAGES = 3;
const JUMP_FACTOR = 8;
/** Many sources fail on a number that 32 bits cannot hold. */
const FARTHEST_ROW = 2_000_000_000;

/** `plain` is an empty list, or a last page that leads nowhere. */
type ListEnding = 'plain' | 'repeats' | NonNullable<Reply['lack']>;

/** What paging through a REST list showed. */
export interface ListSurvey {
  /** The pages with rows, from the first on. */
  readonly pages: readonly Reply[];
  /** The page with the last rows, and the reply that follows it, where they were reached. */
  readonly last?: Reply;
  readonly past?: Reply;
  readonly ending?: ListEnding;
  /** The rows up to there. */
  readonly length?: number;
}

export function pagingOf({ source, entity }: Subject): RestPaging {
  return restSettings(source, entity).paging ?? { type: 'none' };
}

export function keysIn(pages: readonly Reply[]): string[] {
  return pages.flatMap(({ keys }) => keys);
}

/** Whether the list did not end, but could not be read on. */
export function brokeOff({ ending }: ListSurvey): boolean {
  return ending === 'failed' || ending === 'trouble';
}

/** Every page with rows that was read. */
export function pagesIn({ pages, last }: ListSurvey): Reply[] {
  return [...new Set([...pages, ...(last ? [last] : [])])];
}

/** Finds the end of a list in a bounded number of requests. `expectedRows` saves most of the jumps. */
export async function surveyList(
  subject: Subject,
  expectedRows?: (first: Reply) => number | undefined,
): Promise<ListSurvey> {
  const { type } = pagingOf(subject);
  const canJump = type === 'page' || type === 'offset';
  const walked = await walk(subject, canJump ? PAGES_BEFORE_JUMPING : PAGES_WITHOUT_JUMPING);
  const [first] = walked.pages;
  if (walked.ending || !first) return walked;
  const heedless = withoutEnds(subject);
  if (canJump) return { ...walked, ...(await jump(heedless, walked, expectedRows?.(first))) };
  return type === 'key' ? { ...walked, ...(await pastEveryKey(heedless, walked)) } : walked;
}

/** Reads from the first page on, and believes no flag that says where to stop. */
export async function walk(subject: Subject, maxPages: number): Promise<ListSurvey> {
  const heedless = withoutEnds(subject);
  const pages: Reply[] = [];
  const seen = new Set<string>();
  const ended = (ending: ListEnding, past?: Reply): ListSurvey => ({
    pages,
    last: pages.at(-1),
    past,
    ending,
    length: seen.size,
  });
  let position = startOf(heedless);
  let emptyPages = 0;
  for (let asked = 0; asked < maxPages && seen.size < MAX_ROWS_READ; asked++) {
    const reply = await askList(heedless, position);
    const { keys, lack, next } = reply;
    if (lack) return ended((await isGap(heedless, reply, pages)) ? 'failed' : lack, reply);
    if (keys.length > 0 && keys.every((key) => seen.has(key))) return ended('repeats', reply);
    if (keys.length > 0) pages.push(reply);
    for (const key of keys) seen.add(key);
    emptyPages = keys.length > 0 ? 0 : emptyPages + 1;
    const past = keys.length > 0 ? undefined : reply;
    if (position.by === 'link' ? next === undefined : past) return ended('plain', past);
    if (emptyPages === MAX_EMPTY_PAGES) return ended('repeats', reply);
    position = positionAfter(heedless, position, reply);
  }
  return { pages };
}

function withoutEnds(subject: Subject): Subject {
  const ends = { more: undefined, last: undefined, pastEnd: undefined };
  return withRest(subject, { paging: { ...pagingOf(subject), ...ends } });
}

function positionAfter({ schema }: Subject, position: Position, { rows, next }: Reply): Position {
  if (position.by === 'link') return { by: 'link', next };
  if (position.by === 'offset') return { by: 'offset', skipRows: position.skipRows + rows.length };
  return { by: 'key', after: keyPartsReader(schema)(rows.at(-1) as SourceRow) };
}

/** The page that has `index` full pages before it, where pages or rows are numbered. */
function positionOf(subject: Subject, index: number, pageRows: number): Position | undefined {
  const paging = pagingOf(subject);
  if (paging.type === 'page') return { by: 'link', next: String(paging.first + index) };
  return paging.type === 'offset' ? { by: 'offset', skipRows: index * pageRows } : undefined;
}

/** A page that is missing in the middle of a list is no end of it. */
async function isGap(subject: Subject, { lack }: Reply, pages: readonly Reply[]) {
  const further = pages[0] && positionOf(subject, pages.length + 1, pages[0].rows.length);
  if (!further || (lack !== 404 && lack !== 'no-list')) return false;
  return (await askList(subject, further)).rows.length > 0;
}

/** Searches for the last page with rows, between one that has some and one that has none. */
async function jump(subject: Subject, { pages }: ListSurvey, expectedRows = 0) {
  const pageRows = Math.max(...pages.map(({ rows }) => rows.length));
  const expected = Math.ceil(expectedRows / pageRows) - 1;
  const seen = [...pages];
  let low = { index: pages.length - 1, reply: pages.at(-1) as Reply };
  let high: typeof low | undefined;
  while (high?.index !== low.index + 1) {
    const guess = [expected, expected + 1].find(
      (each) => each > low.index && each < (high?.index ?? Infinity),
    );
    const index =
      guess ?? (high ? Math.floor((low.index + high.index) / 2) : (low.index + 1) * JUMP_FACTOR);
    if (index * pageRows > FARTHEST_ROW) return {};
    const reply = await askList(subject, positionOf(subject, index, pageRows));
    if (seen.some((each) => startsAlike(each, reply))) {
      return { ending: 'repeats' as const, past: reply };
    }
    if (reply.rows.length === 0) high = { index, reply };
    else {
      low = { index, reply };
      seen.push(reply);
    }
  }
  const length = low.index * pageRows + low.reply.rows.length;
  // A run asks from the last row on, and a source may refuse that offset but take a round one.
  const past =
    pagingOf(subject).type === 'offset' && length % pageRows > 0
      ? await askList(subject, { by: 'offset', skipRows: length })
      : high.reply;
  const ending: ListEnding = past.lack ?? 'plain';
  return { last: low.reply, past, ending, length };
}

/** Where keys are numbers, one can be named that no row follows. */
async function pastEveryKey(subject: Subject, { pages }: ListSurvey) {
  const readKey = keyPartsReader(subject.schema);
  const keys = pages.flatMap(({ rows }) => rows.map(readKey));
  const [first, last] = [keys[0], keys.at(-1)].map((key) => Number(key?.at(-1)));
  if (!Number.isSafeInteger(first) || !Number.isSafeInteger(last)) return {};
  const beyond = (last as number) > (first as number) ? FARTHEST_ROW : 1;
  const past = await askList(subject, { by: 'key', after: [String(beyond)] });
  // Any other answer may be about the key, which no row has.
  const isClear = past.rows.length === 0 && (past.lack ?? 'no-list') === 'no-list';
  return isClear ? { past, ending: past.lack ?? ('plain' as const) } : {};
}
