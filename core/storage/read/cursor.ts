import type { ChildPosition, KeyParts, Position } from '../../base/exchange.js';
import type { Paging } from '../../settings/settings.js';

/**
 * Where a slice's read stands. It moves only on responses, which raw keeps, so a resumed read
 * arrives at the same place by replaying them.
 */
export interface Cursor {
  /** A slice that is `cut` waits until its pieces are read, and then counts them with its own rows. */
  phase: 'count-before' | 'pages' | 'cut' | 'count-after' | 'done';
  /** Which of the collection's counters is in use. */
  counter: number;
  countBefore?: number;
  countAfter?: number;
  /** Why the last counter to be tried gave no count. */
  countFailure?: string;
  /** Set on a poll, whose counts are of every row and so say nothing of its own. */
  total?: { before?: number; after?: number };
  /** Those on which the source broke. */
  failedWays?: Way[];
  withoutNestedCounts?: true;
  /** The way of paging in use. A position may follow a link for a while all the same. */
  pagedBy: Paging;
  position: Position;
  pages: number;
  /** Rows since this way of paging began. */
  rows: number;
  largestPageRows: number;
  lastPageRows?: number;
  firstKey?: string;
  /** A hash of the first row without its key, unless another on its page has the same. */
  firstRow?: string;
  lastKey?: string;
  /** A page size that the source has shown: the largest page that another followed. */
  provenPageRows: number;
  emptyPages: number;
  tricklePages?: number;
  /** Hashes of what replies with rows have said around them. */
  usualRemarks?: string[];
  /** What the last page's flag said. */
  saysMore?: boolean;
  /** The request is for what follows the page that was flagged as the last. */
  isPastFlag?: true;
  /** How often rows did follow. */
  falseEnds?: number;
  /** The last page's sign of more, which the settings do not follow. */
  unfollowed?: string;
  /** Set where something else than an empty page ended the list. */
  end?: ListEnd;
  /** Brent's cycle detection: fingerprints of the first, the last and one earlier page. */
  trail: { first?: string; last?: string; anchor?: string; length: number; shifts?: number };
  /** The parents of the last page whose rows go on elsewhere. They are read before the next page. */
  relatives?: PendingChildren[];
  families?: ChildEvidence;
  /** The keys at which its rest was cut into further slices. Empty where that was tried in vain. */
  cuts?: readonly KeyParts[];
  /** The number of the slice that this one is a piece of. */
  cutFrom?: number;
  /** What that slice had counted. */
  countOfWhole?: number;
  /** Kept where the next sweep may be sliced by key. */
  landmarks?: KeySamples;
  /** The slice began again, because the source had forgotten its own link. */
  hasRestarted?: true;
  /** The slice asks for one count and no rows. */
  isCountOnly?: true;
  /** The source's clock when it answered first, and a moment surely before it began to. */
  clock?: { answeredMs: number; startMs: number };
  /** The same for the last two answers: when the earlier began, and when the later was given. */
  lately?: { fromMs: number; lastStartMs: number; answeredMs: number };
}

export function isFinished({ phase, relatives }: Cursor): boolean {
  return phase === 'done' && !relatives?.length;
}

/** As many as a count may move by while a list is read. */
export const SLACK_ROWS = 10;

/** Answers that may mean "past the end", and may mean that something broke. */
export type ListEnd = 'not-found' | 'refused' | 'no-list' | 'trouble' | 'repeat';

/** Sources that cap a count do so at a round number. */
export function mayBeCapped(count: number): boolean {
  return count > 0 && count % 1000 === 0;
}

/** The count from before the pages, unless it may be a limit. A larger count has shown that it is none. */
export function trueCountOf({ countBefore, countOfWhole = 0 }: Cursor): number | undefined {
  const isInDoubt =
    countBefore !== undefined && mayBeCapped(countBefore) && countBefore >= countOfWhole;
  return isInDoubt ? undefined : countBefore;
}

/** Whether the slice has a count, and has not reached it yet. */
export function isRestCounted({ rows, countBefore = 0 }: Cursor): boolean {
  return rows < countBefore;
}

/** A parent of the last page whose rows are still to be read. */
export interface PendingChildren extends ChildPosition {
  /** Set while asking whether anything follows the rows that came with the parent. */
  readonly isProbe?: true;
  /** The probe can be spared if enough before it find nothing. */
  readonly isOptional?: true;
  /** Set while it is read from its start. */
  readonly whole?: {
    readonly atLeastRows: number;
    readonly rows: number;
    readonly firstKey?: string;
  };
}

export interface ChildEvidence {
  longest: number;
  /** How many of that length have been asked for. */
  probesOfLongest: number;
  /** A list of that length has been found to go on. */
  isLongestCut?: true;
  /** Some parent's rows came with no count. */
  isUncounted?: true;
  /** Families of which no way gave as many rows as the source counts. */
  shortFamilies: number;
}

/** Keys that a read passed, about evenly spaced, in the source's order. */
export interface KeySamples {
  keys: KeyParts[];
  pagesApart: number;
}

/** A way to page or to count, the count of the rows under each parent, or cutting a sweep by key. */
export type Way = `paging ${string}` | `count ${number}` | 'nested counts' | 'cuts';
