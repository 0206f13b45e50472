import { dayText } from '../../base/clock.js';
import type { DayRange } from '../../base/exchange.js';

/** No column of a source folds to a name with two underscores in a row. */
export const PARTITION_COLUMN = 'created__part';

/**
 * A row's partition is its fortnight of creation, counted round a circle. Athena writes at most 100
 * partitions in one statement, and this way no dates can make more.
 */
export const PARTITION_DAYS = 14;
const PARTITIONS = 96;
const DAYS_BEFORE_1970 = 719_162;
/** It also takes the rows that are served with no creation time. */
export const UNDATED_PARTITION = 0;

/** Days since 1970, of an SQL time. */
export function dayOfValue(time: string): string {
  return `date_diff('day', DATE '1970-01-01', CAST(${time} AS date))`;
}

export function partitionOfValue(time: string): string {
  const fortnight = `floor((${dayOfValue(time)} + ${DAYS_BEFORE_1970}) / ${PARTITION_DAYS}e0)`;
  return `coalesce(CAST(${fortnight} AS integer) % ${PARTITIONS}, ${UNDATED_PARTITION})`;
}

export function partitionsOfDays({ from, before }: Required<DayRange>): number[] {
  const fortnightOf = (day: number) => Math.floor((day + DAYS_BEFORE_1970) / PARTITION_DAYS);
  const first = fortnightOf(from);
  const length = Math.min(PARTITIONS, fortnightOf(before - 1) - first + 1);
  return Array.from({ length }, (_, later) => (first + later) % PARTITIONS);
}

/** A condition that an SQL time or date lies on one of the days. */
export function isOnDays(time: string, days: readonly DayRange[]): string {
  const midnight = (day: number) => `DATE '${dayText(day)}'`;
  const conditions = days.map(({ from, before }) =>
    [
      ...(from === undefined ? [] : [`${time} >= ${midnight(from)}`]),
      ...(before === undefined ? [] : [`${time} < ${midnight(before)}`]),
    ].join(' AND '),
  );
  return conditions.join(' OR ') || 'false';
}

/** A condition on the table row `t` that lets the engine skip the other partitions. */
export function inPartitions(partitions: readonly number[] | undefined): string | undefined {
  // No partition has that number, and a list cannot be empty.
  return partitions && `t."${PARTITION_COLUMN}" IN (${partitions.join(', ') || PARTITIONS})`;
}
