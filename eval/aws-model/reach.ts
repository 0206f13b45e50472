import { PARTITION_COLUMN } from '../../core/warehouse/sql/partitions.js';
import type { CountedStatement } from './usage.js';

type Reach = Pick<CountedStatement, 'tableScans' | 'partitions' | 'keySpan'>;

const PARTITION_LIST = new RegExp(`"${PARTITION_COLUMN}" IN \\(([\\d, ]+)\\)`);
const KEY_RANGE = /BETWEEN (\d+) AND (\d+)/;

/** How much of the view's table a statement can touch, going by its text. */
export function reachOf(view: string, sql: string): Reach {
  const [, lowest, highest] = KEY_RANGE.exec(sql) ?? [];
  return {
    tableScans: sql.match(new RegExp(`\\b${view}__\\w+`, 'g'))?.length ?? 0,
    partitions: PARTITION_LIST.exec(sql)?.[1]?.split(',').length,
    keySpan: lowest === undefined ? undefined : Number(highest) - Number(lowest),
  };
}
