/** No column of a source folds to a name with two underscores in a row. */
export const PARTITION_COLUMN = 'created__part';

/**
 * A row's partition is its fortnight of creation, counted round a circle. Athena writes at most 100
 * partitions in one statement, and this way no dates can make more.
 */
export const PARTITION_DAYS = 14;
const PARTITIONS = 96;
const DAYS_BEFORE_1970 = 719_162;

/** Days since 1970, of an SQL time. */
export function dayOfValue(time: string): string {
  return `date_diff('day', DATE '1970-01-01', CAST(${time} AS date))`;
}

export function partitionOfValue(time: string): string {
  const fortnight = `floor((${dayOfValue(time)} + ${DAYS_BEFORE_1970}) / ${PARTITION_DAYS}e0)`;
  return `coalesce(CAST(${fortnight} AS integer) % ${PARTITIONS}, 0)`;
}

/** A condition on the table row `t` that lets the engine skip the other partitions. */
export function inPartitions(partitions: readonly number[] | undefined): string | undefined {
  // No partition has that number, and a list cannot be empty.
  return partitions && `t."${PARTITION_COLUMN}" IN (${partitions.join(', ') || PARTITIONS})`;
}
