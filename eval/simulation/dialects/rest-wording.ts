import { HOUR_MS } from '../../../core/base/clock.js';
import type { CellType, Row } from '../../plant/tables.js';
import type { Dialect } from './swarm.js';

/** The names of parameters, then those of the envelope's members. */
const WORDINGS = [
  {
    page: 'page',
    offset: 'offset',
    cursor: 'cursor',
    key: 'after',
    size: 'limit',
    since: 'updated_since',
    rows: 'data',
    next: 'next_cursor',
    link: 'next',
    more: 'has_more',
    last: 'is_last',
    count: 'total',
  },
  {
    page: 'page',
    offset: 'skip',
    cursor: 'after',
    key: 'starting_after',
    size: 'per_page',
    since: 'since',
    rows: 'results',
    next: 'after_cursor',
    link: 'next_page_url',
    more: 'more',
    last: 'end_of_stream',
    count: 'total_count',
  },
  {
    page: 'pageNumber',
    offset: 'startAt',
    cursor: 'pageToken',
    key: 'since_id',
    size: 'maxResults',
    since: 'modifiedAfter',
    rows: 'items',
    next: 'nextPageToken',
    link: 'nextLink',
    more: 'hasMore',
    last: 'isLast',
    count: 'totalResults',
  },
  {
    page: 'seite',
    offset: 'ab',
    cursor: 'marke',
    key: 'nach',
    size: 'anzahl',
    since: 'seit',
    rows: 'orders',
    next: 'next',
    link: 'next_url',
    more: 'has_next',
    last: 'done',
    count: 'total',
  },
] as const;

export const COUNT_HEADER = 'x-total-count';
const LOCAL_OFFSET_HOURS = -7;

export function wordingOf({ wording }: Dialect) {
  return WORDINGS[wording] ?? WORDINGS[0];
}

/** What a good reply says of itself, and the whole of an error that is sent with status 200. */
export function statusOf(dialect: Dialect): { good: object; bad: object } {
  const { rows } = wordingOf(dialect);
  return {
    error: { good: {}, bad: { error: { message: 'Try again later.' } } },
    code: { good: { code: '0' }, bad: { code: '3001008', [rows]: null } },
    success: { good: { success: true }, bad: { success: false, [rows]: [] } },
    message: { good: { message: 'OK' }, bad: { message: 'Too many requests', [rows]: [] } },
  }[dialect.status];
}

/** Undefined leaves the member out. */
export function restValue(
  { nulls, times }: Dialect,
  type: CellType | undefined,
  cell: Row[string] | undefined,
) {
  if (cell === null || cell === undefined)
    return { null: null, absent: undefined, false: false }[nulls];
  if (type === 'integer' || type === 'decimal') return Number(cell);
  if (type !== 'time' || times === 'utc') return cell;
  if (times === 'dotnet') return `/Date(${Date.parse(cell)}-0700)/`;
  const local = new Date(Date.parse(cell) + LOCAL_OFFSET_HOURS * HOUR_MS);
  return local.toISOString().replace('Z', '-07:00');
}
