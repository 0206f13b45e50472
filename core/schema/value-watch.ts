import { grownFor, holdsDigits, withColumn } from './growth.js';
import type { Column, EntitySchema } from './types.js';
import type { DigitCounts } from './values-number.js';

/** What a column's values have shown over the life of the copy, and its type does not say. */
export interface Seen {
  /** The most digits before the point. The scale can grow only into what they leave. */
  wholeDigits?: number;
  /** Those with which its times were written. */
  offsetsMinutes?: number[];
  /** Some time was written with no offset. */
  hasBareTimes?: true;
}

/** By a column's name. */
export type SeenValues = Record<string, Seen>;

/** Is told of one column's values while they are read. */
export interface ColumnWatch {
  /** Whether the column holds such a number, having grown if it must. */
  admits(digits: DigitCounts): boolean;
  /** The offset is undefined for a time that was written with none. */
  noteTime(offsetMinutes: number | undefined): void;
}

export type ValueWatch = (column: Column) => ColumnWatch;

export function seenIn(values: SeenValues, { name }: Pick<Column, 'name'>): Seen {
  if (!Object.hasOwn(values, name)) values[name] = {};
  return values[name] as Seen;
}

/**
 * Widens the decimals of `read.schema` as its values need. A number is refused only if no later
 * growth could hold it, so the schema that the read ends with types each row again as it was typed.
 */
export function valueWatch(
  read: { schema: EntitySchema },
  state: { seenValues?: SeenValues } = {},
): ValueWatch {
  return (column) => {
    const at = read.schema.columns.findIndex(({ name }) => name === column.name);
    const seen = () => {
      state.seenValues ??= {};
      return seenIn(state.seenValues, column);
    };
    let held: DigitCounts | undefined;
    return {
      admits(digits) {
        if (held && digits.whole <= held.whole && digits.fraction <= held.fraction) return true;
        const now = read.schema.columns[at] as Column;
        const whole = Math.max(digits.whole, seen().wholeDigits ?? 0);
        if (!holdsDigits(now.type, digits)) {
          const grown = grownFor(now, { ...digits, whole });
          if (!grown) return false;
          read.schema = withColumn(read.schema, grown);
        }
        seen().wholeDigits = whole;
        held = {
          whole: Math.max(digits.whole, held?.whole ?? 0),
          fraction: Math.max(digits.fraction, held?.fraction ?? 0),
        };
        return true;
      },
      noteTime(offsetMinutes) {
        const known = seen();
        if (offsetMinutes === undefined) known.hasBareTimes = true;
        else if (!known.offsetsMinutes?.includes(offsetMinutes)) {
          known.offsetsMinutes = [...(known.offsetsMinutes ?? []), offsetMinutes];
        }
      },
    };
  };
}
