import type { Close } from '../finance/closes.js';
import { layout } from '../layout.js';
import type { KeyList } from '../plan/key-list.js';
import type { Deletes } from '../plan/recent-deletes.js';
import type { ObjectStore } from '../ports.js';
import type { EntitySchema } from '../schema/types.js';
import { addDocument, getDocument } from '../stored.js';

export interface MergedEntry {
  readonly kind: 'merged';
  /** The read's id. Its manifest holds the scope and the settings. */
  readonly id: string;
  readonly atMs: number;
  readonly runId: string;
  readonly schema: EntitySchema;
  /** Checksums of the segments that hold the lookups, with the tombstones and near misses found. */
  readonly confirmations: readonly string[];
  /** The columns that kept their values where the read had none, by their `source`. */
  readonly held?: readonly string[];
  readonly deletes?: Deletes;
}

export type LedgerEntry =
  | MergedEntry
  | { readonly kind: 'closed'; readonly id: string; readonly atMs: number; readonly close: Close }
  | {
      readonly kind: 'retyped';
      readonly id: string;
      readonly atMs: number;
      readonly schema: EntitySchema;
    }
  | {
      readonly kind: 'accepted';
      readonly id: string;
      readonly atMs: number;
      readonly company?: string;
      /** Those whose loss a person has approved, by their `source`. */
      readonly columns: readonly string[];
    }
  | {
      readonly kind: 'refused' | 'approved';
      readonly id: string;
      readonly atMs: number;
      readonly list: KeyList;
    };

export function getLedgerEntry(
  objects: ObjectStore,
  view: string,
  number: number,
): Promise<LedgerEntry | undefined> {
  return getDocument<LedgerEntry>(objects, layout.ledgerEntry(view, number));
}

/**
 * Appends once however often it is called, and resolves to the entry's number. `knownLength` may
 * lag, when a run died between appending and saving its state.
 */
export async function appendToLedger(
  objects: ObjectStore,
  view: string,
  knownLength: number,
  entry: LedgerEntry,
): Promise<number> {
  for (let number = knownLength + 1; ; number++) {
    if (await addDocument(objects, layout.ledgerEntry(view, number), entry)) return number;
    const stored = await getLedgerEntry(objects, view, number);
    if (stored?.kind === entry.kind && stored.id === entry.id) return number;
  }
}
