import { DAY_MS } from '../../core/base/clock.js';
import type { Mess } from '../mess.js';
import { compareCells, type History } from '../plant/history.js';
import { type Row, STAMP, type Table } from '../plant/tables.js';
import { Random } from '../random.js';
import { lowestKey } from './filter.js';
import { type ErpResponse, reply } from './messages.js';
import { arrange, isInKeyOrder, linkAfter, parseQuery, type Query } from './query.js';
import { rowJson } from './wire.js';

/** One request's view of the ERP. */
export interface Moment {
  readonly history: History;
  readonly mess: Mess;
  readonly seed: number;
  readonly random: Random;
  readonly nowMs: number;
  readonly replayMs: number;
  readonly hiddenPercent?: (table: Table) => number | undefined;
}

/** Goes by the caller's day, not the replay's, so a lie ends though the replay has stopped. */
function hiddenPercentOf(table: Table, { mess, seed, nowMs }: Moment): number {
  if (!mess.lyingCounts) return 0;
  const today = new Random(seed, 'lie', table.name, Math.floor(nowMs / DAY_MS));
  const { percent, hidesUpToPercent } = mess.lyingCounts;
  return today.chance(percent) ? today.between(0, hidesUpToPercent) : 0;
}

/** Where the rows whose first key column is at least `cell` begin. */
function seek(table: Table, rows: readonly Row[], cell: string | null): number {
  const [column = ''] = table.key;
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const order = compareCells(table.columns[column], rows[middle]?.[column] ?? null, cell);
    [low, high] = order < 0 ? [middle + 1, high] : [low, middle];
  }
  return low;
}

/** In key order. It may stop once it has `enough`. */
function matchingRows(table: Table, query: Query, moment: Moment, enough = Infinity) {
  const live = moment.history.rowsAt(table, moment.replayMs);
  const hiddenPercent = query.isSweep
    ? (moment.hiddenPercent?.(table) ?? hiddenPercentOf(table, moment))
    : 0;
  const hiddenCount = Math.round((live.length * hiddenPercent) / 100);
  const shown = hiddenCount === 0 ? live : live.slice(0, -hiddenCount);
  if (!query.filter) return shown;
  const { matches } = query;
  const matching: Row[] = [];
  let at = seek(table, shown, lowestKey(table, query.filter));
  for (; at < shown.length && matching.length < enough; at++) {
    if (matches(shown[at] as Row)) matching.push(shown[at] as Row);
  }
  return matching;
}

export function countRows(url: URL, table: Table, moment: Moment): ErpResponse {
  const query = parseQuery(table, url.searchParams);
  return reply(200, String(matchingRows(table, query, moment).length), 'text/plain');
}

export function listRows(url: URL, table: Table, moment: Moment): ErpResponse {
  const { mess, random } = moment;
  const strikes = (level?: { percent: number }) => random.chance(level?.percent ?? 0);
  const query = parseQuery(table, url.searchParams, mess.driftingPages && STAMP);
  const needsAll = query.wantsCount || query.after || !isInKeyOrder(table, query);
  const enough = needsAll ? Infinity : query.skip + mess.pageSize + 1;
  const matching = matchingRows(table, query, moment, enough);
  const wanted = query.top === 0 ? [] : arrange(table, query, matching).slice(0, query.top);
  const fullLength = Math.min(wanted.length, mess.pageSize);
  const endsEarly = query.isSweep && strikes(mess.earlyEnds);
  const page = wanted.slice(0, endsEarly ? Math.floor(random.next() * fullLength) : fullLength);
  const spelling = {
    padsNumbers: strikes(mess.paddedNumbers),
    usesLegacyDates: strikes(mess.legacyDates),
  };
  const members = [
    `"@odata.context":${JSON.stringify(`${url.origin}/odata/%24metadata#${table.name}`)}`,
    ...(query.wantsCount ? [`"@odata.count":${matching.length}`] : []),
    `"value":[${page.map((row) => rowJson(table, row, spelling, query.select)).join(',')}]`,
  ];
  if (!endsEarly && page.length < wanted.length) {
    const link = linkAfter(url, table, query, page, !!mess.driftingPages);
    members.push(`"@odata.nextLink":${JSON.stringify(link)}`);
  }
  const body = `{${members.join(',')}}`;
  if (!strikes(mess.cutOffBodies)) return reply(200, body);
  return { ...reply(200, body.slice(0, body.length / 2)), isCutOff: true };
}
