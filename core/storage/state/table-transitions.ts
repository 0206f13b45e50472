import { isDeepStrictEqual } from 'node:util';
import type { Problem } from '../../base/outcome.js';
import type { PropertyComments } from '../../schema/types.js';
import { historyTableOf } from '../../settings/kept.js';
import { type CarriedClose, type Close, type FormerHistory, forState } from '../closes.js';
import { writable } from '../writable.js';
import type { EntityState } from './entity.js';
import { ownCloses, type Snapshots, type Table } from './table.js';

/** What a merge has left. The first makes the table. */
export interface Merged
  extends Pick<Table, 'name' | 'schema' | 'rows' | 'archivedRows' | 'loadedAtMs' | 'hasHistory'> {
  /** Undefined where format 1 left the merge open. */
  readonly snapshots: Snapshots | undefined;
}

export function noteMerge(state: EntityState, merged: Merged): void {
  const { table = firstTable(merged) } = state;
  const isSameShape = JSON.stringify(table.schema) === JSON.stringify(merged.schema);
  const commitsSinceMaintenance = table.commitsSinceMaintenance + 1;
  const lacksArchivedAt = merged.archivedRows !== undefined && !table.showsArchivedAt;
  const isPublished = table.isPublished && isSameShape && !lacksArchivedAt;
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

/** The views gain `_archived_at` first, so that no reader takes an archived row for a live one. */
export function expectArchivedRows(table: Table): void {
  writable(table).archivedRows ??= 0;
  if (!table.showsArchivedAt) unpublish(table);
}

export function notePublished(
  state: EntityState,
  table: Table,
  views: Pick<Table, 'viewSettings' | 'viewFaults' | 'review' | 'showsArchivedAt'>,
): void {
  Object.assign(table, views, { isPublished: true });
  writable(state).unusedTables = undefined;
}

/** They are dropped once the views no longer read them. */
export function retireTables(state: EntityState, names: readonly string[]): void {
  writable(state).unusedTables = [...(state.unusedTables ?? []), ...names];
}

/** A later run drops it. */
export function keepForReaders(state: EntityState, table: string, sinceMs: number): void {
  writable(state).keptForReaders = { ...state.keptForReaders, [table]: sinceMs };
}

export function releaseFromReaders(state: EntityState, table: string): void {
  const { [table]: _, ...others } = state.keptForReaders ?? {};
  writable(state).keptForReaders = Object.keys(others).length > 0 ? others : undefined;
}

/** Other comments call for new views, and for nothing else. */
export function noteComments(state: EntityState, comments: PropertyComments): void {
  if (isDeepStrictEqual(comments, state.comments ?? {})) return;
  writable(state).comments = comments;
  if (state.table) unpublish(state.table);
}

/** Leaves the dropping of one copy's tables to the run of another. */
export function handOverUnusedTables(from: EntityState, to: EntityState): void {
  retireTables(to, [...(from.unusedTables ?? []), ...Object.keys(from.keptForReaders ?? {})]);
  writable(from).keptForReaders = undefined;
  writable(from).unusedTables &&= [];
}

export function dropHistory(state: EntityState, table: Table): void {
  writable(table).hasHistory = false;
  unpublish(table);
  retireTables(state, [historyTableOf(table.name)]);
}

/** While one is open, it comes before any other work on the table. */
export function setCompaction(table: Table, compaction: Table['compaction']): void {
  writable(table).compaction = compaction;
}

export function noteCompacted(table: Table, compactedAtMs: number): void {
  Object.assign(table, { compactedAtMs, commitsSinceMaintenance: 0, waitingSinceMs: undefined });
}

export function noteMaintained(table: Table, maintainedAtMs: number): void {
  Object.assign(table, { maintainedAtMs, commitsSinceMaintenance: 0 });
}

export function withClose(table: Table, close: Close): Table {
  return { ...table, closes: [...(table.closes ?? []), forState(close)], isPublished: false };
}

/** Puts the closes of the entity's former copies before its own, with the histories that hold their rows. */
export function showCarriedCloses(
  table: Table,
  carried: readonly CarriedClose[],
  formers: FormerHistory[],
): void {
  const closes = [...carried, ...ownCloses(table)];
  writable(table).closes = closes.length > 0 ? closes : undefined;
  writable(table).formers = formers.length > 0 ? formers : undefined;
}

export function noteCarriedOnRecord(table: Table, closes: readonly CarriedClose[]): void {
  writable(table).carried = [...(table.carried ?? []), ...closes];
}

/** Its closed periods need no further look until the next merge. `problem` is what did not tie. */
export function noteRestatementsWeighed(table: Table, problem: Problem | undefined): void {
  writable(table).review = { loadedAtMs: table.loadedAtMs, problem };
}

type TableNotes = Pick<
  Table,
  | 'snapshots'
  | 'viewsMark'
  | 'extraViews'
  | 'decided'
  | 'maintainedAtMs'
  | 'vacuumedAtMs'
  | 'waitingSinceMs'
  | 'isTuned'
  | 'hasMicroseconds'
>;

/** A plain setter, for members from which no step follows. */
export function annotate(table: Table, notes: Partial<TableNotes>): void {
  Object.assign(table, notes);
}
