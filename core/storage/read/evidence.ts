import type { Digest } from '../../base/digest.js';
import type { DayRange, Manner } from '../../base/exchange.js';
import type { DeadLetters } from './dead-letters.js';

export interface Confirmation {
  portions: number;
  /** The checksum of each chunk's raw segment. */
  readonly segments: string[];
  stagedRows: number;
  tombstones: number;
  readonly tombstoneDigest: Digest;
  /** The keys that are gone, and stay in the copy. They are no tombstones. */
  archived?: number;
  /** Those of them whose last version was a dead letter. */
  archivedDeadLetters?: string[];
  /** By company, the unapproved tombstones that a rule covered, but whose rows had only left the filter. */
  leftFilter?: Record<string, number>;
  nearMisses: number;
  /** The first few. */
  nearMissKeys?: string[];
  /** Those of them that were approved, so that the refused sweep lacked them too. */
  approvedNearMisses?: string[];
  /** The near misses whose values the lookup could not bring up to date. */
  unrefreshed?: number;
  unknown: number;
  /** The source was down, or denied a live key. */
  isDoubtful?: boolean;
  /** Why the source would not answer, if it said. */
  rejection?: string;
  readonly deadLetters: DeadLetters;
  /** Keys of earlier dead letters that are gone, or now type. */
  readonly clearedDeadLetters: string[];
  isDone?: true;
}

export const COUNTS = {
  stagedRows: 'staged_rows',
  /** Distinct keys, tombstones aside. */
  keys: 'staged_keys',
  /** Keys staged more than once with different content. */
  conflicting: 'conflicting',
  inserted: 'inserted',
  updated: 'updated',
  unchanged: 'unchanged',
  deleted: 'deleted',
  untyped: 'untyped',
  unstamped: 'unstamped',
  /** Rows whose stamp moved to a time that the polls had already covered. */
  missedByPolls: 'missed_by_polls',
} as const;

/** The rows of one company, or all rows where there is none. The cap applies to each group. */
export interface Group {
  /** In lower case, since sources do not keep to one. */
  readonly company: string;
  /** The rows that the read was about. It leaves out archived ones, and those of days that were not read. */
  readonly liveRows: number;
  /** Of the partitions that were opened. See `needsWholeTable`. */
  readonly storedRows: number;
  readonly missingRows: number;
  /** Those of them that the cap passes over, since an `archive` rule covers them. */
  readonly coveredRows?: number;
  readonly deletedRows: number;
  /** Of the missing rows. Both are set once those have been listed. */
  readonly unapprovedRows?: number;
  readonly recent?: DeleteCount;
  /** Keys that the read just saw, or else keys that it was not about. */
  readonly controls: readonly string[];
  /** The hashes of their rows, where the read has just brought those. */
  readonly controlHashes?: readonly string[];
}

type Counts = Readonly<Record<keyof typeof COUNTS, number>>;

/** The engine's own count of a batch, against the table. */
export type BatchCounts = Counts & {
  readonly groups: readonly Group[];
  /** Of the updated rows, those that become archived, and those that become live again. */
  readonly archived?: number;
  readonly returned?: number;
  /** Of the latter, those that have another date than the archived row had. */
  readonly reused?: { readonly rows: number; readonly firstKey: string };
  /** Set where the read has archived rows' keys without their values: the days on which those were made. */
  readonly returningDays?: readonly DayRange[];
  /** The newest stamp among the rows that the polls missed. */
  readonly newestMissed?: string;
  /** The partitions in which the updated rows will be. Set where the read's are known. */
  readonly destinations?: readonly number[];
  /** Undefined where the read lists no keys, or neither the batch nor the table has a row. */
  readonly hints?: { readonly rows: number; readonly keys: number };
};

export const EMPTY_BATCH_COUNTS = {
  ...(Object.fromEntries(Object.keys(COUNTS).map((name) => [name, 0])) as Counts),
  groups: [],
} satisfies BatchCounts;

/**
 * - `reread`: drop this sweep and read again.
 * - `apply`: inserts and updates only; there is nothing to delete, or the sweep is too short to.
 * - `confirm`: ask the source about each missing key, then merge.
 * - `refuse`: change nothing.
 * - `hold`: inserts and updates only; the deletes are still over the cap.
 */
export type Decision = 'reread' | 'apply' | 'confirm' | 'refuse' | 'hold';

/** Why a sweep's deletes need approval, if they do. */
export type Objection = 'scope' | 'emptied' | 'unprovable' | 'cap' | 'unlistable';

/** Too many covered rows had only left the filter, or the scope of the table's rows is not known. */
export type RuleDoubt = 'filter' | 'scope';

export interface LostColumn {
  /** How many values the table held, and in what share of its rows. */
  readonly values: number;
  readonly share: number;
  /** The member is not sent at all. */
  readonly isAbsent: boolean;
  /** The members that came when it went. */
  readonly successors: readonly string[];
  /** Once approved: the `hashSalt` from which on reads may blank it. */
  approvedFrom?: number;
}

/** What a few requests by another way showed of a finished read. Its own pages could not show it. */
export interface Trials {
  /** How far before a row's stamp a filter must start to bring it; null where no start does. */
  readonly filterShiftMs?: number | null;
  readonly skipsFirstPage?: boolean;
  /** The read left values out that come when it is asked in this manner. */
  readonly manner?: Manner;
  /** Pointers to undeclared members that differ in each reply, though their rows do not change. */
  readonly fleeting?: readonly string[];
}

/** One pass through the rows before the revision window, oldest first. */
export interface Pass {
  readonly startedAtMs: number;
  /** The first day not read yet; undefined once the pass has reached the window. */
  readonly nextDay?: number;
}

export interface DeleteCount {
  readonly rows: number;
  readonly unapprovedRows: number;
}

/** What a merge deleted, as its commit record keeps it for the cap. */
export interface Deletes {
  /** When its read began. */
  readonly atMs: number;
  readonly groups: readonly (DeleteCount & { readonly company: string })[];
}
