import { unionOf } from '../../base/day-ranges.js';
import type { DayRange, Manner, Selection } from '../../base/exchange.js';
import type { Problem, ReadKind, StepName } from '../../base/outcome.js';
import type { Statement } from '../../base/ports.js';
import type { DaysOrder } from '../../base/task.js';
import { type EntitySchema, isSweptUnderParent } from '../../schema/types.js';
import type { EntitySettings, SourceSettings } from '../../settings/settings.js';
import type { Hashes } from '../documents.js';
import type { KeyList } from '../key-list.js';
import type { Parts } from '../parts.js';
import type { Cursor, ListEnd } from './cursor.js';
import type {
  BatchCounts,
  Confirmation,
  Decision,
  LostColumn,
  Objection,
  Pass,
  RuleDoubt,
  Trials,
} from './evidence.js';
import { joinMembers, type Members } from './members.js';
import type { Tally } from './tally.js';

export interface ReadSettings {
  readonly source: SourceSettings;
  readonly entity: EntitySettings;
}

/** A part of a read, with its own checkpoint and its own counts. */
export interface Slice {
  readonly selection: Selection;
  cursor: Cursor;
  tally: Tally;
  /** The checksum of each stored segment. */
  segments: string[];
  /** The hash of each segment's `hashListOf`. Null or absent for a segment of format 1. */
  hashLists?: (string | null)[];
  /** The most that one segment staged. */
  largestStagedBytes?: number;
  /** Where the segment that is being stored ends, if it lacks the link that leads on from there. */
  upcoming?: { readonly checksum: string; readonly cursor: Cursor };
}

/**
 * A read and the evidence gathered about it so far. It is the entity's checkpoint. It goes through
 * these phases in this order, by the functions in ./read-transitions.ts.
 */
export type OpenRead = UncountedRead | CountedRead | WrittenRead;

/** Its pages are being read, or wait for the engine. */
export type UncountedRead = ReadEvidence & {
  /** Its own trials may show that it is of no use. */
  readonly decision?: 'reread';
} & { readonly [Name in 'census' | 'missing' | 'write']?: undefined };
/** The engine has counted it against the table, and what may be done with it is decided. */
export type CountedRead = ReadEvidence & Plan & { readonly write?: undefined };
/** Its MERGE is stored, and may have been sent. From then on the read is finished, never dropped. */
export type WrittenRead = ReadEvidence & Plan & { readonly write: Write };

export type ReadWithMissingKeys = CountedRead & { readonly missing: KeyList };
export type ReadThatDeleted = WrittenRead & { readonly confirmation: Confirmation };

/** `census` is the engine's count of the batch as read. `missing` are the table's keys that the read lacks. */
export type Plan = { readonly census: BatchCounts } & (
  | { readonly decision: 'refuse' | 'hold'; readonly missing: KeyList }
  | { readonly decision: Exclude<Decision, 'refuse' | 'hold'>; readonly missing?: KeyList }
);

/** What a merge writes into each row of its own origin. */
export interface Dating {
  readonly runId: string;
  readonly loadedAtMs: number;
  /** When it was planned, by our clock and then by the source's, in case ours proves wrong. */
  readonly clocksMs?: readonly (number | undefined)[];
}

/** A first load in several statements. The last of them is the read's `write`. */
export interface Load {
  readonly table: string;
  readonly dating: Dating;
  isMade?: true;
  readonly parts: Parts;
  historyParts?: Parts;
}

export interface Write extends Dating {
  readonly statement: Statement;
  readonly snapshotBefore: string | null;
  readonly keepsHistory: boolean;
  isCommitted?: true;
  snapshotAfter?: string | null;
}

