import { contentHash } from '../../base/digest.js';
import { LimitExceeded } from '../../base/errors.js';
import type { Page, Position } from '../../base/exchange.js';
import { counted } from '../../base/wording.js';
import { keyText } from '../../schema/keys.js';
import type { Paging } from '../../settings/settings.js';
import type { Exchange } from '../../storage/raw/segment.js';
import {
  type Cursor,
  type ListEnd,
  type PendingChildren,
  trueCountOf,
  type Way,
} from '../../storage/read/cursor.js';
import { pendingChildrenAfter, pendingChildrenOf, withoutSpared } from './child-rows.js';
import { checkWithinKeys, isSameKey, sampleKey } from './key-ranges.js';
import {
  adviceOn,
  believesFlag,
  checkFlag,
  isAskingOnceMore,
  isEnd,
  noteRemarks,
} from './list-end.js';
import { keysListedIn, listedIn, type Route } from './route.js';

const MAX_EMPTY_PAGES = 200;
const MAX_PAGES = 2_000_000;
/** Pages in a row that hold only a few new rows, after which the read has caught up with the source. */
const MAX_TRICKLE_PAGES = 5;
const FEW_ROWS = 10;
/** A source that serves this much more than it counted is going in circles. */
const runawayRows = (count: number) => 2 * count + 100_000;

export function startCursor(paging: Paging, isCounted: boolean): Cursor {
  return {
    phase: isCounted ? 'count-before' : 'pages',
    counter: 0,
    pagedBy: paging,
    position: startOf(paging),
    pages: 0,
    rows: 0,
    largestPageRows: 0,
    provenPageRows: 0,
    emptyPages: 0,
    trail: { length: 0 },
  };
}

function startOf(paging: Paging): Position {
  if (paging === 'unordered') return { by: 'link', isUnordered: true };
  return paging === 'offset' ? { by: 'offset', skipRows: 0 } : { by: paging };
}

export function noteClock(cursor: Cursor, { serverTimeMs, elapsedMs }: Exchange): void {
  if (serverTimeMs === undefined) return;
  // A slow answer may carry the time it ended, and rows from the time it began.
  const startMs = serverTimeMs - elapsedMs;
  cursor.clock ??= { answeredMs: serverTimeMs, startMs };
  const fromMs = cursor.lately?.lastStartMs ?? startMs;
  cursor.lately = { fromMs, lastStartMs: startMs, answeredMs: serverTimeMs };
}

/** A count; one that stops at a limit; or why there is none, and whether the source broke on it. */
export type CountAnswer =
  number | 'capped' | { readonly failure: string; readonly isBroken: boolean };

export function advanceByCount(cursor: Cursor, answer: CountAnswer, route: Route): void {
  const count = typeof answer === 'number' ? answer : undefined;
  const isAfter = cursor.phase === 'count-after';
  const next = cursor.isCountOnly || isAfter ? 'done' : phaseByCuts(cursor);
  if (cursor.total) cursor.total[isAfter ? 'after' : 'before'] = count;
  else {
    cursor[isAfter ? 'countAfter' : 'countBefore'] = count;
    cursor.countFailure = typeof answer === 'object' ? answer.failure : undefined;
  }
  if (count !== undefined || isAfter || cursor.total) {
    cursor.phase = next;
    return;
  }
  if (typeof answer === 'object' && answer.isBroken) fail(cursor, `count ${cursor.counter}`);
  if (++cursor.counter >= route.collection.counters.length) cursor.phase = next;
}

export function phaseByCuts({ cuts }: Pick<Cursor, 'cuts'>): Cursor['phase'] {
  return cuts?.length ? 'cut' : 'pages';
}

/** `keys` is undefined where the source does not serve ranges rightly, now or at a later sweep. */
export function advanceByCut(cursor: Cursor, { keys }: Exchange): void {
  cursor.cuts = keys ?? [];
  cursor.phase = phaseByCuts(cursor);
  if (!keys) cursor.landmarks = undefined;
}

export function fail(cursor: Cursor, way: Way): void {
  cursor.failedWays = [...(cursor.failedWays ?? []), way];
}

/** The source's own links that are still to be followed. */
export function linksOf({ phase, position, relatives = [] }: Cursor): string[] {
  const next = phase === 'pages' && position.by === 'link' ? position.next : undefined;
  return [next, ...relatives.map(({ link }) => link)].flatMap((link) => link ?? []);
}

export function endPages(cursor: Cursor, end?: ListEnd): void {
  // A poll that found nothing has not raced with its first count.
  const counted = cursor.total && cursor.rows > 0 ? cursor.total.before : cursor.countBefore;
  cursor.phase = counted === undefined ? 'done' : 'count-after';
  cursor.end = end;
}

