import { compareRows } from '../../plant/history.js';
import { keyOf, type Row, type Table } from '../../plant/tables.js';

/** From `atMs` on, the source holds `row` under this key, or nothing. */
export interface Version {
  readonly atMs: number;
  readonly row?: Row;
  /** The index of the newest version that polls cannot have missed while this one stands. */
  readonly pollable: number;
}

/** `seen` by any poll, `unseen` by some, or `unstamped`: as visible as the version before. */
export type Visibility = 'seen' | 'unseen' | 'unstamped';

/** What the name of an entity gains when the user changes it. */
export const RENAMED = 'Renamed';

const NEVER_THERE: Version = { atMs: -Infinity, pollable: 0 };

/** Every version of every row that one table of the source has held. */
export class Truth {
  readonly table: Table;
  readonly #versions = new Map<string, Version[]>();
  /** Each time that the source kept a row out of a listing in a way that no reader could tell. */
  readonly #withheldAtMs = new Map<string, number[]>();
  readonly #listedAtMs = new Map<string, number>();
  /** When every way to ask by key last gave no usable answer, without being down or lying. */
  unansweredAtMs = -Infinity;
  changedAtMs = -Infinity;
  /** When a row last came or went. */
  resizedAtMs = -Infinity;
  #live: Row[] | undefined;

  constructor(table: Table) {
    this.table = table;
  }

  isReadBy(entity: string): boolean {
    return entity.replace(RENAMED, '') === this.table.name;
  }

  keys(): string[] {
    return [...this.#versions.keys()];
  }

  /** Oldest first. The first says that the row did not exist yet. */
  versionsOf(key: string): readonly Version[] {
    return this.#versions.get(key) ?? [NEVER_THERE];
  }

  /** The index of the version that stood just before `atMs`. */
  indexAt(key: string, atMs: number): number {
    const index = this.versionsOf(key).findLastIndex((version) => version.atMs < atMs);
    return Math.max(0, index);
  }

  /** The versions that have stood at some moment from `fromMs` on. */
  since(key: string, fromMs: number): readonly Version[] {
    return this.versionsOf(key).slice(this.indexAt(key, fromMs));
  }

  rowOf(key: string): Row | undefined {
    return this.versionsOf(key).at(-1)?.row;
  }

  /** In key order. */
  live(): readonly Row[] {
    this.#live ??= this.keys()
      .map((key) => this.rowOf(key))
      .filter((row) => row !== undefined)
      .sort((a, b) => compareRows(this.table, this.table.key, a, b));
    return this.#live;
  }

  keyOf(row: Row): string {
    return keyOf(this.table, row);
  }

  withhold(keys: Iterable<string>, atMs: number): void {
    for (const key of keys) this.#withheldAtMs.set(key, [...this.#withholdingsOf(key), atMs]);
  }

  /** A sweep has been served these rows, so no earlier sweep's lack of them counts any more. */
  noteListed(keys: Iterable<string>, atMs: number): void {
    for (const key of keys) this.#listedAtMs.set(key, atMs);
  }

  /** The times at which the row was withheld, since a sweep last had it. */
  absencesOf(key: string): number[] {
    return this.#withholdingsOf(key).filter((atMs) => atMs >= (this.#listedAtMs.get(key) ?? 0));
  }

  #withholdingsOf(key: string): readonly number[] {
    return this.#withheldAtMs.get(key) ?? [];
  }

  wasWithheld(key: string, fromMs: number): boolean {
    return this.#withholdingsOf(key).some((atMs) => atMs >= fromMs);
  }

  commit(key: string, row: Row | undefined, visibility: Visibility, atMs: number): void {
    const versions = this.versionsOf(key);
    const last = versions.at(-1) ?? NEVER_THERE;
    const pollable = { seen: versions.length, unseen: 0, unstamped: last.pollable }[visibility];
    this.#versions.set(key, [...versions, { atMs, row, pollable }]);
    this.changedAtMs = atMs;
    if (!row || !last.row) this.resizedAtMs = atMs;
    this.#live = undefined;
  }
}
