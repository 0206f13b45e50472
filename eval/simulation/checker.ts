import { gunzipSync } from 'node:zlib';
import type { EntityOutcome } from '../../core/record/outcome.js';
import type { EntitySettings } from '../../core/settings/settings.js';
import { type Row, sqlNameOf } from '../plant/tables.js';
import { type CopiedRow, contrast, firstDifference, isSameRow, readCopy } from './copy.js';
import type { Database } from './database.js';
import { type DueReads, type OkRun, versionsAllowed } from './freshness.js';
import type { Run } from './homes.js';
import { Violation } from './scheduler.js';
import type { Truth } from './truth.js';
import type { World } from './world.js';

/** What follows from a seed's source and settings. */
export interface Rules {
  dueReads(run: OkRun, truth: Truth, key: string): DueReads;
  hasLookup(): boolean;
  readonly cap?: { readonly allowDeleteRows: number; readonly maxDeletePercent: number };
  /** Until a run says `ok`, a lost member may keep its values, and a new one may be in no view. */
  withoutChangedMembers(row: Row): Row;
}

/** One view, as last read. */
interface Copy {
  readonly truth: Truth;
  readonly view: string;
  /** Undefined until the view exists. */
  rows?: Map<string, CopiedRow>;
  /** By key, the oldest version of the source that the copy may still be showing. */
  readonly reached: Map<string, number>;
  readonly approved: Set<string>;
  readonly departures: string[];
  /** Every version that the view has shown, oldest first. */
  readonly shown: CopiedRow[];
  wholeSweepAtMs?: number;
}

const withOrigin = (copied?: CopiedRow) => copied && { ...copied.row, origin: copied.origin };

/** Judges the views against the truth, after every statement that writes and after every run. */
export class Checker {
  readonly views = new Set<string>();
  readonly #world: World;
  readonly #database: Database;
  readonly #rules: Rules;
  readonly #copies: readonly Copy[];
  readonly #startOfRunMs = new Map<string, number>();

