import { MINUTE_MS } from '../../../core/base/clock.js';
import { Pause, StatementFailed } from '../../../core/base/errors.js';
import type { Engine, FixedNames, Statement, Upkeep } from '../../../core/base/ports.js';
import { statement as statementOf, tokenFor } from '../../../core/warehouse/sql/render.js';
import type { Checker } from '../checks/checker.js';
import type { Database } from '../world/database.js';
import type { Process } from '../world/process.js';
import type { World } from '../world/world.js';

/** Longer than a lease, and as long as Athena lets a statement run. */
const SLOWEST_STATEMENT_MS = 30 * MINUTE_MS;

/** What a statement takes for each row of the source. A row has about eight, so loads and rebuilds take several. */
const VALUES_PER_ROW = [2, 4, Infinity];

const COMMITS = /^(MERGE|ALTER TABLE|DROP TABLE)/;

interface Execution {
  readonly endsAtMs: number;
  readonly result: Promise<unknown>;
}

function remembered<T>(known: Map<string, T>, name: string, find: () => T): T {
  if (!known.has(name)) known.set(name, find());
  return known.get(name) as T;
}

/**
 * DuckDB as each home has it. On a laptop a statement runs within its call. On AWS it runs on after
 * its caller has died, and its token leads every later caller to the same result, good or bad.
 */
export class Warehouse {
  readonly #world: World;
  readonly #database: Database;
  readonly #checker: Checker;
  readonly #valuesPerRow: number;
  readonly #executions = new Map<string, Execution>();
  /** Only `execute` changes columns, and listing them is DuckDB's slowest statement here. */
  readonly #columns = new Map<string, ReturnType<Engine['columns']>>();
  /** Likewise, only `merge` makes a snapshot. */
  readonly #snapshots = new Map<string, ReturnType<Engine['snapshot']>>();

  /** The tables that an inexact compaction has met. */
  readonly #inexact = new Set<string>();

  constructor(world: World, database: Database, checker: Checker) {
    this.#world = world;
    this.#database = database;
    this.#checker = checker;
    this.#valuesPerRow = world.chanceOf('parts').pick(VALUES_PER_ROW);
  }

