import { type EntitySchema, UNDECLARED_PROPERTIES } from '../schema/types.js';
import { isCutList, isOnwardLink } from '../source/cut-lists.js';
import { isObject } from '../source/json.js';
import { mayMarkRemoval, removalBy } from '../source/removal.js';
import type { SourceRow } from '../source/source.js';

const MAX_NAMES = 100;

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

interface Slot {
  readonly name: string;
  /** Of its column, or -1. */
  readonly index: number;
  /** Undefined where there are none. */
  readonly nulls: readonly unknown[] | undefined;
  readonly marks: boolean;
  /** Most members need only be counted. */
  readonly isTelling: boolean;
}

export type MemberCounter = (rows: readonly SourceRow[], members: Members) => void;

export function memberCounter(schema: EntitySchema, nulls?: readonly unknown[]): MemberCounter {
  const indexes = new Map(schema.columns.map(({ source }, index) => [source, index]));
  const slotOf = (name: string): Slot => {
    const index = indexes.get(name) ?? -1;
    const takesAll = ['boolean', 'json'].includes(schema.columns[index]?.type ?? '');
    const marks = mayMarkRemoval(name);
    const isTelling = marks || /@.*(nextLink|count)$/.test(name);
    return { name, index, nulls: takesAll ? undefined : nulls, marks, isTelling };
  };
  const isCopied = (name: string) => schema.columns[indexes.get(name) ?? -1]?.retired === undefined;
  const known = new Map<string, Slot>();
  // Rows mostly list the same names in the same order, and comparing is quicker than looking up.
  const slots: Slot[] = [];
  const slotAt = (at: number, name: string): Slot => {
    if (known.size > 10 * indexes.size + MAX_NAMES) known.clear();
    const slot = known.get(name) ?? slotOf(name);
    known.set(name, slot);
    slots[at] = slot;
    return slot;
  };
  const lookAt = (row: SourceRow, { name, index, marks }: Slot, members: Members) => {
    const value = row[name];
    if (name === UNDECLARED_PROPERTIES && isObject(value)) {
      for (const other of Object.keys(value)) add(members.others, other);
    }
    const list = isOnwardLink(name, row)
      ? name.replace(/@.*/, '')
      : index >= 0 && isCutList(value) && name;
    if (list && isCopied(list) && !schema.traits?.notCopied?.includes(list)) add(members.cut, list);
    if (marks && removalBy(name, value)) add(members.marks, name);
  };

  return (rows, members) => {
    const { present, filled } = members;
    members.rows += rows.length;
    for (const row of rows) {
      let at = -1;
      for (const name in row) {
        const last = slots[++at];
        const slot = last?.name === name ? last : slotAt(at, name);
        const value = row[name];
        if (value === undefined) continue;
        const { index } = slot;
        if (index >= 0) (present[index] as number)++;
        if (value === null || value === '' || slot.nulls?.includes(value)) continue;
        if (index >= 0) (filled[index] as number)++;
        if (slot.isTelling || (index >= 0 && typeof value === 'object')) lookAt(row, slot, members);
      }
    }
  };
}

function add(names: string[], name: string): void {
  if (names.length < MAX_NAMES && !names.includes(name)) names.push(name);
}
