import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../core/clock.js';
import type { EntityOutcome } from '../../core/record/outcome.js';
import type { EntitySettings } from '../../core/settings/settings.js';
import { type Row, sqlNameOf } from '../plant/tables.js';
import { Catalog, type Image } from './catalog.js';
import { type CopiedRow, contrast, firstDifference, isSameRow, readCopy } from './copy.js';
import type { Database } from './database.js';
import { type DueReads, type OkRun, versionsAllowed } from './freshness.js';
import type { Run } from './homes.js';
import { auditLines, checkAudit, checkChain, type Files, isRecorded, ledgerOf } from './records.js';
import { Violation } from './scheduler.js';
import { type Step, Timeline } from './timeline.js';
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
  /** Undefined while there is no table. */
  rows?: Map<string, CopiedRow>;
  /** By key, the oldest version of the source that the copy may still be showing. */
  reached: Map<string, number>;
  readonly approved: Set<string>;
  readonly timeline: Timeline;
  wholeSweepAtMs?: number;
  /** On AWS: when an accident left what only the function with the engine can see. */
  unseenSinceMs?: number;
}

/** Where each view stood at some moment. */
export type Memory = ReadonlyMap<
  Copy,
  { readonly last?: Step; readonly rows: Copy['rows']; readonly wholeSweepAtMs?: number }
>;

/** Only the member that is left out has these. */
const EXCLUDED_VALUES = /\brush\b|O'Neil|Größe/;
/** A sweep calls on the engine at least each night. */
const UNSEEN_FOR_AT_MOST_MS = DAY_MS + 20 * HOUR_MS;

function newCopy(truth: Truth, view: string): Copy {
  return { truth, view, reached: new Map(), approved: new Set(), timeline: new Timeline() };
}

function without(row: Row, members: readonly string[]): Row {
  return Object.fromEntries(Object.entries(row).filter(([name]) => !members.includes(name)));
}

const withOrigin = (copied?: CopiedRow) => copied && { ...copied.row, origin: copied.origin };

/** Judges the views against the truth, after every statement that writes and after every run. */
export class Checker {
  readonly catalog: Catalog;
  readonly #files: Files;
  /** The runs whose merges a wrong clock dated, so that a rebuild may date them again. */
  readonly #misdatedRuns = new Set<string>();
  readonly #world: World;
  readonly #database: Database;
  readonly #rules: Rules;
  readonly #copies: Copy[];
  /** The members that have been left out, and whether they are now. */
  readonly #excluded = new Map<string, boolean>();
  readonly #startOfRunMs = new Map<string, number>();

  constructor(world: World, database: Database, rules: Rules, files: Files) {
    this.catalog = new Catalog(database);
    this.#files = files;
    this.#rules = rules;
    this.#world = world;
    this.#database = database;
    this.#copies = world.truths.map((truth) => newCopy(truth, sqlNameOf(truth.table.name)));
  }

  /** A new name starts a new copy. */
  noteNewView(truth: Truth, view: string): void {
    const copy = this.#copyOf(truth.table.name);
    this.#copies[this.#copies.indexOf(copy)] = newCopy(truth, view);
  }

  noteExcluded(member: string, isExcluded: boolean): void {
    this.#excluded.set(member, isExcluded);
  }