/** Moves on to the next way of paging, from the top. False when there is none. */
export function fallBack(cursor: Cursor, { collection }: Route): boolean {
  const next = collection.pagings[collection.pagings.indexOf(cursor.pagedBy) + 1];
  if (next) startOver(cursor, next);
  return next !== undefined;
}

/** Links expire, as during an outage. That costs the slice, once, and not the whole read. */
export function restart(cursor: Cursor): boolean {
  if (cursor.hasRestarted) return false;
  cursor.hasRestarted = true;
  startOver(cursor, cursor.pagedBy);
  return true;
}

function startOver(cursor: Cursor, paging: Paging): void {
  Object.assign(cursor, {
    pagedBy: paging,
    position: startOf(paging),
    rows: 0,
    emptyPages: 0,
    tricklePages: undefined,
    isPastFlag: undefined,
    falseEnds: undefined,
    trail: { length: 0 },
    landmarks: undefined,
  });
}

/** `page` is undefined where the request was turned down. */
export function advanceByChildren(cursor: Cursor, page: Page | undefined, route: Route): void {
  const [asked, ...rest] = cursor.relatives as [PendingChildren, ...PendingChildren[]];
  const more = pendingChildrenAfter(cursor, asked, page, route);
  const goesOnEmpty = more?.link !== undefined && page?.rows.length === 0;
  cursor.emptyPages = goesOnEmpty ? cursor.emptyPages + 1 : 0;
  const isStuck = (more?.link && more.link === asked.link) || cursor.emptyPages > MAX_EMPTY_PAGES;
  if (isStuck || ++cursor.pages > MAX_PAGES) throw looping(cursor, route);
  cursor.relatives = more ? [more, ...rest] : withoutSpared(cursor, rest);
}

type Listed = ReturnType<typeof listedIn>;

export function advanceByPage(cursor: Cursor, page: Page, route: Route): void {
  cursor.pages++;
  const rows = listedIn(page, route);
  const repeat = rows.length > 0 ? repeatOf(cursor, rows, route) : undefined;
  if (repeat) {
    meetRepeat(cursor, repeat, route);
    return;
  }
  checkFlag(cursor, page, rows.length);
  noteRemarks(cursor, page);
  Object.assign(cursor, { saysMore: page.saysMore, unfollowed: page.unfollowed });
  cursor.isPastFlag = undefined;
  if (route.upTo && cursor.position.by === 'key') {
    checkWithinKeys(route.upTo, [cursor.position.after, ...keysListedIn(page, route)]);
  }
  if (page.families) cursor.relatives = pendingChildrenOf(cursor, page.families, route);
  if (cursor.landmarks && rows.length > 0) {
    sampleKey(cursor.landmarks, cursor.pages, rows.keyAt(rows.length - 1));
  }
  cursor.emptyPages = rows.length === 0 ? cursor.emptyPages + 1 : 0;
  if (rows.length > 0 && cursor.rows > 0) cursor.provenPageRows = cursor.largestPageRows;
  if (rows.length > 0) noteEnds(cursor, page, route);
  cursor.rows += rows.length;
  cursor.lastPageRows = rows.length;
  cursor.largestPageRows = Math.max(cursor.largestPageRows, rows.length);
  const isRunaway = cursor.rows > runawayRows(trueCountOf(cursor) ?? Infinity);
  if (isRunaway || cursor.emptyPages > MAX_EMPTY_PAGES || cursor.pages > MAX_PAGES) {
    throw looping(cursor, route);
  }

  // An empty page with a link says nothing about the end, and gives no key or offset to go on from.
  if (rows.length === 0 && page.next !== undefined && cursor.position.by !== 'link') {
    if (route.collection.pagings.includes('link')) {
      cursor.position = { by: 'link', next: page.next };
      return;
    }
  }
  cursor.tricklePages = isTrickle(cursor, page, route) ? (cursor.tricklePages ?? 0) + 1 : undefined;
  const position = cursor.tricklePages !== MAX_TRICKLE_PAGES && positionAfter(cursor, page, route);
  if (position) cursor.position = position;
  else endPages(cursor);
}

function noteEnds(cursor: Cursor, page: Page, route: Route): void {
  const { length, keyAt } = listedIn(page, route);
  cursor.lastKey = keyText(keyAt(length - 1));
  if (cursor.firstKey !== undefined) return;
  cursor.firstKey = keyText(keyAt(0));
  const [first, ...others] = route.hashWithoutKey ? page.rows.map(route.hashWithoutKey) : [];
  cursor.firstRow = others.includes(first) ? undefined : first;
}

