import type { DayRange, KeyParts, Manner } from '../../base/exchange.js';
import type { Problem, Proof } from '../../base/outcome.js';
import type { Paging } from '../../settings/settings.js';
import type { KeyList } from '../key-list.js';
import type { ListEnd, Way } from '../read/cursor.js';
import type { DeadLetters } from '../read/dead-letters.js';
import type { LostColumn, Pass } from '../read/evidence.js';
import type { Members } from '../read/members.js';

/** What reads have shown of how a source behaves, so that no setting need say it. */
export interface Habits {
  /** How the lists of the last sweep ended, where its count showed that they had. */
  readonly ends?: readonly ListEnd[];
  /** Hashes of what its replies with rows say around them. */
  readonly usualRemarks?: readonly string[];
  /** Ways on which the source broke, each with when to try it again. */
  readonly avoided?: Partial<Record<Way, number>>;
  /** The counter that answered in the last sweep. */
  readonly counter?: number;
  /** The key that the list begins with. */
  readonly firstKey?: string;
  readonly firstRow?: string;
  readonly largestPageRows?: number;
  /** The most rows that have come under one parent. */
  readonly longestFamily?: number;
  readonly manner?: Manner;
}

/** Where an entity with a creation time stands. */
export interface Reconciliation {
  /** About when the first rows were made. Older ones all fall in the first slice. */
  firstDay: number;
  rowsPerDay: number;
  pass: Pass;
  /** When the pass really began. */
  passFromMs?: number;
  /** Those found since the pass began, which replace the older ones when it ends. */
  deadLetters?: DeadLetters;
  /** Read, but not proven or not applied. Every sweep reads them again. */
  unsettled: DayRange[];
}

export interface Applied {
  readonly digest: string;
  readonly keys: number;
  readonly checkedAtMs: number;
}

export interface CompanyState {
  /** The source's clock at the start of the last merged read. */
  watermarkMs?: number;
  /** The source's clock at its first answer to that read. */
  answeredMs?: number;
  /** The newest stamp that the reads up to the watermark met. */
  reachedStamp?: string;
  /** How far the stamps have run behind. It counts for as long as `overlap` stays as it was. */
  lag?: { readonly ms: number; readonly overlapMs: number };
  /** By how much the source moves the time in a filter, as the last trial showed. */
  filterShiftMs?: number;
  /** The source's last count of every row. */
  countedRows?: number;
  /** The last sweep met rows with no stamp. */
  hasUnstampedRows?: boolean;
  /** After a poll under a filter: how many rows the count gained beyond those that the poll brought. */
  unexplainedRows?: number;
  /** New rows may have no stamp, and nothing else would tell a poll of them. */
  hidesInserts?: boolean;
  /** The last sweep's trial of the stamp filter brought nothing. */
  hasFilterFailed?: boolean;
  /** How far the reads outside the filter have come, and what they last found there. */
  outside?: {
    readonly watermarkMs?: number;
    readonly reachedStamp?: string;
    readonly keys?: readonly string[];
    /** The source turns down a request without the filter. */
    readonly isRefused?: true;
  };
  habits?: Habits;
  /** What the rows of the last sweep held. */
  members?: Members;
  /** The columns whose values the source has stopped sending, by their `source`. */
  lost?: Record<string, LostColumn>;
  /** The members in which the source has sent only the first part of a list. */
  cutLists?: readonly string[];
  /** The first keys that the last sweep lacked, and that the source still had. */
  nearMisses?: readonly string[];
  /** The last merged hash of the rows inside the overlap. */
  recent: Record<string, string>;
  /** Of the last merged sweep. */
  definition?: string;
  /** Of the last sweep whose deletes were all settled. */
  scope?: string;
  paging?: Paging;
  /** Of the sweeps that its rows rest on. */
  completeness?: Proof;
  /** When the last sweep that left nothing open began, by our clock. */
  lastSweepAtMs?: number;
  /** When the last merged read began, by our clock. */
  lastReadAtMs?: number;
  /** When every key was last compared with the source, by our clock. */
  keysSeenAtMs?: number;
  /** Every row has been compared with the source since this time, by our clock. */
  reconciledAtMs?: number;
  /** The highest stamp read so far, in canonical text. */
  newestStamp?: string;
  /** As `watermarkMs`, for the source's list of deleted rows. */
  deletedWatermarkMs?: number;
  reconciliation?: Reconciliation;
  /** Where to slice the next sweep by key. */
  splits?: KeyParts[];
  /** The last fully applied read of each kind, for as long as the same again would change nothing. */
  applied: Partial<Record<'sweep' | 'keys' | 'deleted', Applied>>;
  sweepOwed?: { readonly failures: number; readonly retryAtMs: number };
  /** Deletes over the cap, waiting for approval or for a good sweep. */
  refusal?: { readonly readId: string; readonly list: KeyList };
  approved?: KeyList[];
  /** What the last counted sweep lacked, for the keys that no lookup can answer for. */
  suspects?: KeyList;
  deadLetters: DeadLetters;
  /** Degrades every run until a sweep settles it. */
  open: Problem[];
}
