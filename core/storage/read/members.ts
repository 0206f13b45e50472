import type { EntitySchema } from '../../schema/types.js';

export const MAX_NAMES = 100;

/** What the rows of a read held, whatever became of their values. */
export interface Members {
  rows: number;
  /** By a column's position: the rows that had its member, and those that had a value in it. */
  present: number[];
  filled: number[];
  /** The members that have no column of their own. */
  others: string[];
  /** The members in which some row held only the first part of a list. */
  cut: string[];
  /** The members by which some row of the list is marked as deleted or archived. */
  marks: string[];
}

export function noMembers({ columns }: EntitySchema): Members {
  const zeros = () => columns.map(() => 0);
  return { rows: 0, present: zeros(), filled: zeros(), others: [], cut: [], marks: [] };
}

export function joinMembers(all: readonly Members[]): Members | undefined {
  const [first] = all;
  if (!first) return undefined;
  const sums = (field: 'present' | 'filled') =>
    first[field].map((_, index) => all.reduce((sum, one) => sum + (one[field][index] ?? 0), 0));
  const names = (field: 'others' | 'cut' | 'marks') =>
    [...new Set(all.flatMap((one) => one[field]))].slice(0, MAX_NAMES);
  return {
    rows: all.reduce((sum, { rows }) => sum + rows, 0),
    present: sums('present'),
    filled: sums('filled'),
    others: names('others'),
    cut: names('cut'),
    marks: names('marks'),
  };
}