function meetRepeat(cursor: Cursor, repeat: 'last' | 'earlier', route: Route): void {
  const { by } = cursor.position;
  // A key filter that is ignored shows even on a list of one page, and is better left now.
  const triesOtherWay = () => by !== 'link' && fallBack(cursor, route);
  if (isAskingOnceMore(cursor)) endPages(cursor);
  else if (by === 'key' && triesOtherWay()) return;
  else if (repeat === 'last' && endsInRepeat(cursor, route)) endPages(cursor, 'repeat');
  else if (!triesOtherWay()) throw looping(cursor, route, repeat === 'last' ? 'repeat' : undefined);
}

/** Rows that were let through as shifted may have been repeats, and bring no count nearer. */
function endsInRepeat(cursor: Cursor, route: Route): boolean {
  return !cursor.trail.shifts && isEnd(cursor, 'repeat', route);
}

/**
 * A source that gains a row during each request never serves an empty page. A short page shows its
 * end only with evidence that the rows are new: they are past its count, or stamped a moment ago.
 */
function isTrickle(cursor: Cursor, page: Page, route: Route): boolean {
  const { largestPageRows } = cursor;
  const { length } = listedIn(page, route);
  const isShort = length < route.pageSize && length <= Math.max(FEW_ROWS, largestPageRows / 2);
  if (!isShort || page.next !== undefined) return false;
  const count = trueCountOf(cursor);
  if (count !== undefined) return cursor.rows > count;
  return !page.families && page.rows.every((row) => route.isStampedLately?.(row, cursor));
}

function positionAfter(cursor: Cursor, page: Page, route: Route): Position | undefined {
  const { by } = cursor.position;
  if (by === 'link' && page.next !== undefined) return { by, next: page.next };
  const rows = listedIn(page, route);
  if (page.saysMore === false) {
    if (believesFlag(cursor, rows.length)) return undefined;
    cursor.isPastFlag = true;
    if (by === 'link') return page.pastFlag === undefined ? undefined : { by, next: page.pastFlag };
  }
  if (rows.length === 0) return undefined;
  // A short page proves nothing, since sources cut pages without saying so. An empty one does,
  // and so does the key at which the slice ends.
  if (by === 'key') {
    const after = rows.keyAt(rows.length - 1);
    return isSameKey(after, route.upTo) ? undefined : { by, after };
  }
  if (by === 'offset') return { by, skipRows: cursor.rows };
  const isFull = rows.length >= Math.min(route.pageSize, cursor.provenPageRows || Infinity);
  const mayHaveMore = isFull || cursor.rows < (cursor.countBefore ?? Infinity);
  const isUnordered = cursor.pagedBy === 'unordered';
  return mayHaveMore ? { by, skipRows: cursor.rows, isUnordered } : undefined;
}

/** Which page this one repeats, if any. */
function repeatOf(cursor: Cursor, rows: Listed, route: Route): 'last' | 'earlier' | undefined {
  const samples = [0, rows.length >> 1, rows.length - 1].map(rows.keyAt);
  const fingerprint = contentHash(JSON.stringify([rows.length, samples]));
  const { trail } = cursor;
  // Where pages count rows, an insert before a page of one row pushes that row into the next.
  const mayHaveShifted =
    fingerprint === trail.last &&
    rows.length <= FEW_ROWS &&
    cursor.position.by !== 'key' &&
    !endsInRepeat(cursor, route) &&
    !isAskingOnceMore(cursor);
  trail.shifts = mayHaveShifted ? (trail.shifts ?? 0) + 1 : undefined;
  if (trail.shifts && trail.shifts <= MAX_TRICKLE_PAGES) return undefined;
  if (fingerprint === trail.last) return 'last';
  if (fingerprint === trail.first || fingerprint === trail.anchor) return 'earlier';
  trail.first ??= fingerprint;
  trail.last = fingerprint;
  trail.length++;
  if ((trail.length & (trail.length - 1)) === 0) trail.anchor = fingerprint;
  return undefined;
}

/** The list may simply have ended, in a way that nothing vouches for. */
export class PagesLoop extends LimitExceeded {
  end: ListEnd | undefined;
}

function looping(cursor: Cursor, { collection }: Route, end?: ListEnd): PagesLoop {
  const { pages, rows, position, saysMore, usualRemarks } = cursor;
  const isRest = usualRemarks !== undefined || saysMore !== undefined;
  const error = new PagesLoop(
    `The source's pages loop: after ${counted(pages, 'page')} and ${counted(rows, 'row')}, paging by ` +
      `${collection.linkKind ?? position.by} repeats itself or never ends. Try another \`paging\` setting.` +
      (isRest ? adviceOn('repeat', cursor) : ''),
  );
  return Object.assign(error, { end });
}
