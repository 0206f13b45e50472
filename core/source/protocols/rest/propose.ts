import type { SourceRow } from '../../../base/exchange.js';
import { isObject } from '../../../base/json.js';
import { snakeCase } from '../../../schema/naming.js';
import { type ColumnType, UNDECLARED_DECIMAL } from '../../../schema/types.js';
import { valueWatch } from '../../../schema/value-watch.js';
import { UntypableValue, valueReader } from '../../../schema/values.js';
import { digitCounts, plainDouble, plainNumber } from '../../../schema/values-number.js';

/** Whole numbers under any other name may be amounts that have had no decimals so far. */
const COUNTS_OR_NAMES =
  /(^|_)(id|key|no|nr|num|number|count|index|position|sequence|version|year|month)$/;

/** For each member of the sampled rows, a type that holds its values, and their like, exactly. */
export function proposeColumns(
  rows: readonly SourceRow[],
  key?: string,
): Record<string, ColumnType> {
  return Object.fromEntries(
    [...samplesOf(rows)].map(([name, values]) => {
      const type = typeOf(marksNull(values) ? values.filter((value) => value !== false) : values);
      const mayGainDecimals =
        type === 'bigint' && name !== key && !COUNTS_OR_NAMES.test(snakeCase(name));
      return [name, mayGainDecimals ? UNDECLARED_DECIMAL : type];
    }),
  );
}

/** The values that the sampled rows have in place of null. */
export function proposeNulls(rows: readonly SourceRow[]): false[] {
  return [...samplesOf(rows).values()].some(marksNull) ? [false] : [];
}

/** Whether `false` stands among texts, dates or numbers, and `true` never does. */
function marksNull(values: readonly unknown[]): boolean {
  const others = values.filter((value) => value !== false && value !== null);
  return (
    values.includes(false) &&
    others.length > 0 &&
    !others.some((value) => value === true || isNested(value))
  );
}

function isNested(value: unknown): boolean {
  return isObject(value) || Array.isArray(value);
}

function samplesOf(rows: readonly SourceRow[]): Map<string, unknown[]> {
  const samples = new Map<string, unknown[]>();
  for (const [name, value] of rows.flatMap((row) => Object.entries(row))) {
    const values = samples.get(name) ?? [];
    if (value !== null && value !== '') values.push(value);
    samples.set(name, values);
  }
  return samples;
}

function typeOf(values: readonly unknown[]): ColumnType {
  const flags = values.filter((value) => typeof value === 'boolean').length;
  if (values.some(isNested) || (flags > 0 && flags < values.length)) return 'json';
  return candidates(values).find((type) => holds(type, values)) ?? 'string';
}

/** Digits sent as text stay text: they may be a postcode. */
function candidates(values: readonly unknown[]): ColumnType[] {
  if (values.length === 0) return [];
  if (values.every((value) => typeof value === 'boolean')) return ['boolean'];
  if (values.every((value) => typeof value === 'string')) {
    return values.every((text) => text.length === 10) ? ['date'] : ['timestamp'];
  }
  if (values.some((value) => typeof value === 'string')) return [];
  const areDoubles = values.every((value) => plainDouble(value) === plainNumber(value));
  if (areDoubles && values.some(isLikeFloat)) return ['double'];
  return areDoubles ? ['bigint', UNDECLARED_DECIMAL, 'double'] : ['bigint', UNDECLARED_DECIMAL];
}

/** As 0.30000000000000004 is. A source that computes in floats soon sends what no decimal holds. */
function isLikeFloat(value: unknown): boolean {
  const { whole, fraction } = digitCounts(plainNumber(value) ?? '0');
  return fraction > 10 && whole + fraction > 15;
}

function holds(type: ColumnType, values: readonly unknown[]): boolean {
  const column = { source: 'sample', name: 'sample', type };
  const watch = valueWatch({ schema: { columns: [column], key: [] } });
  const read = valueReader(column, {}, watch(column));
  try {
    for (const value of values) read(value);
    return true;
  } catch (error) {
    if (error instanceof UntypableValue) return false;
    throw error;
  }
}
