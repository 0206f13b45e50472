import { DAY_MS, HOUR_MS } from '../../base/clock.js';
import type { Position, SourceRow } from '../../base/exchange.js';
import { keyReader } from '../../schema/values.js';
import { stampGrainMs } from '../../source/stamp.js';
import { askList, isEmpty, type Reply } from './reply.js';
import { keysOf, type Subject, varied } from './subject.js';

/** No two zones are further apart. */
const MAX_SHIFT_HOURS = 26;
/** A filter may leave out the very instant that it names. Polls overlap by far more. */
const LEEWAY_MS = 1000;

export interface StampFilterTrial {
  /** `untried` is for want of a stamped row. `misses` is a row that no bound brings back. */
  readonly outcome: 'works' | 'untried' | 'fails' | 'ignored' | 'misses' | 'shifted';
  readonly failure?: string;
  /** How much earlier than a row's stamp the bound must be for the row to come back. */
  readonly shiftHours?: number;
  readonly replies: readonly Reply[];
}

/** A row's stamp as it is written, read as if it were UTC. NaN where it has none. */
export function stampMsOf({ schema, entity }: Subject, row: SourceRow): number {
  const column = schema.columns.find(({ source }) => source === entity.stamp);
  const stamp = column && keyReader(column)(row[column.source]);
  return Date.parse(`${`${stamp} 00:00:00`.slice(0, 19).replace(' ', 'T')}Z`);
}

/** Asks from the stamp of one of `rows`, which must come back, and from later, when it must not. */
export async function tryStampFilter(
  subject: Subject,
  start: Position,
  rows: readonly SourceRow[],
  nowMs: number,
): Promise<StampFilterTrial> {
  // Stamps are compared as written, so the bound must not be moved into their zone. A second
  // time would bring rows of its own.
  const asWritten = varied(subject, {
    stampTimeZone: 'UTC',
    stampGrain: 'second',
    insertStamp: undefined,
  });
  const replies: Reply[] = [];
  const from = async (stampedFromMs: number) => {
    replies.push(await askList(asWritten, start, { stampedFromMs }));
    return replies.at(-1) as Reply;
  };
  const stampOf = (row: SourceRow) => stampMsOf(subject, row);
  // Blank dates, such as the years 1 and 9999, are no stamps.
  const newestOf = (some: readonly SourceRow[]) =>
    some
      .filter((row) => stampOf(row) > 2 * DAY_MS && stampOf(row) < nowMs + 2 * DAY_MS)
      .toSorted((a, b) => stampOf(b) - stampOf(a))[0];
  const holds = (reply: Reply, row: SourceRow) =>
    reply.keys.includes(keysOf(subject, [row])[0] as string) ||
    reply.rows.some((other) => stampOf(other) <= stampOf(row));
  const fails = ({ failure }: Reply) => ({ outcome: 'fails' as const, failure, replies });

  let known = newestOf(rows);
  if (!known) return { outcome: 'untried', replies };
  const knownMs = stampOf(known);
  const later = await from(knownMs + 2 * DAY_MS);
  if (later.rows.some((row) => stampOf(row) <= knownMs)) return { outcome: 'ignored', replies };
  // Some refuse a bound that lies in the future, which no poll sends.
  const isFuture = knownMs + 2 * DAY_MS > nowMs && later.lack === 'refused';
  if (later.lack && !isEmpty(later) && !isFuture) return fails(later);

  for (let tries = 0; tries < 2; tries++) {
    const reply = await from(stampOf(known) - (stampOf(known) % DAY_MS === 0 ? 0 : LEEWAY_MS));
    if (reply.lack && !isEmpty(reply)) return fails(reply);
    if (holds(reply, known)) return { outcome: 'works', replies };
    const newer = newestOf(reply.rows);
    // Only a filter that puts the newest rows first can push the known one to a later page.
    if (!newer || newer !== reply.rows[0]) break;
    known = newer;
  }
  const row = known;
  const comesBack = async (hours: number) =>
    holds(await from(stampOf(row) - LEEWAY_MS - hours * HOUR_MS), row);
  // A day that is left out when it is named is missed by each poll of that day.
  const isByDay = stampGrainMs(subject.entity, subject.schema) === DAY_MS;
  if (await comesBack(0)) {
    return isByDay
      ? { outcome: 'shifted', shiftHours: 24, replies }
      : { outcome: 'works', replies };
  }
  if (!(await comesBack(MAX_SHIFT_HOURS))) return { outcome: 'misses', replies };
  let [short, enough] = [0, MAX_SHIFT_HOURS];
  while (enough - short > 1) {
    const hours = (short + enough) >> 1;
    if (await comesBack(hours)) enough = hours;
    else short = hours;
  }
  return { outcome: 'shifted', shiftHours: enough, replies };
}
