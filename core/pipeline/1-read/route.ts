import type { KeyParts, Page, SourceRow } from '../../base/exchange.js';
import type { Collection } from '../../source/source.js';
import type { Cursor, ListEnd } from '../../storage/read/cursor.js';
import type { Habits } from '../../storage/state/company.js';

export interface Route {
  readonly collection: Collection;
  readonly readKey: (row: SourceRow) => KeyParts;
  readonly pageSize: number;
  /** Whether the row was stamped while this cursor was reading its last two pages. */
  readonly isStampedLately?: (row: SourceRow, cursor: Cursor) => boolean;
  /** Set where a later poll may need to recognise the list's first row under another key. */
  readonly hashWithoutKey?: (row: SourceRow) => string | undefined;
  readonly habits?: Habits;
  readonly isPoll?: boolean;
  /** Ends that a counted sweep has vouched for, where this read has no count of its own. */
  readonly knownEnds?: readonly ListEnd[];
  /** The last key of a slice by key. */
  readonly upTo?: KeyParts;
}

/** What a page lists, and so what is counted and paged by: its rows, or their parents. */
export function listedIn({ rows, families }: Page, { readKey }: Route) {
  const keyAt = (index: number) => families?.[index]?.parent ?? readKey(rows[index] as SourceRow);
  return { length: (families ?? rows).length, keyAt };
}

/** The keys of what a page lists, or of its last few. */
export function keysListedIn(page: Page, route: Route, lastRows = Infinity): KeyParts[] {
  const { length, keyAt } = listedIn(page, route);
  const from = Math.max(0, length - lastRows);
  return Array.from({ length: length - from }, (_, index) => keyAt(from + index));
}
