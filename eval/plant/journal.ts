import { MINUTE_MS } from '../../core/base/clock.js';
import { type Mess, skewMs } from '../mess.js';
import type { Random } from '../random.js';
import type { Change } from './history.js';
import { type CellType, keyOf, type Row, STAMP, type Table } from './tables.js';

/** Decimals are whole hundredths; dates and times are epoch milliseconds. */
type Values = Readonly<Record<string, string | number | boolean | null>>;

interface Entry {
  readonly atMs: number;
  readonly table: Table;
  readonly values: Values;
  readonly kind: 'save' | 'post' | 'delete';
}

/** Collects the plant's writes in any order, and commits them as the ERP's database would. */
export class Journal {
  readonly #entries: Entry[] = [];

  /** Inserts a row, or changes the given columns of one. */
  save(atMs: number, table: Table, values: Values): void {
    this.#entries.push({ atMs, table, values, kind: 'save' });
  }

  /** A change made by the labour batch. */
  post(atMs: number, table: Table, values: Values): void {
    this.#entries.push({ atMs, table, values, kind: 'post' });
  }

  delete(atMs: number, table: Table, key: Values): void {
    this.#entries.push({ atMs, table, values: key, kind: 'delete' });
  }

  commit(untilMs: number, mess: Mess, random: Random): Change[] {
    const latest = new Map<string, Change>();
    const entries = this.#entries.filter((entry) => entry.atMs < untilMs);
    return entries
      .sort((a, b) => a.atMs - b.atMs)
      .map(({ atMs, table, values, kind }) => {
        const id = `${table.name}/${keyOf(table, values)}`;
        const before = latest.get(id);
        const isStamped = !(kind === 'post' && mess.silentPostings);
        const written = isStamped ? { ...values, [STAMP]: atMs + skewMs(mess) } : values;
        const late = mess.lateCommits;
        const delayMs =
          late && random.chance(late.percent) ? random.integer(0, late.upToMinutes * MINUTE_MS) : 0;
        const change = {
          // A row's lock keeps its own writes in order.
          atMs: Math.max(atMs + delayMs, before?.atMs ?? 0),
          table,
          row: rowWith(table, before?.row, written),
          isDelete: kind === 'delete',
        };
        latest.set(id, change);
        return change;
      });
  }
}

function rowWith(table: Table, before: Row | undefined, values: Values): Row {
  const row: Record<string, string | null> = {};
  for (const [column, type] of Object.entries(table.columns)) {
    const value = values[column];
    row[column] = value === undefined ? (before?.[column] ?? null) : cellOf(type, value);
  }
  return row;
}

function cellOf(type: CellType, value: Values[string]): string | null {
  if (value === null) return null;
  if (type === 'decimal') return (Number(value) / 100).toFixed(2);
  if (type === 'time') return new Date(Number(value)).toISOString();
  if (type === 'date') return new Date(Number(value)).toISOString().slice(0, 10);
  return String(value);
}
