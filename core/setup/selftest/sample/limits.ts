import type { ColumnType } from '../../../schema/types.js';
import { FLAT_COLUMNS, LATER_FLAT_TIMESTAMPS } from '../../../warehouse/sql/columns.js';

type Pair = readonly [low: unknown, high: unknown];

interface Limit {
  readonly type: ColumnType;
  readonly sent: Pair;
  /** As Athena casts them to text. Default: as they were sent. */
  readonly shown?: Pair;
  /** The same for a column of the overflow, where that differs. */
  readonly shownFromOverflow?: Pair;
}

const NINES = '9'.repeat(38);
const TIMES = ['0001-01-01T00:00:00.000001Z', '9999-12-31T23:59:59.999999Z'] as const;

const LIMITS: Readonly<Record<string, Limit>> = {
  text: { type: 'string', sent: ['', ` It's "é" \\ 漢 😀\t\r\n\u0001\u2028, NULL `] },
  json: { type: 'json', sent: [[], { Key: [1, null] }], shown: ['[]', '{"Key":[1,null]}'] },
  flag: { type: 'boolean', sent: [false, true], shown: ['false', 'true'] },
  int: { type: 'int', sent: ['-2147483648', '2147483647'] },
  bigint: { type: 'bigint', sent: ['-9223372036854775808', '9223372036854775807'] },
  double: { type: 'double', sent: ['-1.7976931348623157E308', '4.9E-324'] },
  odd_double: { type: 'double', sent: ['-Infinity', 'NaN'] },
  whole: { type: 'decimal(38,0)', sent: [`-${NINES}`, NINES] },
  fraction: { type: 'decimal(38,37)', sent: [`-9.${NINES.slice(1)}`, `1.${'0'.repeat(36)}1`] },
  day: { type: 'date', sent: ['0001-01-01', '9999-12-31'] },
  time: {
    type: 'timestamp',
    sent: TIMES,
    shown: ['0001-01-01 00:00:00.000001', '9999-12-31 23:59:59.999999'],
    shownFromOverflow: TIMES,
  },
};

const named = (prefix: string) =>
  Object.entries(LIMITS).map(([name, limit]) => [`${prefix}_${name}`, limit] as const);
const [FLAT, OVERFLOW] = [named('flat'), named('more')];

const fillers = (count: number, type: ColumnType) =>
  Array.from({ length: count }, (_, at) => [`${type}_${at + 1}`, type]);
const typesOf = (columns: typeof FLAT) => columns.map(([name, { type }]) => [name, type]);

/** As wide as a table gets, with each type once in a column of its own and once in the overflow. */
export const LIMIT_COLUMNS = Object.fromEntries([
  ['id', 'int'],
  ...typesOf(FLAT),
  ...fillers(FLAT_COLUMNS - FLAT.length - 1, 'string'),
  ...fillers(LATER_FLAT_TIMESTAMPS, 'timestamp'),
  ...typesOf(OVERFLOW),
]);

/** The lowest values, the highest, and nulls. */
export const LIMIT_ROWS = [0, 1, 2].map((at) => ({
  id: at + 1,
  // The archive rule needs a time that is no placeholder.
  timestamp_1: at === 0 ? '1999-01-01T00:00:00Z' : null,
  ...Object.fromEntries([...FLAT, ...OVERFLOW].map(([name, { sent }]) => [name, sent[at] ?? null])),
}));

/** What the view must show in those three rows, by column. */
export const LIMITS_SHOWN: readonly (readonly [column: string, values: unknown[]])[] = [
  ...FLAT.map(([name, { sent, shown = sent }]) => [name, shown] as const),
  ...OVERFLOW.map(
    ([name, { sent, shown = sent, shownFromOverflow = shown }]) =>
      [name, shownFromOverflow] as const,
  ),
].map(([name, pair]) => [name, [...pair, null]]);
