import type { KeyParts, SourceRow } from '../../base/exchange.js';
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
