import { type CellType, type Row, sqlNameOf, type Table } from '../../plant/tables.js';
import type { Database } from '../world/database.js';

/** A row of a view, with its cells spelled as the source's own. */
export interface CopiedRow {
  readonly row: Row;
  /** `_run_id` and `_loaded_at`. */
  readonly origin: string;
  readonly isArchived?: true;
}

/** A view's live rows by key, with the archived ones beside them. */
export class Rows extends Map<string, CopiedRow> {
  readonly archived = new Map<string, CopiedRow>();

  either(key: string): CopiedRow | undefined {
    return this.get(key) ?? this.archived.get(key);
  }

  get all(): [string, CopiedRow][] {
    return [...this, ...this.archived];
  }
}

/** Anything that is not a value of its type stays as it is, and so equals nothing in the source. */
function asInSource(text: string, type: CellType): string {
  // A column has as many places as its values need, which may be more or fewer than the source writes.
  if (type === 'decimal') {
    return text.replace(
      /^(-?\d+)\.?(\d*?)0*$/,
      (_, whole, places) => `${whole}.${places.padEnd(2, '0')}`,
    );
  }
  if (type !== 'time') return text;
  // A column of text holds a time as it was sent.
  const epochMs = /^\/Date\((\d+)/.exec(text)?.[1];
  if (epochMs || /^[\d-]{10}T/.test(text)) return new Date(Number(epochMs) || text).toISOString();
  return text.replace(
    /^(\S+) ([\d:]+)\.?(\d*)$/,
    (_, day, time, fraction) => `${day}T${time}.${fraction.padEnd(3, '0')}Z`,
  );
}

/** `rest` is the view, with any clauses that follow it. A member that it lacks is null. */
export async function readCopy(
  database: Database,
  table: Table,
  rest: string,
): Promise<CopiedRow[]> {
  const columns = Object.entries(table.columns).map(([member, type]) => ({
    member,
    type,
    name: sqlNameOf(member),
  }));
  return (await database.view(`SELECT * FROM ${rest}`)).map((shown) => {
    const others = JSON.parse(shown.dynamic_properties ?? '{}');
    const cells = columns.map(({ member, type, name }) => {
      const cell = shown[name] ?? others[member] ?? null;
      return [member, cell === null ? null : asInSource(String(cell), type)];
    });
    // A table that no view shows yet has only the mark.
    const isArchived = shown._archived_at || shown._hash === 'archived';
    const origin = `${shown._run_id} ${shown._loaded_at}`;
    return {
      row: Object.fromEntries(cells),
      origin,
      ...(isArchived && { isArchived: true }),
    };
  });
}

export function isSameRow(a: Row | undefined, b: Row | undefined): boolean {
  if (!a || !b) return a === b;
  return Object.keys(a).every((column) => a[column] === b[column]);
}

/** Names only the cells that differ. */
export function contrast(copied: Row | undefined, due: Row | undefined): string {
  const differing = Object.keys(copied ?? due ?? {}).filter((one) => copied?.[one] !== due?.[one]);
  const shown = copied && due ? differing : differing.slice(0, 3);
  const [has, wants] = [copied, due].map((row) => (row ? JSON.stringify(row, shown) : 'no row'));
  return `the copy has ${has}, where ${wants} was due`;
}

export function firstDifference(found: readonly CopiedRow[], due: readonly CopiedRow[]) {
  const unmatched = found.map((copied) => JSON.stringify(copied));
  for (const line of due.map((copied) => JSON.stringify(copied))) {
    if (!unmatched.includes(line)) return `lacks ${line}`;
    unmatched.splice(unmatched.indexOf(line), 1);
  }
  return unmatched[0] && `should not hold ${unmatched[0]}`;
}