  /** No statement is left running by a caller that died. */
  get isIdle(): boolean {
    return [...this.#executions.values()].every(({ endsAtMs }) => endsAtMs < this.#world.nowMs);
  }

  /** For commands that only look, within one event. */
  get marks(): Engine {
    return this.#database.engine;
  }

  get database(): Database {
    return this.#database;
  }

  /** The function with the engine has had a turn. */
  noteVisit(entity: string): void {
    this.#checker.copyOf(entity).unseenSinceMs = undefined;
  }

  /** The tables may have changed behind its back. */
  forgetWhatItKnew(): void {
    this.#columns.clear();
    this.#snapshots.clear();
  }

  engineFor(process: Process, deadlineMs: number): Engine {
    const { engine } = this.#database;
    const run = <T>(statement: Statement, effect: () => Promise<T>) =>
      this.#run(process, deadlineMs, statement, effect);
    const rowsOf = (statement: Statement) => run(statement, () => this.#database.rows(statement));
    const sizes = this.#world.truths.map((truth) => truth.keys().length);
    const storesResults = this.#world.swarm.home === 'aws' && this.#valuesPerRow < Infinity;
    return {
      dialect: engine.dialect,
      tablesDatabase: engine.tablesDatabase,
      viewsDatabase: engine.viewsDatabase,
      async *query(statement, bookmark) {
        const rows = await rowsOf(statement);
        if (!bookmark || !storesResults) return yield* rows;
        // Each row counts as a byte.
        for (const row of rows.slice(bookmark.offsetBytes)) {
          bookmark.offsetBytes = (bookmark.offsetBytes ?? 0) + 1;
          yield row;
        }
      },
      execute: (statement) => run(statement, () => this.#execute(statement)),
      merge: (statement, target) =>
        run(statement, async () => {
          this.#snapshots.delete(target.table);
          await engine.merge(statement, target);
          this.#checker.fixedNames.noteCommit(target.table);
          if (/^USING "/m.test(statement.sql)) this.#world.count('copies');
          await this.#checker.afterMerge(statement.sql, target.table);
        }),
      columns: (table) =>
        process.call('read', `columns of ${table}`, () =>
          remembered(this.#columns, table, () => engine.columns(table)),
        ),
      snapshot: (table) =>
        process.call('read', `snapshot of ${table}`, () =>
          this.#inexact.has(table)
            ? 'inexact'
            : remembered(this.#snapshots, table, () => engine.snapshot(table)),
        ),
      isAt: (table, ...position) =>
        process.call('read', `position of ${table}`, () => engine.isAt(table, ...position)),
      ...(this.#world.swarm.home === 'laptop' && {
        maxHeldValues: this.#valuesPerRow * Math.max(1, ...sizes),
        markViews: (view, mark) =>
          process.call('statement', `mark the views of ${view}`, () =>
            engine.markViews(view, mark),
          ),
        views: () => process.call('read', 'list the views', () => engine.views()),
        markOfViews: (view) =>
          process.call('read', `mark of the views of ${view}`, () => engine.markOfViews(view)),
      }),
      ...(this.#world.swarm.home === 'aws' && {
        maxStatementValues: this.#valuesPerRow * Math.max(1, ...sizes),
        upkeep: this.#upkeepFor(process, deadlineMs),
        fixedNames: this.#fixedNamesFor(process),
        definitionOf: (view) =>
          process.call(
            'read',
            `look at the view ${view}`,
            async () => (await engine.views()).get(view) ?? null,
          ),
      }),
    };
  }

  /**
   * DuckDB has nothing to compact. So an inexact compaction changes no value, and only shows as a
   * new snapshot whose checksums differ.
   */
  #upkeepFor(process: Process, deadlineMs: number): Upkeep {
    const world = this.#world;
    const run = <T>(sql: string, seed: string, effect: () => T) =>
      this.#run(process, deadlineMs, { sql, token: tokenFor(`${seed} ${sql}`) }, async () =>
        effect(),
      );
    return {
      tune: (table, seed) => run(`tune ${table}`, seed, () => {}),
      compact: (table, seed) =>
        run(`compact ${table}`, seed, () => {
          world.count('compactions');
          if (world.harms('inexact-compaction', 50)) this.#inexact.add(table);
        }),
      changedColumns: (table, _before, _after, seed) => run(`check ${table}`, seed, () => ['note']),
      vacuum: (table, seed) => run(`vacuum ${table}`, seed, () => {}),
      keepsMicroseconds: (table, seed) =>
        run(`probe ${table}`, seed, () => !world.strikes('inexact-compaction', 50)),
      pruneVersions: async () => {},
      removeRemains: (table) =>
        process.call('statement', `remove ${table}`, () =>
          this.#execute(statementOf(this.#database.engine, 'drop-table', { table }, table)),
        ),
    };
  }

  /** As with Glue, reading the table's entry and moving the name are two calls. */
  #fixedNamesFor(process: Process): FixedNames {
    const entries = this.#checker.fixedNames;
    const look = <T>(view: string, answer: () => T) =>
      process.call('read', `look at the fixed name of ${view}`, answer);
    const move = async (view: string, table: string, mayCreate: boolean) => {
      const entry = await process.call('read', `entry of ${table}`, () => entries.entryOf(table));
      await process.call('statement', `move the fixed name of ${view} to ${table}`, () => {
        if (!mayCreate && !entries.byView.has(view)) throw new Error('There is no such name.');
        entries.byView.set(view, entry);
      });
    };
    return {
      point: (view, table) => move(view, table, true),
      follow: (view, table) => move(view, table, false),
      isCurrent: (view, table) => look(view, () => entries.shows(view, table)),
      tableOf: (view) => look(view, () => entries.byView.get(view)?.table),
      remove: (view) =>
        process.call('statement', `remove the fixed name of ${view}`, () => {
          entries.byView.delete(view);
        }),
    };
  }

  async #execute(statement: Statement): Promise<void> {
    this.#columns.clear();
    const dropped = /DROP TABLE .*"(\w+__\w+)"\s*$/.exec(statement.sql)?.[1];
    if (dropped) {
      this.#checker.fixedNames.requireUnread(dropped);
      this.#snapshots.clear();
    }
    this.#inexact.delete(dropped ?? '');
    await this.#database.engine.execute(statement);
    await this.#checker.afterStatement(statement.sql);
  }

  async #run<T>(
    process: Process,
    deadlineMs: number,
    { sql, token }: Statement,
    effect: () => Promise<T>,
  ): Promise<T> {
    const world = this.#world;
    const label = `sql ${token.slice(0, 6)} ${sql.slice(0, 70).replace(/\s+/g, ' ')}`;
    const attempt = async () => {
      if (world.harms('failed-statements', 6)) {
        world.note('engine', `fails ${label}`);
        throw new StatementFailed('The engine ran out of resources.');
      }
      const result = await effect();
      // A run must ride this out, so it does not count as harm.
      if (!COMMITS.test(sql) || !world.strikes('failures-after-commit', 30)) return result;
      world.note('engine', `fails after committing ${label}`);
      throw new StatementFailed('The query was cancelled.');
    };
    if (world.swarm.home === 'laptop') return process.call('statement', label, attempt);

    const { endsAtMs, result } = await process.call('statement', label, () =>
      this.#start(token, attempt),
    );
    await process.clock.sleep(Math.min(endsAtMs, deadlineMs) - world.nowMs);
    if (world.nowMs < endsAtMs)
      throw new Pause(process.clock.nowMs() + 2000, 'The statement still runs.');
    return result as Promise<T>;
  }

  #start(token: string, effect: () => Promise<unknown>): Execution {
    const world = this.#world;
    let execution = this.#executions.get(token);
    if (!execution) {
      const isSlow = world.strikes('slow-statements', 15);
      const durationMs = world
        .chanceOf('travel')
        .integer(200, isSlow ? SLOWEST_STATEMENT_MS : 3000);
      const result = world.scheduler.after(durationMs, () => {
        world.note('engine', `runs sql ${token.slice(0, 6)}`);
        return effect();
      });
      // Its caller may be dead by then.
      result.catch(() => {});
      execution = { endsAtMs: world.nowMs + durationMs, result };
      this.#executions.set(token, execution);
    }
    return execution;
  }
}
