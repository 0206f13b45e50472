import { timestampText } from '../base/clock.js';

/**
 * Stands for the hash of a row that is archived, in its line and in the tables. No values have it, so
 * a row that returns always differs. Nothing else changes such a row, so its `_loaded_at` says when it was archived.
 */
export const ARCHIVED_HASH = 'archived';

/** The members of a staged line, with their types. A test holds the writers and both engines to them. */
export const STAGED_COLUMNS = {
  /** The key. */
  k: 'string',
  /** The hash of the values. Empty where the line has no typed row. */
  h: 'string',
  /** The row's order in its read. */
  n: 'bigint',
  /** True where the row is deleted. */
  gone: 'boolean',
  /** The values, in canonical text. */
  v: 'array<string>',
  /** Only in a rebuild: the run, the time and the number of the commit that the line replays. */
  r: 'string',
  t: 'string',
  e: 'bigint',
} as const;

/** What a rebuild adds to each line, with a leading comma. */
export function originMembers(number: number, commit: { runId: string; atMs: number }): string {
  return `,"e":${number},"r":${JSON.stringify(commit.runId)},"t":"${timestampText(commit.atMs)}"`;
}
