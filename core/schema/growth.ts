import {
  type Column,
  type ColumnType,
  decimalFacets,
  type EntitySchema,
  MAX_PRECISION,
} from './types.js';
import type { DigitCounts } from './values-number.js';

export function holdsDigits(type: ColumnType, { whole, fraction }: DigitCounts): boolean {
  const facets = decimalFacets(type);
  return !!facets && fraction <= facets.scale && whole <= facets.precision - facets.scale;
}

/**
 * A decimal column with room for the digits, or undefined where there can be none. The scale is the
 * least that will do, since both engines add scales when they multiply, and fail past 38.
 */
export function grownFor(column: Column, { whole, fraction }: DigitCounts): Column | undefined {
  const scale = Math.max(fraction, decimalFacets(column.type)?.scale ?? 0);
  if (whole + scale > MAX_PRECISION) return undefined;
  const grownFrom = column.grownFrom ?? column.type;
  return { ...column, type: `decimal(${MAX_PRECISION},${scale})`, grownFrom };
}

export function withColumn(schema: EntitySchema, column: Column): EntitySchema {
  const columns = schema.columns.map((old) => (old.name === column.name ? column : old));
  return { ...schema, columns };
}

/** Growing changes no value's text and no hash, so it is no reason to read a row again. */
export function beforeGrowth(schema: EntitySchema): EntitySchema {
  const columns = schema.columns.map(({ grownFrom, ...column }) => ({
    ...column,
    type: grownFrom ?? column.type,
  }));
  return { ...schema, columns };
}
