import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type {
  DuckDBConnection,
  DuckDBResultReader,
  DuckDBValueConverter,
  Json,
} from '@duckdb/node-api';
import { messageOf, TruecopyError } from '../../core/base/errors.js';
import { didYouMean } from '../../core/settings/nearest.js';
import type { Settings } from '../../core/settings/settings.js';
import type { Cell, QueryResult } from '../base/backend.js';
import { isoTimestamp } from '../output/results.js';
import { DATABASE_FILE, openDatabase } from './database.js';
import { duckSql } from './duck-sql.js';
import {
  type DuckDBInstance,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  DuckDBTypeId,
  JsonDuckDBValueConverter,
} from './duckdb.js';
import { requireCopy } from './no-copy.js';
import { planReading } from './only-reads.js';
import { inUserSession } from './user-session.js';

const TIMESTAMP_TYPES: ReadonlySet<DuckDBTypeId> = new Set([
  DuckDBTypeId.TIMESTAMP,
  DuckDBTypeId.TIMESTAMP_S,
  DuckDBTypeId.TIMESTAMP_MS,
  DuckDBTypeId.TIMESTAMP_NS,
]);

const toJson: DuckDBValueConverter<Json> = (value, type, converter) => {
  if (value === null) return null;
  if (TIMESTAMP_TYPES.has(type.typeId)) return isoTimestamp(String(value));
  // The library would print this in the machine's own zone.
  if (value instanceof DuckDBTimestampTZValue) {
    return isoTimestamp(String(new DuckDBTimestampValue(value.micros)));
  }
  return JsonDuckDBValueConverter(value, type, converter);
};

function toCell(value: Json): Cell {
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : value;
}

export function resultOf(reader: DuckDBResultReader): QueryResult {
  const rows = reader.convertRows(toJson).map((row) => row.map(toCell));
  return { columns: reader.columnNames(), rows };
}

/** The database file of a copy that has one. */
export function databaseIn(folder: string): string {
  const file = join(folder, DATABASE_FILE);
  if (existsSync(file)) return file;
  requireCopy(folder);
  throw new TruecopyError(
    'table-missing',
    `There is no copy yet at ${file}. Let the first \`truecopy sync\` finish or, if the file was deleted, run \`truecopy rebuild\`.`,
  );
}

/**
 * Runs the user's SQL on the copy, read-only. `onWait` is told when a merge has the file. The
 * settings, the copy's own first, are those of the sources that it may name as `truecopy_NAME`.
 */
export async function queryViews(
  folder: string,
  sql: string,
  onWait?: () => void,
  [settings, ...others]: readonly Settings[] = [],
): Promise<QueryResult> {
  const open = () => openDatabase(databaseIn(folder), { readOnly: true, onWait });
  const answer = (database: DuckDBInstance) =>
    inUserSession(database, { folder, ownsDatabase: true }, (connection) =>
      answerQuery(connection, sql),
    );
  if (!settings) return answer(await open());
  const { withJoined } = await import('./join-sources.js');
  return withJoined({ own: { settings, folder }, others, sql, open, onWait }, answer);
}

export async function answerQuery(connection: DuckDBConnection, sql: string): Promise<QueryResult> {
  try {
    await planReading(connection, sql);
    return resultOf(await connection.runAndReadAll(sql));
  } catch (cause) {
    throw await explained(cause, connection);
  }
}

/** The name in DuckDB's complaint of a table that it does not know. */
export function missingNameIn(error: unknown): string | undefined {
  return /Table with name "?(.+?)"? does not exist/.exec(messageOf(error))?.[1];
}

/** The source's name, where DuckDB complains that it knows no `truecopy_NAME`. */
export function missingSourceIn(error: unknown): string | undefined {
  return /(?:schema|catalog) "truecopy_(\w+)" does not exist/i.exec(messageOf(error))?.[1];
}

export async function explained(cause: unknown, connection: DuckDBConnection): Promise<Error> {
  if (cause instanceof TruecopyError) return cause;
  const source = missingSourceIn(cause);
  if (source) {
    const message = `The query names the source ${source}. Add its settings file with --with FILE.`;
    return new TruecopyError('engine-failed', message, { cause });
  }
  const missing = missingNameIn(cause);
  if (missing === undefined) return new TruecopyError('engine-failed', messageOf(cause), { cause });
  const views = (await connection.runAndReadAll(duckSql('user/view-names')))
    .getRows()
    .map(([name]) => `${name}`);
  const listing =
    views.length > 0
      ? ` The views are ${views.join(', ')}. A new entity gets its view from \`truecopy sync\`.`
      : ' Run `truecopy sync` first.';
  const message = `There is no view named ${missing}.${didYouMean(missing, views) || listing}`;
  return new TruecopyError('engine-failed', message, { cause });
}
