import type { SourceRow } from '../../../base/exchange.js';
import { isObject } from '../../../base/json.js';
import { type EntitySchema, UNDECLARED_PROPERTIES } from '../../../schema/types.js';
import { isCutList, isOnwardLink } from '../../../source/cut-lists.js';
import { mayMarkRemoval, removalBy } from '../../../source/removal.js';
import { MAX_NAMES, type Members } from '../../../storage/read/members.js';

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
