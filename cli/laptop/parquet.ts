import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { messageOf } from '../../core/base/errors.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import { OFFLINE, openDatabase } from './database.js';
import { duckSql } from './duck-sql.js';
import { DuckDBInstance } from './duckdb.js';
import { databaseIn } from './query.js';
import { inUserSession } from './user-session.js';

const MAX_THREADS = 4;
const USUAL_MEMORY = '512MB';
/** A row group is held in memory until it is written, so a wide view has fewer rows in each. */
const GROUP_CELLS = 2_000_000;
const MIN_GROUP_ROWS = 2048;

export interface TypedColumn {
  readonly name: string;
  /** As DuckDB spells it. */
  readonly type: string;
}

type Work<T> = (connection: DuckDBConnection) => Promise<T>;

export const quotedName = (name: string) => `"${name.replaceAll('"', '""')}"`;

/** DuckDB's readers take a path as a pattern. */
export const patternOfFile = (file: string) => textLiteral(resolve(file).replace(/[*?[]/g, '[$&]'));

export const rowsInParquet = (file: string) =>
  duckSql('files/parquet-rows', { file: patternOfFile(file) });

function inBoundedMemory<T>(scratch: string, work: Work<T>, memoryLimit = USUAL_MEMORY): Work<T> {
  return async (connection) => {
    const threads = Math.min(availableParallelism(), MAX_THREADS);
    const spillFolder = textLiteral(resolve(join(scratch, 'spill')));
    await connection.run(duckSql('files/session', { threads, spillFolder, memoryLimit }));
    return work(connection);
  };
}

interface Holding {
  readonly folder: string;
  readonly scratch: string;
  readonly onWait?: () => void;
  readonly memoryLimit?: string | undefined;
}

/** The copy is open for reading while `work` lasts, so no run can change it between two views. */
export async function withCopyHeld<T>(
  { folder, scratch, onWait, memoryLimit }: Holding,
  work: Work<T>,
): Promise<T> {
  const database = await openDatabase(databaseIn(folder), { readOnly: true, onWait });
  return inUserSession(database, { folder }, inBoundedMemory(scratch, work, memoryLimit)).finally(
    () => database.closeSync(),
  );
}

/** For work on files, which needs no copy and so holds no lock. */
export async function withEmptyDatabase<T>(scratch: string, work: Work<T>): Promise<T> {
  const database = await DuckDBInstance.create(':memory:', OFFLINE);
  const connection = await database.connect();
  return inBoundedMemory(
    scratch,
    work,
  )(connection).finally(() => {
    connection.closeSync();
    database.closeSync();
  });
}

/** The rows of a file of sql/duckdb/files/. What cannot spill gets more memory as a last resort. */
export async function askOfRows(connection: DuckDBConnection, name: string, values: object) {
  const run = () => connection.runAndReadAll(duckSql(`files/${name}`, values));
  const result = await run().catch(async (error) => {
    if (!messageOf(error).startsWith('Out of Memory')) throw error;
    await connection.run(duckSql('files/more-memory'));
    return run();
  });
  return result.getRows();
}

/** `rows` is anything that can follow FROM. */
export async function typedColumnsOf(
  connection: DuckDBConnection,
  rows: string,
): Promise<TypedColumn[]> {
  const described = await askOfRows(connection, 'describe', { rows });
  return described.map(([name, type]) => ({ name: String(name), type: String(type) }));
}

/** Resolves to the number of rows. `publisher` is noted in the file, which is then known as theirs. */
export async function writeParquet(
  connection: DuckDBConnection,
  rows: string,
  file: string,
  publisher?: string,
): Promise<number> {
  const columns = (await typedColumnsOf(connection, rows)).map(({ name, type }) => ({
    name: quotedName(name),
    // A sum of integers has this type, which DuckDB would write as a float.
    type: type === 'HUGEINT' ? 'DECIMAL(38,0)' : type,
  }));
  const [written] = await askOfRows(connection, 'write-parquet', {
    rows,
    columns,
    file: textLiteral(resolve(file)),
    groupRows: Math.max(MIN_GROUP_ROWS, Math.floor(GROUP_CELLS / columns.length)),
    publisher: publisher && textLiteral(publisher),
  });
  return Number(written?.[0]);
}