interface ReadEvidence {
  readonly readId: string;
  readonly openedByRunId: string;
  readonly kind: ReadKind;
  readonly company?: string;
  readonly isReread: boolean;
  hasLookup: boolean;
  readonly isCountNamed?: boolean;
  readonly startedAtMs: number;
  touchedAtMs: number;
  /** Until the manifest is written, they follow each change that leaves its meaning alone. */
  settings: ReadSettings;
  /** Until the manifest is written, it may end in a column on trial: see `withRoomForOthers`. */
  schema: EntitySchema;
  readonly manner?: Manner;
  readonly metadataChecksum?: string;
  /** Its schema is that of an earlier `$metadata`, which has not been fetched since it opened. */
  isFromMemory?: true;
  /** A checksum of which rows are visible. */
  readonly scope: string;
  /** A checksum of the scope and of everything that decides how a row is stored. */
  readonly definition: string;
  /** What the table is known to equal. A sweep that finds the same needs no SQL. */
  readonly baseline?: { readonly digest: string; readonly keys: number };
  /** Set on a sweep by day: where the reconciliation stands once it is merged. */
  readonly pass?: Pass;
  /** Whether those days include the revision window. */
  readonly hasWindow?: boolean;
  /** Set where a person chose the days. */
  readonly chosenDays?: DaysOrder;
  readonly timeByStepMs: Partial<Record<StepName, number>>;
  slices: Slice[];
  /** Set where the read failed on an answer that may only have been the end of its list. */
  doubtfulEnd?: ListEnd;
  trials?: Trials;
  trialsHash?: string;
  hasManifest?: true;
  manifestHash?: string;
  /** Set while a long sweep waits, after a failure, for the next run to resume it. */
  suspension?: { readonly pages: number; readonly failures: number };
  objection?: {
    readonly reason: Objection;
    readonly snapshot: string | null;
    readonly ruleDoubt?: RuleDoubt;
  };
  /** How many of the missing keys an `archive` rule covers. They come last in their list. */
  coveredKeys?: number;
  /** Pairs of a missing key whose parent is covered, and a key that the read had under that parent. */
  siblings?: KeyList;
  /** The days on which the missing rows were made, where the entity has a creation time. */
  missingDays?: DayRange[];
  /** The partitions that hold the batch's keys. Undefined where the whole table is searched. */
  partitions?: number[];
  /** Set where they also hold every row that the read should have brought. */
  areExpectedLocated?: true;
  /** How many rows changed in each column while their stamp did not. */
  unstampedColumns?: Record<string, number>;
  /** Its deletes are over the cap, and pass only where a lookup confirms them. */
  restsOnLookup?: boolean;
  /** The columns that the merge must not blank, by their `source`. */
  held?: Record<string, LostColumn>;
  confirmation?: Confirmation;
  /** The staged files of confirmations that a later run made again. */
  forgottenFiles?: { readonly count: number; emptied: number };
  /** The engine's view of the batch once Confirm has added to it. */
  finalCensus?: BatchCounts;
  load?: Load;
  /** The append to the history, stored before it is sent, like the MERGE. */
  history?: { readonly statement?: Statement; isDone?: true; snapshotAfter?: string | null };
  audit?: { readonly rows: number; readonly files?: Hashes; readonly problem?: Problem };
}

export function hasMissingKeys(read: CountedRead): read is ReadWithMissingKeys {
  return read.missing !== undefined;
}

export function hasDeleted(read: WrittenRead): read is ReadThatDeleted {
  return !!read.confirmation?.tombstones;
}

export function sumOverSlices(read: OpenRead, measure: (slice: Slice) => number): number {
  return read.slices.reduce((sum, slice) => sum + measure(slice), 0);
}

export function pagedSlices(read: OpenRead): Slice[] {
  return read.slices.filter(({ cursor }) => !cursor.isCountOnly);
}

/** The distinct keys of what a read's pages listed, which is what the source's counts are of. */
export function countedKeysOf(read: OpenRead, census = read.census): number {
  if (!census) return read.baseline?.keys ?? 0;
  if (!listsParents(read)) return census.keys;
  return census.hints?.keys ?? sumOverSlices(read, ({ cursor }) => cursor.rows);
}

/** The days that a read by day asked for. */
export function daysOf(read: OpenRead): DayRange[] {
  return unionOf(pagedSlices(read).flatMap(({ selection }) => selection.created ?? []));
}

/** Undefined where the read brought no values. */
export function membersOf(read: OpenRead): Members | undefined {
  return joinMembers(read.slices.flatMap(({ tally }) => tally.members ?? []));
}

/** The newest stamp that the read met, in canonical text. */
export function reachedStampOf(read: OpenRead): string | undefined {
  return read.slices
    .flatMap(({ tally }) => tally.reachedStamp ?? [])
    .sort()
    .at(-1);
}

export function listedKeyRowsOf(read: OpenRead): number {
  return sumOverSlices(read, ({ tally }) => tally.hintRows);
}

export function stagedRowsOf(read: OpenRead): number {
  const fromPages = sumOverSlices(read, ({ tally }) => tally.stagedRows);
  return fromPages + (read.confirmation?.stagedRows ?? 0);
}

/** The earliest reading of the source's clock. */
export function sourceClockOf(read: OpenRead): Cursor['clock'] {
  const clocks = read.slices.flatMap(({ cursor }) => cursor.clock ?? []);
  return clocks.toSorted((a, b) => a.startMs - b.startMs)[0];
}

export type Described = Pick<OpenRead, 'kind' | 'settings' | 'schema' | 'company' | 'manner'>;

export function listsParents({ kind, schema }: Described): boolean {
  if (!schema.traits?.parent || kind === 'deleted') return false;
  return isSweptUnderParent(schema) || kind === 'incremental';
}
