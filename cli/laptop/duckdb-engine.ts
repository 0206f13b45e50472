import { join } from 'node:path';
import type { DuckDBConnection, DuckDBInstance, DuckDBValue } from '@duckdb/node-api';
import { messageOf, StatementFailed, TruecopyError } from '../../core/base/errors.js';
import type { Engine, Log, Statement, TextRow } from '../../core/base/ports.js';
import { renderSql } from '../../core/warehouse/sql/render.js';
import { type Commits, marksOf, nameOfViewsMark, readCommits, withEdits } from './commits.js';
import { DATABASE_FILE, openDatabase } from './database.js';
import { DUCKDB_TARGET } from './duck-sql.js';
import { pointAtFolder } from './health-views.js';
import { planReading } from './only-reads.js';
import { surveyDatabase } from './survey.js';
import { inUserSession } from './user-session.js';

/** Long enough to span the statements of one entity, short enough that `query` seldom waits. */
const LINGER_MS = 150;

/**
 * DuckDB holds all that a MERGE inserts in memory. One that does not fit is sent again for a part of
 * the keys at a time, in the same transaction. More memory is the last resort.
 */
const MERGE_ATTEMPTS = [
  { parts: 1, isRoomy: false },
  { parts: 8, isRoomy: false },
  { parts: 8, isRoomy: true },
  { parts: 128, isRoomy: true },
];
/** How a statement shows that it can keep to one part. */
const TAKES_PARTS = "getvariable('parts')";

const COLUMN_TYPES: Record<string, string> = {
  varchar: 'string',
  integer: 'int',
  'varchar[]': 'array<string>',
};

function isOutOfMemory(error: unknown): boolean {
  return /Out of Memory|failed to (allocate|pin|offload)|could not allocate/i.test(
    messageOf(error),
  );
}

function textRows(names: readonly string[], rows: readonly DuckDBValue[][]): TextRow[] {
  return rows.map((row) =>
    Object.fromEntries(names.map((name, index) => [name, row[index]?.toString() ?? null])),
  );
}

/** Holds the database file only while statements run, so that `query` works during a long read. */
export class DuckDbEngine implements Engine {
  readonly dialect = DUCKDB_TARGET.dialect;
  readonly tablesDatabase = DUCKDB_TARGET.tablesDatabase;
  readonly viewsDatabase = DUCKDB_TARGET.viewsDatabase;
  readonly #folder: string;
  readonly #log: Log;
  readonly #scratch: DuckDBInstance | undefined;
  #instance: DuckDBInstance | undefined;
  /** Kept from one statement that succeeds to the next. */
  #connection: DuckDBConnection | undefined;
  /** Set for good once a statement has needed more than the usual memory. */
  #isRoomy = false;
  #wasOpenedRoomy = false;
  #closing: NodeJS.Timeout | undefined;
  /** The file as it was found. Undefined in it means that another program was writing. */
  #survey: Promise<Commits | undefined> | undefined;
  #hasOpened = false;
  /** One statement at a time: each uses every core, and they share one memory limit. */
  #queue: Promise<void> = Promise.resolve();

  /** `scratch` stands in for the file in simulations, and stays open until `close`. */
  constructor({ folder, log, scratch }: { folder: string; log: Log; scratch?: DuckDBInstance }) {
    this.#folder = folder;
    this.#log = log;
    this.#scratch = scratch;
  }

