import { type Column, decimalFacets } from '../../../schema/types.js';
import type { ColumnWatch, ValueWatch } from '../../../schema/value-watch.js';
import { type ValueRules, valueReader } from '../../../schema/values.js';
import { shapeOf, type ValueShape } from './fast-values.js';

/** How one column's values are written: by the short cut where they have its shape, else by `read`. */
export interface Field {
  readonly source: string;
  readonly shape: ValueShape;
  readonly read: (raw: unknown) => string | null;
}

export function fieldOf(column: Column, rules: ValueRules, watch?: ValueWatch): Field {
  const { source } = column;
  const shape = shapeOf(column, rules);
  if (column.retired) return { source, shape, read: () => null };
  // A read of format 1 may have refused more digits already, and must replay as it ran.
  if (!watch || rules.isFormat1) return { source, shape, read: valueReader(column, rules) };
  if (decimalFacets(column.type)) shape.maxWholeDigits = 0;
  shape.takesUtc = false;
  shape.takesBare = false;
  return { source, shape, read: valueReader(column, rules, opening(shape, watch(column))) };
}

/** The short cut takes a kind of value once the watch has met it, so watching costs nothing per value. */
function opening(shape: ValueShape, watch: ColumnWatch): ColumnWatch {
  return {
    admits(digits) {
      if (!watch.admits(digits)) return false;
      shape.maxWholeDigits = Math.max(shape.maxWholeDigits, digits.whole);
      shape.maxFractionDigits = Math.max(shape.maxFractionDigits, digits.fraction);
      return true;
    },
    noteTime(offsetMinutes) {
      watch.noteTime(offsetMinutes);
      if (offsetMinutes === undefined) shape.takesBare = true;
      if (offsetMinutes === 0) shape.takesUtc = true;
    },
  };
}
