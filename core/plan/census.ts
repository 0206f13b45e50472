import type { Context } from '../flow/context.js';
import { layout } from '../layout.js';
import { hasHints } from '../read/kinds.js';
import type { OpenRead } from '../read/open-read.js';
import { rowsOf, statement } from '../sql/render.js';
import { absenceValues, batchValues } from './batch.js';
import { groupOfKey } from './groups.js';
import type { DeleteCount } from './recent-deletes.js';
import { stampValues } from './unstamped.js';

const COUNTS = {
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
  /** The rows that the read was about. One by day leaves out those of other days. */
  readonly liveRows: number;
  readonly storedRows: number;
  readonly missingRows: number;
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
export type Census = Counts & {
  readonly groups: readonly Group[];
  /** The newest stamp among the rows that the polls missed. */
  readonly newestMissed?: string;
  /** Undefined where the read has no hints, or neither the batch nor the table has a row. */
  readonly hints?: { readonly rows: number; readonly keys: number };
};

export const EMPTY_CENSUS = {
  ...(Object.fromEntries(Object.keys(COUNTS).map((name) => [name, 0])) as Counts),
  groups: [],
} satisfies Census;

export async function takeCensus(
  context: Context,
  read: OpenRead,
  occasion: string,
): Promise<Census> {
  const engine = context.engine();
  const countsHints = !read.census && hasHints(read);
  const values = {
    // What is missing was settled by the first census.
    ...(read.census ? batchValues(context, read) : absenceValues(context, read)),
    countedHints: countsHints && { batch: layout.hintsOf(read.readId) },
    stamp: stampValues(context, read),
  };
  const rows = await rowsOf(engine, statement(engine, 'census', values, occasion));
  const totals = Object.entries(COUNTS).map(([name, column]) => [
    name,
    rows.reduce((sum, row) => sum + Number(row[column]), 0),
  ]);
  const groupOf = groupOfKey(read);
  const groups = rows.map((row) => ({
    company: groupOf(row.any_key as string),
    liveRows: Number(row.live_rows),
    storedRows: Number(row.stored_rows),
    missingRows: Number(row.missing_rows),
    deletedRows: Number(row.deleted),
    controls: [...new Set([row.lowest_key, row.highest_key])].filter(
      (key) => typeof key === 'string',
    ),
    controlHashes: [row.lowest_hash, row.highest_hash].filter((hash): hash is string => !!hash),
  }));
  const [first] = countsHints ? rows : [];
  const hints = first && { rows: Number(first.hint_rows), keys: Number(first.hint_keys) };
  const newestMissed = rows
    .flatMap((row) => row.newest_missed ?? [])
    .sort()
    .at(-1);
  return { ...Object.fromEntries(totals), groups, hints, newestMissed };
}
