import { join } from 'node:path';
import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { messageOf, StatementFailed, TruecopyError } from '../../core/errors.js';
import type { Engine, Log, Statement, TextRow } from '../../core/ports.js';
import { renderSql } from '../../core/sql/render.js';
import {
  type Commits,
  DUCKDB,
  marksOf,
  nameOfViewsMark,
  readCommits,
  withEdits,
} from './commits.js';
import { DATABASE_FILE, openDatabase } from './database.js';
import { pointAtFolder } from './health-views.js';
import { surveyDatabase } from './survey.js';

/** Long enough to span the statements of one entity, short enough that `query` seldom waits. */
const LINGER_MS = 150;

const COLUMN_TYPES: Record<string, string> = {
  varchar: 'string',
  integer: 'int',
  'varchar[]': 'array<string>',
};

/** Holds the database file only while statements run, so that `query` works during a long read. */
export class DuckDbEngine implements Engine {
  readonly dialect = DUCKDB.dialect;
  readonly tablesDatabase = DUCKDB.tablesDatabase;
  readonly viewsDatabase = DUCKDB.viewsDatabase;
  readonly #folder: string;
  readonly #log: Log;
  readonly #scratch: DuckDBInstance | undefined;
  #instance: DuckDBInstance | undefined;
  /** Kept from one statement that succeeds to the next. */
  #connection: DuckDBConnection | undefined;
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

  async *query({ sql }: Statement): AsyncIterable<TextRow> {
    const { connection, release } = await this.#connect();
    let isDone = false;
    try {
      // Streaming plans a statement twice, which is much of the cost where tables are small.
      const result = await (this.#scratch ? connection.run(sql) : connection.stream(sql));
      const names = result.columnNames();
      for await (const rows of result.yieldRows()) {
        for (const row of rows) {
          yield Object.fromEntries(
            names.map((name, index) => [name, row[index]?.toString() ?? null]),
          );
        }
      }
      isDone = true;
    } catch (error) {
      throw this.#failure(error);
    } finally {
      release(isDone);
    }
  }

  async execute({ sql }: Statement): Promise<void> {
    await this.#use((connection) => this.#attempt(() => connection.run(sql)));
  }

  async merge(
    { sql, token }: Statement,
    { table, keepsBefore }: { table: string; keepsBefore: boolean },
  ) {
    await this.#use(async (connection) => {
      const last = await this.#lastCommit(connection, table);
      if (last?.token === token) return;
      const values = {
        merge: sql,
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

  async #connect(): Promise<{ connection: DuckDBConnection; release(isDone: boolean): void }> {
    const earlier = this.#queue;
    let letNextIn = () => {};
    this.#queue = new Promise((resolve) => {
      letNextIn = resolve;
    });
    await earlier;
    clearTimeout(this.#closing);
    const release = (isDone: boolean) => {
      if (!isDone) this.#disconnect();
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
    this.#instance ??= this.#scratch ?? (await this.#openFile());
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

  async #openFile(): Promise<DuckDBInstance> {
    await this.#surveyed();
    this.#hasOpened = true;
    const file = join(this.#folder, DATABASE_FILE);
    const onWait = () =>
      this.#log({ level: 'warn', message: `Waiting for another program to close ${file}.` });
    return openDatabase(file, { readOnly: false, onWait }).catch((cause) => {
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
