import { type Digest, emptyDigest } from '../../base/digest.js';
import { type DeadLetters, noDeadLetters } from './dead-letters.js';
import type { Members } from './members.js';

/** Keeps the state small. A row past it is staged again by the next poll, which costs a query. */
export const MAX_RECENT_ROWS = 5000;

/** What staging has seen of one slice so far. */
export interface Tally {
  rowsRead: number;
  stagedRows: number;
  hintRows: number;
  /** Rows left out because the table already holds them. */
  droppedRows: number;
  digest: Digest;
  deadLetters: DeadLetters;
  /** Keys of earlier dead letters that now type. */
  mended: string[];
  /** Hash by key, of the rows or parents that the next poll will be served again. */
  recent: Record<string, string>;
  recentRows: number;
  /** Keys staged with a new hash, for which the last merged hash no longer says anything. */
  superseded: Record<string, true>;
  newestStamp?: string;
  /** As `newestStamp`, of the rows or their parents, without those that no clock can have given. */
  reachedStamp?: string;
  /** Some row was stamped after the read began. */
  sawWrites?: true;
  /** Some row has no stamp, or a blank one. */
  sawUnstamped?: true;
  members?: Members;
  /** Of a read outside the filter: the keys that the next such read need not tell of again. */
  outside?: string[];
}

export function emptyTally(): Tally {
  return {
    rowsRead: 0,
    stagedRows: 0,
    hintRows: 0,
    droppedRows: 0,
    digest: emptyDigest(),
    deadLetters: noDeadLetters(),
    mended: [],
    recent: {},
    recentRows: 0,
    superseded: {},
  };
}

export function remember(tally: Tally, key: string, hash: string): void {
  if (!(key in tally.recent)) {
    if (tally.recentRows >= MAX_RECENT_ROWS) return;
    tally.recentRows++;
  }
  tally.recent[key] = hash;
}
