import { historyTableOf } from '../../settings/kept.js';
import type { Close } from '../closes.js';
import { writable } from '../writable.js';
import type { EntityState } from './entity.js';
import type { Snapshots, Table } from './table.js';

/** What a merge has left. The first makes the table. */
export interface Merged
  extends Pick<Table, 'name' | 'schema' | 'rows' | 'loadedAtMs' | 'hasHistory'> {
  /** Undefined where format 1 left the merge open. */
  readonly snapshots: Snapshots | undefined;
}

export function noteMerge(state: EntityState, merged: Merged): void {
  const { table = firstTable(merged) } = state;
  const isSameShape = JSON.stringify(table.schema) === JSON.stringify(merged.schema);
  const commitsSinceMaintenance = table.commitsSinceMaintenance + 1;
  const isPublished = table.isPublished && isSameShape;
  writable(state).table = Object.assign(table, merged, { isPublished, commitsSinceMaintenance });
}

function firstTable(merged: Merged): Table {
  const { loadedAtMs } = merged;
  const times = { firstLoadMs: loadedAtMs, maintainedAtMs: loadedAtMs };
  return { ...merged, ...times, isPublished: false, commitsSinceMaintenance: 0 };
}

/** The views are made again before the run ends. */
export function unpublish(table: Table): void {
  writable(table).isPublished = false;
}

export function notePublished(
  state: EntityState,
  table: Table,
  views: Pick<Table, 'viewSettings' | 'viewFaults' | 'review'>,
): void {
  Object.assign(table, views, { isPublished: true });
  writable(state).unusedTables = undefined;
}

/** They are dropped once the views no longer read them. */
export function retireTables(state: EntityState, names: readonly string[]): void {
  writable(state).unusedTables = [...(state.unusedTables ?? []), ...names];
}

/** Leaves the dropping of one copy's tables to the run of another. */
export function handOverUnusedTables(from: EntityState, to: EntityState): void {
  retireTables(to, from.unusedTables ?? []);
  writable(from).unusedTables &&= [];
}

export function dropHistory(state: EntityState, table: Table): void {
  writable(table).hasHistory = false;
  unpublish(table);
  retireTables(state, [historyTableOf(table.name)]);
}

export function noteMaintained(table: Table, snapshots: Snapshots, maintainedAtMs: number): void {
  Object.assign(table, { snapshots, maintainedAtMs, commitsSinceMaintenance: 0 });
}

export function withClose(table: Table, close: Close): Table {
  return { ...table, closes: [...(table.closes ?? []), close], isPublished: false };
}

/** What is known about a table, and changes none of its rows. */
type TableNotes = Pick<
  Table,
  | 'snapshots'
  | 'viewsMark'
  | 'extraViews'
  | 'decided'
  | 'closes'
  | 'carried'
  | 'formers'
  | 'review'
  | 'maintainedAtMs'
>;

export function annotate(table: Table, notes: Partial<TableNotes>): void {
  Object.assign(table, notes);
}
