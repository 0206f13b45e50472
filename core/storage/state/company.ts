import type { DayRange, KeyParts, Manner } from '../../base/exchange.js';
import type { Problem, Proof } from '../../base/outcome.js';
import type { Paging } from '../../settings/settings.js';
import type { KeyList } from '../key-list.js';
import type { ListEnd, Way } from '../read/cursor.js';
import type { DeadLetters } from '../read/dead-letters.js';
import type { LostColumn, Pass, RuleDoubt } from '../read/evidence.js';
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
  /** Sweeps in a row that were cut into slices, and had to be read again. */
  readonly faultyCuts?: number;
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

/** Changed only by ./company-transitions.ts. */
export interface CompanyState extends CompanyFacts {
  /** The last fully applied read of each kind, for as long as the same again would change nothing. */
  readonly applied: Readonly<Partial<Record<'sweep' | 'keys' | 'deleted', Applied>>>;
  readonly sweepOwed?: { readonly failures: number; readonly retryAtMs: number };
  /** Deletes over the cap, waiting for approval or for a good sweep. */
  readonly refusal?: { readonly readId: string; readonly list: KeyList };
  readonly approved?: readonly KeyList[];
  /** What the last counted sweep lacked, for the keys that no lookup can answer for. */
  readonly suspects?: KeyList;
  /** Degrades every run until a sweep settles it. */
  readonly open: readonly Problem[];
}

/** What reads have shown of a company's rows, and when. None of it is a debt or an alarm. */
export interface CompanyFacts {
  /** The source's clock at the start of the last merged read. */
  readonly watermarkMs?: number;
  /** The source's clock at its first answer to that read. */
  readonly answeredMs?: number;
  /** The newest stamp that the reads up to the watermark met. */
  readonly reachedStamp?: string;
  /** How far the stamps have run behind. It counts for as long as `overlap` stays as it was. */
  readonly lag?: { readonly ms: number; readonly overlapMs: number };
  /** By how much the source moves the time in a filter, as the last trial showed. */
  readonly filterShiftMs?: number;
  /** The source's last count of every row. */
  readonly countedRows?: number;
  /** The last sweep met rows with no stamp. */
  readonly hasUnstampedRows?: boolean;
  /** After a poll under a filter: how many rows the count gained beyond those that the poll brought. */
  readonly unexplainedRows?: number;
  /** New rows may have no stamp, and nothing else would tell a poll of them. */
  readonly hidesInserts?: boolean;
  /** The last sweep's trial of the stamp filter brought nothing. */
  readonly hasFilterFailed?: boolean;
  /** How far the reads outside the filter have come, and what they last found there. */
  readonly outside?: {
    readonly watermarkMs?: number;
    readonly reachedStamp?: string;
    readonly keys?: readonly string[];
    /** The source turns down a request without the filter. */
    readonly isRefused?: true;
  };
  /** Why the cap counts the rows that an `archive` rule covers, until a sweep settles its deletes. */
  readonly doubtsRule?: RuleDoubt;
  readonly habits?: Habits;
  /** What the rows of the last sweep held. */
  readonly members?: Members;
  /** The columns whose values the source has stopped sending, by their `source`. */
  readonly lost?: Record<string, LostColumn>;
  /** The members in which the source has sent only the first part of a list. */
  readonly cutLists?: readonly string[];
  /** The first keys that the last sweep lacked, and that the source still had. */
  readonly nearMisses?: readonly string[];
  /** The last merged hash of the rows inside the overlap. */
  readonly recent: Record<string, string>;
  /** Of the last merged sweep. */
  readonly definition?: string;
  /** Of the last sweep whose deletes were all settled. */
  readonly scope?: string;
  readonly paging?: Paging;
  /** Of the sweeps that its rows rest on. */
  readonly completeness?: Proof;
  /** When the last sweep that left nothing open began, by our clock. */
  readonly lastSweepAtMs?: number;
  /** When the last merged read began, by our clock. */
  readonly lastReadAtMs?: number;
  /** When every key was last compared with the source, by our clock. */
  readonly keysSeenAtMs?: number;
  /** Every row has been compared with the source since this time, by our clock. */
  readonly reconciledAtMs?: number;
  /** The highest stamp read so far, in canonical text. */
  readonly newestStamp?: string;
  /** As `watermarkMs`, for the source's list of deleted rows. */
  readonly deletedWatermarkMs?: number;
  readonly reconciliation?: Reconciliation;
  /** Where to slice the next sweep by key. */
  readonly splits?: KeyParts[];
  readonly deadLetters: DeadLetters;
}
