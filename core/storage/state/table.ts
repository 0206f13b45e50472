import type { Problem } from '../../base/outcome.js';
import type { EntitySchema } from '../../schema/types.js';
import type { Decided } from '../../settings/evolve.js';
import { historyTableOf } from '../../settings/kept.js';
import { type CarriedClose, type Close, type FormerHistory, formerViewOf } from '../closes.js';

/** The engine's snapshot of each table, by name. */
export type Snapshots = Record<string, string | null>;

/** Changed only by ./table-transitions.ts. */
export interface Table {
  readonly name: string;
  /** As the commit log's last record left them. Undefined in format 1. */
  readonly snapshots?: Snapshots;
  /** What the engine was given to keep with the views. */
  readonly viewsMark?: string;
  readonly schema: EntitySchema;
  /** What has been decided about its columns, for the next read to apply. */
  readonly decided?: Decided;
  /** Archived ones too. */
  readonly rows: number;
  /** Undefined until a row has been archived, or approved to be. */
  readonly archivedRows?: number;
  /** Whether its views were made with `_archived_at`. */
  readonly showsArchivedAt?: true;
  /** Whether the view shows this table with this schema. */
  readonly isPublished: boolean;
  /** A checksum of the settings that its views were last made from. */
  readonly viewSettings?: string;
  /** The views beside the entity's own. */
  readonly extraViews?: string[];
  /** The settings that did not fit when the views were made. */
  readonly viewFaults?: Problem[];
  /** In the commit log's order. */
  readonly closes?: Close[];
  /** Those of them that the commit log has on record as made under an earlier `view`. */
  readonly carried?: CarriedClose[];
  /** Where the rows are of those closes that were made under an earlier `view`. */
  readonly formers?: FormerHistory[];
  /** Set while it has periods that are closed or watched: the load last weighed for restatements, and what did not tie. */
  readonly review?: { readonly loadedAtMs?: number; readonly problem?: Problem };
  /** Whether a second table holds every version that this one has had. */
  readonly hasHistory: boolean;
  /** Of the last merge. Each is later than the one before, so that versions have an order. */
  readonly loadedAtMs: number;
  /** Undefined in format 1. A rebuild may have corrected the time that the commit log has. */
  readonly firstLoadMs?: number;
  readonly maintainedAtMs: number;
  readonly commitsSinceMaintenance: number;
  /** Set from before a compaction is sent, or once another's is seen, until its result has been checked. */
  readonly compaction?: {
    readonly seed?: string;
    readonly failedChecks?: number;
    readonly finding?: Problem;
  };
  readonly compactedAtMs?: number;
  readonly vacuumedAtMs?: number;
  /** When a compaction was first put off, for a table that gets one only weekly. */
  readonly waitingSinceMs?: number;
  /** Whether its compactions rewrite every file that has a deleted row. */
  readonly isTuned?: true;
  /** Whether it or its history may hold a time with digits past the millisecond. Undefined until asked. */
  readonly hasMicroseconds?: boolean;
}

/** Those that the source still has. */
export function liveRowsOf({ rows, archivedRows = 0 }: Table): number {
  return rows - archivedRows;
}

export function ownCloses({ closes = [] }: Table): Close[] {
  return closes.filter((close) => !formerViewOf(close));
}

export function tablesOf({ name, hasHistory }: Pick<Table, 'name' | 'hasHistory'>): string[] {
  return hasHistory ? [name, historyTableOf(name)] : [name];
}
