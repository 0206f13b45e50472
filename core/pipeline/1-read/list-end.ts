import { contentHash } from '../../base/digest.js';
import { SettingsError } from '../../base/errors.js';
import { errorSentAsSuccess, type Page, type Remark, UnreadableBody } from '../../base/exchange.js';
import { REVERSED_FLAG } from '../../settings/rest.js';
import { gistOf, quoted, troubleIn } from '../../source/envelope.js';
import { type Cursor, type ListEnd, SLACK_ROWS, trueCountOf } from '../../storage/read/cursor.js';
import type { Route } from './route.js';

const MAX_USUAL_REMARKS = 40;
/** Pages in a row that follow one which the flag called the last. */
const MAX_FALSE_ENDS = 5;

function hasReachedCount(cursor: Cursor, moreRows = 0): boolean {
  return cursor.rows + moreRows >= (trueCountOf(cursor) ?? Infinity);
}

/** A request that only made sure there is nothing more. The count judges what it could not. */
export function isAskingOnceMore({ position, isPastFlag }: Cursor): boolean {
  if (isPastFlag) return true;
  return position.by === 'link' && position.next === undefined && position.skipRows !== undefined;
}

/** A link that the source itself gave is no option that it could lack. */
export function isOnOwnLink({ position }: Cursor): boolean {
  return position.by === 'link' && position.next !== undefined;
}

/** Whether there is evidence, apart from the answer itself, that the list has no more rows. */
export function isEnd(cursor: Cursor, end: ListEnd, route: Route): boolean {
  const { countBefore, rows, largestPageRows, lastPageRows = 0 } = cursor;
  if (cursor.isPastFlag && end !== 'trouble') return true;
  if (end === 'not-found' && route.collection.endsWith404) return true;
  // A refusal is also how a source says that it will not go deeper, so the last page must be short.
  const isAfterShortPage =
    rows > 0 && lastPageRows < (cursor.pages > 1 ? largestPageRows : route.pageSize);
  if (countBefore === undefined) {
    const isKnown = end !== 'trouble' && (route.knownEnds?.includes(end) ?? false);
    return isKnown && (end !== 'refused' || isAfterShortPage);
  }
  if (countBefore === 0 ? end !== 'refused' : hasReachedCount(cursor)) return true;
  // Rows may have been deleted since the count. The count after the read judges that.
  const isNearCount = rows > countBefore - Math.min(SLACK_ROWS, largestPageRows);
  const isPlain = end === 'not-found' || end === 'no-list';
  return isNearCount && (isPlain || (end === 'refused' && isAfterShortPage));
}

const hashOf = (remark: Remark) => contentHash(gistOf(remark));

/** Throws where the reply reports trouble, since its list may then be empty or cut for that reason. */
export function checkRemarks(page: Page, cursor: Cursor, route: Pick<Route, 'habits'>): void {
  const { envelope, rows } = page;
  if (!envelope) return;
  const usual = cursor.usualRemarks ?? route.habits?.usualRemarks;
  const isUsual = usual && ((remark: Remark) => usual.includes(hashOf(remark)));
  if (rows.length === 0) {
    const trouble = troubleIn(envelope, isUsual);
    if (trouble) throw errorSentAsSuccess(trouble);
    return;
  }
  const failures = envelope.remarks.filter((one) => one.kind === 'failure' && !isUsual?.(one));
  const goesOn = cursor.position.by !== 'link' || page.next !== undefined;
  const isFull = goesOn && rows.length >= cursor.largestPageRows;
  if (failures.length === 0 || isFull || hasReachedCount(cursor, rows.length)) return;
  const words = quoted(failures);
  throw new UnreadableBody(`the reply holds some rows, and an error (${words})`, { quoted: words });
}

export function noteRemarks(cursor: Cursor, { envelope, rows }: Page): void {
  if (!envelope || rows.length === 0) return;
  const hashes = new Set([...(cursor.usualRemarks ?? []), ...envelope.remarks.map(hashOf)]);
  cursor.usualRemarks = [...hashes].slice(0, MAX_USUAL_REMARKS);
}

/**
 * Whether a flag's word that the list ends here is taken. A count that ties bears it out, and so
 * does a page shorter than an earlier one. Otherwise the read asks once more.
 */
export function believesFlag(cursor: Cursor, pageRows: number): boolean {
  if (pageRows === 0) return true;
  return hasReachedCount(cursor) || pageRows < cursor.largestPageRows;
}

/** Rows after "the end" are new ones on a busy source. A flag that goes on being wrong is not. */
export function checkFlag(cursor: Cursor, { saysMore }: Page, pageRows: number): void {
  if (cursor.isPastFlag && pageRows > 0) cursor.falseEnds = (cursor.falseEnds ?? 0) + 1;
  const { falseEnds = 0, largestPageRows } = cursor;
  if (falseEnds >= MAX_FALSE_ENDS || (falseEnds > 0 && saysMore && pageRows < largestPageRows)) {
    throw new SettingsError(
      `rest.paging: rows follow the page that was flagged as the last, so ${REVERSED_FLAG}`,
    );
  }
}

/** The setting that would make this answer the end of the list. */
export function adviceOn(end: ListEnd, cursor: Cursor): string {
  if (cursor.saysMore) return ` If no more pages follow, ${REVERSED_FLAG}`;
  const under = 'under `rest.paging`';
  if (end === 'not-found') {
    return ` If that is how the source answers past the end, set \`pastEnd: 404\` ${under}.`;
  }
  return ` If a flag marks the last page, name it as \`last\` or \`more\` ${under}.`;
}