  viewOf(truth: Truth): string {
    return this.#copyOf(truth.table.name).view;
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
    return truth
      .keys()
      .filter((key) => !isSameRow(this.#asked(truth.rowOf(key)), rows.get(key)?.row));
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
    const created = this.catalog.follow(sql);
    const firstLoadOf = /^CREATE TABLE .*"(\w+)__1"/.exec(sql)?.[1];
    for (const copy of this.#copies.filter(({ view }) => view === firstLoadOf)) {
      copy.timeline.position = 0;
      Object.assign(copy, { rows: undefined, reached: new Map() });
    }
    if (sql.startsWith('CREATE TABLE') || sql.includes('__history')) return;
    for (const copy of this.#copies.filter(({ view }) => sql.includes(`"${view}`))) {
      await (created === copy.view ? this.#followSwap(copy) : this.#checkUntouched(copy));
    }
  }

  async afterMerge(sql: string, table: string): Promise<void> {
    if (table.endsWith('__history')) return;
    const copy = this.#copies.find(({ view }) => table.startsWith(`${view}__`));
    this.#world.count('merges');
    if (!copy) return;
    const [, loadedAt, runId] =
      /"_loaded_at" = TIMESTAMP '(.*?)', "_run_id" = '(.*?)'/.exec(sql) ?? [];
    // A rebuild's own table is in no view yet.
    if (!runId) return this.#checkUntouched(copy);
    const before = [...(copy.timeline.current?.rows?.keys() ?? [])];
    const step = copy.timeline.add(this.#stepOf(runId, Date.parse(`${loadedAt}Z`)), copy.view);
    const isServed = this.catalog.views.get(copy.view)?.includes(`"${table}"`);
    const behind = `${this.#database.engine.tablesDatabase}."${table}"`;
    const rows = await this.#rowsNow(copy, isServed ? copy.view : behind);
    const isRepeat = step.rows !== undefined;
    if (isRepeat) this.#requireSame(copy, rows, step.rows);
    this.#show(copy, rows);
    const { left } = step;
    if (left.length === 0 || isRepeat) return;
    this.#world.note('copy', `${left.join(', ')} left ${copy.view}`);
    this.#world.count('merges that delete');
    this.#checkThatNoneWasLive(copy, left, sql);
    this.#checkTheCap(copy, left, before);
  }

  checkOk({ runId, action }: Run, { entity }: EntityOutcome): void {
    const copy = this.#copyOf(entity);
    const { truth, rows } = copy;
    const startMs = this.#startOfRunMs.get(runId) as number;
    if (startMs - (copy.unseenSinceMs ?? -Infinity) < UNSEEN_FOR_AT_MOST_MS)
      return this.#world.count('excused: tables unseen on AWS');
    copy.unseenSinceMs = undefined;
    copy.timeline.requireCurrent(`${runId} is ok for ${copy.view}`);
    copy.wholeSweepAtMs ??= Math.min(...this.#startOfRunMs.values());
    if (action === 'sweep') copy.wholeSweepAtMs = Math.max(copy.wholeSweepAtMs, startMs);
    const run = { startMs, wholeSweepAtMs: Math.min(copy.wholeSweepAtMs, startMs) };
    for (const key of truth.keys()) {
      const row = rows?.get(key)?.row;
      const allowed = versionsAllowed(truth, key, this.#rules.dueReads(run, truth, key));
      if (allowed.some((version) => isSameRow(this.#asked(version), row))) continue;
      const shown = contrast(row, allowed[0]);
      throw new Violation('ok', `${runId} is ok, but for ${entity} ${key} ${shown}.`);
    }
  }

  /** The history holds each version that the view has shown, and `_all` the last of each key. */
  async checkKept({ name, history, deletes }: EntitySettings): Promise<void> {
    const { truth, view, rows, timeline } = this.#copyOf(name);
    const shown = timeline.versions;
    const live = [...(rows?.values() ?? [])];
    const last = [...new Map(shown.map((copied) => [truth.keyOf(copied.row), copied])).values()];
    const expected = {
      ...(history && { history: shown, 'history WHERE _superseded_at IS NULL': live }),
      ...(deletes === 'mark' && { all: last, 'all WHERE is_active': live }),
    };
    for (const [rest, due] of Object.entries(expected)) {
      const found = await this.#read(truth, `${view}_${rest}`);
      const difference = firstDifference(this.#allComparable(found), this.#allComparable(due));
      if (difference) throw new Violation('history', `${view}_${rest} ${difference}.`);
    }
  }

  checkExact(entities: readonly EntitySettings[]): void {
    for (const { truth } of this.#copiesOf(entities)) {
      const [key] = this.wrongKeysOf(truth);
      if (key)
        throw new Violation('exact', `All is calm and ok, but ${this.describe(truth, key)}.`);
    }
  }

  /** `written` is what the product wrote, whatever befell it since. */
  checkRecords(entities: readonly EntitySettings[], written: Files): void {
    for (const { view, timeline } of this.#copiesOf(entities)) {
      checkChain(written, view, timeline);
      checkAudit(this.#files, view, timeline);
    }
  }

  /** Every view of the entity holds what its merges left, and it has no others. */
  async checkViews(entity: EntitySettings, claim: string): Promise<void> {
    const copy = this.#copyOf(entity.name);
    const { view, timeline } = copy;
    timeline.requireCurrent(`${claim} for ${view}`);
    this.#requireSame(copy, await this.#rowsNow(copy), timeline.current?.rows);
    await this.checkKept(entity);
    checkAudit(this.#files, view, timeline);
  }

  /** No view, company or value is served that the settings do not ask for. */
  async checkServed(entities: readonly EntitySettings[], claim: string): Promise<void> {
    const due = entities.flatMap(({ view, history, deletes, periods }) =>
      [
        '',
        ...(history ? ['_history'] : []),
        ...(deletes === 'mark' ? ['_all'] : []),
        ...(periods ? ['_reported', '_adjustments', '_current', '_periods'] : []),
      ].map((suffix) => `${view}${suffix}`),
    );
    const served = (what: string) => new Violation('served', `${claim}, but ${what}.`);
    const [found, wanted] = [this.catalog.views.keys(), due].map((all) => [...all].sort().join());
    if (found !== wanted) throw served(`the views are ${found}, where ${wanted} are due`);
    const tables = await this.catalog.tables();
    for (const { name, companies } of entities) {
      const { view, rows } = this.#copyOf(name);
      const listed = Array.isArray(companies) ? companies : undefined;
      const stray = [...(rows?.values() ?? [])].find(
        ({ row }) => listed?.includes(row.Company ?? '') === false,
      );
      if (stray) throw served(`${view} has rows of ${stray.row.Company}`);
      if (![...this.#excluded.values()].includes(true)) continue;
      const schema = this.#database.engine.tablesDatabase;
      const places = [
        ...tables.filter((one) => one.startsWith(`${view}__`)).map((one) => `${schema}."${one}"`),
        ...due.filter((one) => one.startsWith(view)),
      ];
      for (const place of places) {
        const text = JSON.stringify(await this.#database.view(`FROM ${place}`));
        if (EXCLUDED_VALUES.test(text)) throw served(`${place} holds an excluded value`);
      }
      if (EXCLUDED_VALUES.test(auditLines(this.#files, view).join()))
        throw served(`the audit of ${view} holds an excluded value`);
    }
  }

  /** Between any two merges, `--as-of` shows what the first left. */
  async checkPast(entity: EntitySettings, asOf: (atMs: number) => Promise<string | Error>) {
    if (!entity.history) return;
    const { truth, view, timeline } = this.#copyOf(entity.name);
    const { steps } = timeline;
    const moments = steps.flatMap((step, index) => {
      const untilMs = steps[index + 1]?.fromMs ?? this.#world.nowMs;
      // A clock that was behind from the first load on contradicts nothing.
      const isUntold =
        steps[index + 1] && steps.slice(0, index + 2).every((one) => one.isClockBehind);
      const isClear = untilMs - step.untilMs > MINUTE_MS && step.rows && !isUntold;
      return isClear ? [{ step, atMs: Math.round((step.untilMs + untilMs) / 2) }] : [];
    });
    for (const { step, atMs } of moments) {
      const select = await asOf(atMs);
      const wrong = (how: string) =>
        new Violation('past', `${view} as of ${new Date(atMs).toISOString()} ${how}.`);
      if (select instanceof Error) throw wrong(`is refused: ${select.message}`);
      const found = this.#allComparable(await this.#read(truth, select));
      const difference = firstDifference(found, this.#allComparable(step.rows?.values() ?? []));
      if (difference) throw wrong(difference);
    }
  }

  /** After a rebuild that met damage. */
  checkUnchanged({ entity }: EntityOutcome, before: Memory): void {
    const copy = this.#copyOf(entity);
    this.#requireSame(copy, copy.rows, before.get(copy)?.rows);
  }

  memory(): Memory {
    return new Map(
      this.#copies.map((copy) => {
        const { timeline, rows, wholeSweepAtMs } = copy;
        return [copy, { last: timeline.current, rows, wholeSweepAtMs }];
      }),
    );
  }

  /** Whether every view has come straight on from there. */
  remembers(memory: Memory): boolean {
    return this.#copies.every((copy) => {
      const last = memory.get(copy)?.last;
      return !last || copy.timeline.steps.includes(last);
    });
  }

  hasUnseenTables(entities: readonly EntitySettings[]): boolean {
    return this.#copiesOf(entities).some(({ unseenSinceMs }) => unseenSinceMs !== undefined);
  }

  /** A run's function with the engine has had its turn. */
  noteVisit(entity: string): void {
    this.#copyOf(entity).unseenSinceMs = undefined;
  }

  async restoreTables(image: Image, memory: Memory): Promise<void> {
    const isFile = this.#world.swarm.home === 'laptop';
    const tables = isFile
      ? void (await this.catalog.replace(image))
      : await this.catalog.rollBack(image);
    for (const copy of this.#copies) {
      const sql = this.catalog.views.get(copy.view);
      if (!isFile && !tables?.some((table) => sql?.includes(`"${table}"`))) continue;
      const { timeline } = copy;
      timeline.position = timeline.steps.indexOf(memory.get(copy)?.last as Step) + 1;
      copy.reached = new Map(timeline.current?.reached);
      copy.rows = sql ? await this.#rowsNow(copy).catch(() => undefined) : timeline.current?.rows;
      this.#hideFromPolls(copy);
    }
  }

  async loseTable(table: string): Promise<void> {
    const isFile = this.#world.swarm.home === 'laptop';
    await (isFile ? this.catalog.replace() : this.catalog.drop(table));
    for (const copy of this.#copies.filter(({ view }) => isFile || table.startsWith(`${view}__`))) {
      if (isFile || this.catalog.views.get(copy.view)?.includes(`"${table}"`))
        copy.rows = undefined;
      this.#hideFromPolls(copy);
    }
  }

  /** Raw and state have gone back together, so a merge that no table has either is in nothing. */
  forgetRecords(memory: Memory): void {
    for (const copy of this.#copies) {
      const { steps, position } = copy.timeline;
      const ledger = ledgerOf(this.#files, copy.view);
      copy.timeline.forgive((step) => steps.indexOf(step) >= position && !isRecorded(ledger, step));
      if (copy.timeline.current !== memory.get(copy)?.last) this.#hideFromPolls(copy);
    }
  }

  /** An older state knows nothing of a `sync --sweep` that came after it. */
  forgetSweeps(memory: Memory): void {
    for (const copy of this.#copies) copy.wholeSweepAtMs = memory.get(copy)?.wholeSweepAtMs;
  }

  forgiveUnrecorded(files: Files): void {
    for (const { view, timeline } of this.#copies) {
      const ledger = ledgerOf(files, view);
      timeline.forgive((step) => !isRecorded(ledger, step));
    }
  }

  #hideFromPolls(copy: Copy): void {
    if (this.#world.swarm.home === 'aws') copy.unseenSinceMs = this.#world.nowMs;
  }

  #stepOf(runId: string, loadedAtMs: number): Step {
    const { nowMs: untilMs, clockErrorMs } = this.#world;
    const fromMs = this.#startOfRunMs.get(runId) as number;
    if (loadedAtMs > untilMs + MINUTE_MS) this.#misdatedRuns.add(runId);
    const isClockBehind = loadedAtMs < fromMs - MINUTE_MS;
    if (clockErrorMs !== 0) this.#misdatedRuns.add(runId);
    return { runId, loadedAtMs, fromMs, untilMs, isClockBehind, added: [], left: [] };
  }

  #comparable(copied: CopiedRow | undefined): CopiedRow | undefined {
    if (!copied) return undefined;
    const [runId = ''] = copied.origin.split(' ');
    const origin = this.#misdatedRuns.has(runId) ? runId : copied.origin;
    // Two versions that differ only in a member left out become one, which keeps the first's origin.
    const hasMerged = [...this.#excluded.keys()].some((member) => member in copied.row);
    return { origin: hasMerged ? '' : origin, row: this.#lasting(copied.row) };
  }

  #allComparable(all: Iterable<CopiedRow>): CopiedRow[] {
    const rows = [...all].flatMap((one) => this.#comparable(one) ?? []);
    const isFirst = (one: CopiedRow, index: number) =>
      one.origin !== '' || rows.findIndex(({ row }) => isSameRow(row, one.row)) === index;
    return rows.filter(isFirst);
  }

  #differenceOf(copy: Copy, ...both: Copy['rows'][]): string | undefined {
    for (const key of copy.truth.keys()) {
      const [now, then] = both.map((rows) => this.#comparable(rows?.get(key)));
      if (JSON.stringify(then) === JSON.stringify(now)) continue;
      return `for ${copy.view} ${key} ${contrast(withOrigin(now), withOrigin(then))}`;
    }
    return undefined;
  }

  #requireSame(copy: Copy, now: Copy['rows'], then: Copy['rows']): void {
    const difference = this.#differenceOf(copy, now, then);
    if (difference) throw new Violation('rebuilds', `With no merge, ${difference}.`);
  }

  async #checkUntouched(copy: Copy): Promise<void> {
    if (!copy.rows || !this.catalog.views.has(copy.view)) return;
    const rows = await this.#rowsNow(copy);
    this.#requireSame(copy, rows, copy.rows);
    this.#show(copy, rows);
  }

  /** A view that is made shows the last merge, or the last that raw has. */
  async #followSwap(copy: Copy): Promise<void> {
    const { timeline } = copy;
    const { steps } = timeline;
    const rows = await this.#rowsNow(copy);
    const ledger = ledgerOf(this.#files, copy.view);
    const inRaw = steps.findLast((step) => isRecorded(ledger, step));
    const fits = (step?: Step) => step && !(step.rows && this.#differenceOf(copy, rows, step.rows));
    const step = [inRaw, steps.at(-1)].find(fits);
    if (!step) this.#requireSame(copy, rows, steps.at(-1)?.rows);
    timeline.position = steps.indexOf(step as Step) + 1;
    timeline.requireCurrent(`${copy.view} is made again`);
    copy.reached = new Map(step?.reached);
    this.#show(copy, rows);
  }

  /** The source's row as the settings ask for it. */
  #asked(row: Row | undefined): Row | undefined {
    const excluded = [...this.#excluded].flatMap(([member, isNow]) => (isNow ? member : []));
    return row && without(row, excluded);
  }

  #lasting(row: Row): Row {
    return without(this.#rules.withoutChangedMembers(row), [...this.#excluded.keys()]);
  }

  #copiesOf(entities: readonly EntitySettings[]): Copy[] {
    return entities.map(({ name }) => this.#copyOf(name));
  }

  #copyOf(entity: string): Copy {
    return this.#copies.find(({ truth }) => truth.isReadBy(entity)) as Copy;
  }

  #read({ table }: Truth, view: string): Promise<CopiedRow[]> {
    return readCopy(this.#database, table, view).catch((error) => {
      throw new Violation('readable', `${view} cannot be read: ${error.message}`);
    });
  }

  async #rowsNow({ truth, view }: Copy, from = view): Promise<Map<string, CopiedRow>> {
    const listed = await this.#read(truth, from);
    const rows = new Map(listed.map((copied) => [truth.keyOf(copied.row), copied]));
    if (rows.size < listed.length) throw new Violation('once', `${view} holds a key twice.`);
    return rows;
  }

  #show(copy: Copy, rows: Map<string, CopiedRow>): void {
    const { truth, view, reached, timeline } = copy;
    const { current: step, steps, position } = timeline;
    copy.rows = rows;
    if (step && !step.rows) {
      const before = steps[position - 2]?.rows ?? new Map<string, CopiedRow>();
      const added = [...rows].filter(([key, { origin }]) => before.get(key)?.origin !== origin);
      step.added.push(...added.map(([, copied]) => copied));
      step.left.push(...[...before.keys()].filter((key) => !rows.has(key)));
    }
    for (const [key, { row }] of rows) {
      const cells = this.#lasting(row);
      const index = truth
        .versionsOf(key)
        .findIndex((version, at) => at >= (reached.get(key) ?? 0) && isSameRow(cells, version.row));
      if (index < 0) {
        const cause = `${view} ${key} is no version that the source held, or is older than before`;
        throw new Violation('forward', `${cause}: ${contrast(row, truth.rowOf(key))}.`);
      }
      reached.set(key, index);
    }
    if (step) Object.assign(step, { rows, reached: new Map(reached) });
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