  async *query({ sql, isUsers }: Statement): AsyncIterable<TextRow> {
    if (isUsers) return yield* await this.#readAsUser(sql);
    const wasRoomy = this.#isRoomy;
    let hasYielded = false;
    try {
      for await (const rows of this.#chunksOf(sql)) {
        hasYielded = true;
        yield* rows;
      }
    } catch (error) {
      if (wasRoomy || !this.#makeRoom(error) || hasYielded) throw error;
      for await (const rows of this.#chunksOf(sql)) yield* rows;
    }
  }

  async execute({ sql }: Statement): Promise<void> {
    const run = () => this.#use((connection) => this.#attempt(() => connection.run(sql)));
    const wasRoomy = this.#isRoomy;
    await run().catch((error) =>
      !wasRoomy && this.#makeRoom(error) ? run() : Promise.reject(error),
    );
  }

  async merge(statement: Statement, target: { table: string; keepsBefore: boolean }) {
    const takesParts = statement.sql.includes(TAKES_PARTS);
    for (const [index, { parts }] of MERGE_ATTEMPTS.entries()) {
      try {
        return await this.#commit(statement, target, takesParts ? parts : 1);
      } catch (error) {
        const next = MERGE_ATTEMPTS[index + 1];
        if (!next || !isOutOfMemory(error)) throw error;
        if (next.isRoomy) this.#makeRoom(error);
      }
    }
  }

  async columns(table: string): Promise<ReadonlyMap<string, string> | undefined> {
    const sql = renderSql(this, 'columns', { table });
    const rows = await this.#use(async (connection) =>
      (await connection.runAndReadAll(sql)).getRows(),
    );
    if (rows.length === 0) return undefined;
    return new Map(
      rows.map(([name, type]) => [String(name), COLUMN_TYPES[String(type)] ?? String(type)]),
    );
  }

  async views(): Promise<ReadonlyMap<string, string>> {
    const sql = renderSql(this, 'views', {});
    const result = await this.#use((connection) => connection.runAndReadAll(sql));
    return new Map(result.getRows().map(([name, text]) => [String(name), String(text)]));
  }

  async snapshot(table: string): Promise<string | null> {
    return (await this.#use((connection) => this.#lastCommit(connection, table)))?.number ?? null;
  }

  async isAt(table: string, snapshot: string | null, pendingToken?: string) {
    return marksOf(await this.#commits()).isAt(table, snapshot, pendingToken);
  }

  async markOfViews(view: string): Promise<string | undefined> {
    return marksOf(await this.#commits()).markOfViews(view);
  }

  async markViews(view: string, mark: string): Promise<void> {
    const sql = renderSql(this, 'mark-views', { name: nameOfViewsMark(view), mark });
    await this.execute({ sql, token: mark });
  }

  async #commits(): Promise<Commits> {
    const found = this.#scratch ? undefined : await this.#surveyed();
    return found && !this.#hasOpened ? found : withEdits(await this.#use(readCommits), found);
  }

  #surveyed(): Promise<Commits | undefined> {
    const options = { readsTables: 'if touched', writesNote: true } as const;
    this.#survey ??= surveyDatabase(this.#folder, options);
    return this.#survey;
  }

  /** DuckDB compacts by itself when it closes the file. */
  async maintain(): Promise<void> {}

  async close(): Promise<void> {
    await this.#queue;
    this.#closeFile();
    const wasWhole = this.#hasOpened && (await this.#survey);
    [this.#survey, this.#hasOpened] = [undefined, false];
    if (!wasWhole) return;
    // Without the note, the next run only takes longer.
    const options = { readsTables: 'merged', writesNote: true } as const;
    await surveyDatabase(this.#folder, options).catch(() => {});
  }

  async *#chunksOf(sql: string): AsyncIterable<TextRow[]> {
    const { connection, release } = await this.#connect();
    let isDone = false;
    try {
      // Streaming plans a statement twice, which is much of the cost where tables are small.
      const result = await (this.#scratch ? connection.run(sql) : connection.stream(sql));
      for await (const rows of result.yieldRows()) yield textRows(result.columnNames(), rows);
      isDone = true;
    } catch (error) {
      throw this.#failure(error);
    } finally {
      release(isDone);
    }
  }

  /** The writer steps aside, so that the SQL meets the file as `query` does. */
  async #readAsUser(sql: string): Promise<TextRow[]> {
    const letNextIn = await this.#takeTurn();
    try {
      if (!this.#scratch) this.#closeFile();
      const database = this.#scratch ?? (await this.#openFile({ readOnly: true }));
      const session = { folder: this.#folder, ownsDatabase: !this.#scratch };
      return await inUserSession(database, session, async (connection) => {
        await planReading(connection, sql);
        const reader = await connection.runAndReadAll(sql);
        return textRows(reader.columnNames(), reader.getRows());
      });
    } catch (error) {
      throw this.#failure(error);
    } finally {
      letNextIn();
    }
  }

  #commit(
    { sql, token }: Statement,
    { table, keepsBefore }: { table: string; keepsBefore: boolean },
    parts: number,
  ): Promise<void> {
    return this.#use(async (connection) => {
      const last = await this.#lastCommit(connection, table);
      if (last?.token === token) return;
      const values = {
        merge: sql,
        parts: parts > 1 && { count: parts, each: [...Array(parts).keys()] },
        table,
        keepsBefore,
        token,
        // Not a count, which the same table in another copy of the file could reach too.
        number: BigInt(`0x${token.slice(0, 15)}`).toString(),
      };
      await this.#attempt(() => connection.run(renderSql(this, 'commit-merge', values)));
      // Not a StatementFailed: a commit that reports an error may still have reached the disk.
      await connection.run('COMMIT');
    });
  }

  /** Whether more memory may mend the failure. The file is then opened with it from now on. */
  #makeRoom(error: unknown): boolean {
    if (!isOutOfMemory(error)) return false;
    this.#isRoomy = true;
    return true;
  }

  async #lastCommit(connection: DuckDBConnection, table: string) {
    const result = await connection.runAndReadAll(renderSql(this, 'last-commit', { table }));
    return result.getRowObjects()[0] as { token: string; number: string } | undefined;
  }