  constructor(world: World, database: Database, rules: Rules) {
    this.#rules = rules;
    this.#world = world;
    this.#database = database;
    this.#copies = world.truths.map((truth) => ({
      truth,
      view: sqlNameOf(truth.table.name),
      reached: new Map(),
      approved: new Set(),
      departures: [],
      shown: [],
    }));
  }

  noteStart(runId: string): void {
    this.#startOfRunMs.set(runId, this.#world.nowMs);
  }

  noteApproval(entity: string, keys: readonly string[]): void {
    for (const key of keys) this.#copyOf(entity).approved.add(key);
  }

  rowsOf(truth: Truth): ReadonlyMap<string, CopiedRow> {
    return this.#copyOf(truth.table.name).rows ?? new Map();
  }

  /** The keys under which the copy and the source differ now. */
  wrongKeysOf(truth: Truth): string[] {
    const rows = this.rowsOf(truth);
    return truth.keys().filter((key) => !isSameRow(rows.get(key)?.row, truth.rowOf(key)));
  }

  /** Whether the source holds a version that polls can find, and that the copy has not reached. */
  awaitsPoll(truth: Truth, key: string): boolean {
    const reached = this.#copyOf(truth.table.name).reached.get(key) ?? 0;
    return (truth.versionsOf(key).at(-1)?.pollable ?? 0) > reached;
  }

  describe(truth: Truth, key: string): string {
    const shown = contrast(this.rowsOf(truth).get(key)?.row, truth.rowOf(key));
    return `for ${truth.table.name} ${key} ${shown}`;
  }

  /** Anything but a merge leaves the rows as they are. That includes the end of a rebuild. */
  async afterStatement(sql: string): Promise<void> {
    const created = /^CREATE OR REPLACE VIEW "\w+"\."(\w+)"/.exec(sql)?.[1];
    if (created) this.views.add(created);
    if (sql.startsWith('CREATE TABLE') || sql.includes('__history')) return;
    for (const copy of this.#copies.filter(({ view }) => sql.includes(`"${view}`))) {
      const before = copy.rows;
      await this.#look(copy);
      for (const key of before ? copy.truth.keys() : []) {
        const [then, now] = [before, copy.rows].map((rows) => this.#comparable(rows?.get(key)));
        if (JSON.stringify(then) === JSON.stringify(now)) continue;
        const shown = contrast(withOrigin(now), withOrigin(then));
        throw new Violation('rebuilds', `With no merge, for ${copy.view} ${key} ${shown}.`);
      }
    }
  }

  async afterMerge(sql: string, table: string): Promise<void> {
    if (table.endsWith('__history')) return;
    const copy = this.#copies.find(({ view }) => table.startsWith(`${view}__`)) as Copy;
    const before = [...(copy.rows?.keys() ?? [])];
    await this.#look(copy);
    this.#world.count('merges');
    const left = before.filter((key) => !copy.rows?.has(key));
    if (left.length === 0) return;
    this.#world.note('copy', `${left.join(', ')} left ${copy.view}`);
    this.#world.count('merges that delete');
    copy.departures.push(...left);
    this.#checkThatNoneWasLive(copy, left, sql);
    this.#checkTheCap(copy, left, before);
  }

  checkOk({ runId, action }: Run, { entity }: EntityOutcome): void {
    const copy = this.#copyOf(entity);
    const { truth, rows } = copy;
    const startMs = this.#startOfRunMs.get(runId) as number;
    copy.wholeSweepAtMs ??= Math.min(...this.#startOfRunMs.values());
    if (action === 'sweep') copy.wholeSweepAtMs = Math.max(copy.wholeSweepAtMs, startMs);
    const run = { startMs, wholeSweepAtMs: Math.min(copy.wholeSweepAtMs, startMs) };
    for (const key of truth.keys()) {
      const row = rows?.get(key)?.row;
      const allowed = versionsAllowed(truth, key, this.#rules.dueReads(run, truth, key));
      if (allowed.some((version) => isSameRow(version, row))) continue;
      const shown = contrast(row, allowed[0]);
      throw new Violation('ok', `${runId} is ok, but for ${entity} ${key} ${shown}.`);
    }
  }

  /** The history holds each version that the view has shown, and `_all` the last of each key. */
  async checkKept({ name, history, deletes }: EntitySettings): Promise<void> {
    const { truth, view, rows, shown } = this.#copyOf(name);
    const live = [...(rows?.values() ?? [])];
    const last = [...new Map(shown.map((copied) => [truth.keyOf(copied.row), copied])).values()];
    const expected = {
      ...(history && { history: shown, 'history WHERE _superseded_at IS NULL': live }),
      ...(deletes === 'mark' && { all: last, 'all WHERE is_active': live }),
    };
    for (const [rest, due] of Object.entries(expected)) {
      const found = await this.#read(truth, `${view}_${rest}`);
      const comparable = (all: CopiedRow[]) => all.flatMap((one) => this.#comparable(one) ?? []);
      const difference = firstDifference(comparable(found), comparable(due));
      if (difference) throw new Violation('history', `${view}_${rest} ${difference}.`);
    }
  }

  checkExact(): void {
    for (const { truth } of this.#copies) {
      const [key] = this.wrongKeysOf(truth);
      if (key)
        throw new Violation('exact', `All is calm and ok, but ${this.describe(truth, key)}.`);
    }
  }

  /** Each read is in the ledger once, and each row that left is in the audit once. */
  checkRecords(objects: ReadonlyMap<string, Uint8Array>): void {
    const under = (prefix: string) =>
      [...objects].filter(([key]) => key.startsWith(prefix)).map(([, bytes]) => Buffer.from(bytes));
    for (const { view, departures } of this.#copies) {
      const entries = under(`raw/${view}/ledger/`)
        .map((bytes) => JSON.parse(bytes.toString()))
        .map(({ kind, id }) => `${kind} ${id}`);
      const twice = entries.find((entry, index) => entries.indexOf(entry) < index);
      if (twice) throw new Violation('once', `The ledger of ${view} says "${twice}" twice.`);

      const hasFailed = under(`runs/${view}/`).some((bytes) => bytes.includes('audit-failed'));
      const audited = under(`audit/${view}/`)
        .flatMap((bytes) => gunzipSync(bytes).toString().trimEnd().split('\n'))
        .map((line) => JSON.parse(JSON.parse(line).key).join('|'));
      const [left, stored] = [departures, audited].map((keys) => keys.toSorted().join(', '));
      if (left !== stored && !hasFailed) {
        throw new Violation('audit', `[${left}] left ${view}, and its audit holds [${stored}].`);
      }
    }
  }

  #comparable(copied: CopiedRow | undefined): CopiedRow | undefined {
    return copied && { ...copied, row: this.#rules.withoutChangedMembers(copied.row) };
  }

  #copyOf(entity: string): Copy {
    return this.#copies.find(({ truth }) => truth.table.name === entity) as Copy;
  }

  #read({ table }: Truth, view: string): Promise<CopiedRow[]> {
    return readCopy(this.#database, table, view).catch((error) => {
      throw new Violation('readable', `${view} cannot be read: ${error.message}`);
    });
  }

  async #look(copy: Copy): Promise<void> {
    const { truth, view, reached } = copy;
    if (!this.views.has(view)) return;
    const listed = await this.#read(truth, view);
    const rows = new Map(listed.map((copied) => [truth.keyOf(copied.row), copied]));
    if (rows.size < listed.length) throw new Violation('once', `${view} holds a key twice.`);
    copy.shown.push(
      ...listed.filter(({ row, origin }) => copy.rows?.get(truth.keyOf(row))?.origin !== origin),
    );
    copy.rows = rows;
    for (const [key, { row }] of rows) {
      const cells = this.#rules.withoutChangedMembers(row);
      const index = truth
        .versionsOf(key)
        .findIndex((version, at) => at >= (reached.get(key) ?? 0) && isSameRow(cells, version.row));
      if (index < 0) {
        const cause = `${view} ${key} is no version that the source held, or is older than before`;
        throw new Violation('forward', `${cause}: ${contrast(row, truth.rowOf(key))}.`);
      }
      reached.set(key, index);
    }
  }

  /**
   * A row can return between the question and the commit, and no reader can prevent that. So a row
   * may leave only if it was gone at some moment since the run that wrote the statement began.
   */
  #checkThatNoneWasLive(copy: Copy, left: string[], sql: string): void {
    const { truth, view, reached } = copy;
    const runId = /"_run_id" = '([\w-]+)'/.exec(sql)?.[1] ?? '';
    const startMs = this.#startOfRunMs.get(runId) ?? this.#world.nowMs;
    const hasLookup = this.#rules.hasLookup() && truth.unansweredAtMs < startMs;
    for (const key of left) {
      // With no lookup the evidence is that of earlier sweeps, which may be from any earlier run.
      const versions = hasLookup
        ? truth.since(key, startMs)
        : truth.versionsOf(key).slice(reached.get(key));
      if (versions.some(({ row }) => !row)) continue;
      if (!hasLookup && this.#lookedGone(copy, key)) continue;
      throw new Violation('live', `${runId} deleted ${view} ${key}, which was live throughout.`);
    }
  }

  /** Where nothing can be asked, a withheld row may leave after two sweeps running, or an approval. */
  #lookedGone({ truth, approved }: Copy, key: string): boolean {
    const startsMs = [...this.#startOfRunMs.values()];
    const runs = truth
      .absencesOf(key)
      .map((atMs) => startsMs.findLastIndex((startMs) => startMs <= atMs));
    return new Set(runs).size >= (approved.has(key) ? 1 : 2);
  }

  #checkTheCap({ truth, view, approved }: Copy, left: string[], before: string[]): void {
    if (!this.#rules.cap) return;
    const { allowDeleteRows, maxDeletePercent } = this.#rules.cap;
    const company = truth.table.key[0] === 'Company' ? left[0]?.replace(/\|.*/, '|') : '';
    const liveRows = before.filter((key) => key.startsWith(company ?? '')).length;
    const rows = left.filter((key) => !approved.has(key)).length;
    if (rows <= allowDeleteRows || rows * 100 <= liveRows * maxDeletePercent) return;
    throw new Violation('cap', `${rows} of ${liveRows} rows left ${view} with no approval.`);
  }
}
