import type { Statement } from '../base/ports.js';

/** The checkpoint of a table that no reader sees yet, and that is filled a part of the keys at a time. */
export interface Parts {
  readonly count: number;
  done: number;
  /** As those parts left the table. */
  snapshot: string | null;
  /** The next part's statement, from when it may have been sent. */
  pending?: Statement;
}