  async #attempt(run: () => Promise<unknown>): Promise<void> {
    await run().catch((error) => {
      throw this.#failure(error);
    });
  }

  #failure(cause: unknown): StatementFailed {
    const [message = ''] = messageOf(cause).split('\n');
    // Where Athena would see an empty batch, DuckDB stops.
    if (!message.includes('No files found'))
      return new StatementFailed(`DuckDB: ${message}`, { cause });
    const unseen = `The engine sees none of the staged files. Nothing was changed. ${message}`;
    return new StatementFailed(unseen, { cause, code: 'preflight-failed' });
  }

  async #use<T>(work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const { connection, release } = await this.#connect();
    let isDone = false;
    try {
      const result = await work(connection);
      isDone = true;
      return result;
    } finally {
      release(isDone);
    }
  }

  /** Resolves to what ends the turn. */
  async #takeTurn(): Promise<() => void> {
    const earlier = this.#queue;
    let letNextIn = () => {};
    this.#queue = new Promise((resolve) => {
      letNextIn = resolve;
    });
    await earlier;
    clearTimeout(this.#closing);
    return letNextIn;
  }

  async #connect(): Promise<{ connection: DuckDBConnection; release(isDone: boolean): void }> {
    const letNextIn = await this.#takeTurn();
    if (this.#isRoomy !== this.#wasOpenedRoomy && !this.#scratch) this.#closeFile();
    const release = (isDone: boolean) => {
      // A failure for want of memory can leave the database unusable until it is opened again.
      if (!isDone) this.#disconnect();
      if (!isDone && !this.#scratch) this.#closeFile();
      if (!this.#scratch) this.#closing = setTimeout(() => this.#closeFile(), LINGER_MS).unref();
      letNextIn();
    };
    try {
      return { connection: this.#connection ?? (await this.#newConnection()), release };
    } catch (error) {
      release(false);
      throw error;
    }
  }

  async #newConnection(): Promise<DuckDBConnection> {
    const isFirstUse = this.#instance === undefined;
    this.#instance ??= this.#scratch ?? (await this.#openFile({ readOnly: false }));
    const connection = await this.#instance.connect();
    this.#connection = connection;
    if (isFirstUse) await connection.run(renderSql(this, 'open', {}));
    await pointAtFolder(connection, this.#folder);
    return connection;
  }

  /** Rolls back a transaction that did not commit, and ends a result that was not read out. */
  #disconnect(): void {
    this.#connection?.closeSync();
    this.#connection = undefined;
  }

  async #openFile({ readOnly }: { readOnly: boolean }): Promise<DuckDBInstance> {
    await this.#surveyed();
    this.#hasOpened ||= !readOnly;
    const file = join(this.#folder, DATABASE_FILE);
    const onWait = () =>
      this.#log({ level: 'warn', message: `Waiting for another program to close ${file}.` });
    this.#wasOpenedRoomy = this.#isRoomy;
    return openDatabase(file, { readOnly, isRoomy: this.#isRoomy, onWait }).catch((cause) => {
      if (cause instanceof TruecopyError) throw cause;
      const message = `${file} cannot be opened: ${messageOf(cause)} If it is damaged, \`truecopy rebuild\` restores it.`;
      throw new TruecopyError('engine-failed', message, { cause });
    });
  }

  #closeFile(): void {
    clearTimeout(this.#closing);
    this.#disconnect();
    this.#instance?.closeSync();
    this.#instance = undefined;
  }
}
