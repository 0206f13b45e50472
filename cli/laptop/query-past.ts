import { randomUUID } from 'node:crypto';
import { parse } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { databaseOfSource } from '../../core/settings/source-databases.js';
import { everyViewOf, notAView, type Past, pastViews } from '../../core/warehouse/as-of/as-of.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import type { QueryResult } from '../base/backend.js';
import { DATABASE_FILE, inTurn, OFFLINE } from './database.js';
import { DUCKDB_TARGET, duckSql } from './duck-sql.js';
import { DuckDBInstance } from './duckdb.js';
import { planReading } from './only-reads.js';
import { showOwnObjects } from './own-objects.js';
import { databaseIn, explained, missingNameIn, missingSourceIn, resultOf } from './query.js';
import { inUserSession } from './user-session.js';

// The query runs in a database that holds the past alone. The file is attached under a name that
// nobody can know, so however a query names a view, DuckDB finds its past or finds nothing.

const PAST_DATABASE = parse(DATABASE_FILE).name;

export async function queryPastViews(
  folder: string,
  sql: string,
  past: Past,
  onWait?: () => void,
): Promise<QueryResult> {
  const file = databaseIn(folder);
  const database = await DuckDBInstance.create(':memory:', OFFLINE);
  const stored = randomUUID();
  return inUserSession(database, { folder, ownsDatabase: true }, async (connection) => {
    const attach = duckSql('history/attach', { file: textLiteral(file), stored });
    await inTurn(file, () => connection.run(attach), onWait);
    return queryPast(connection, stored, sql, past);
  });
}

/** `stored` is the name under which the connection knows the copy's database. */
export async function queryPast(
  connection: DuckDBConnection,
  stored: string,
  sql: string,
  past: Past,
): Promise<QueryResult> {
  // Templates put each of these names in quotes, so the database's own name goes in between.
  const within = (schema: string) => `${stored}"."${schema}`;
  const { views, refusals } = await pastViews(past, {
    ...DUCKDB_TARGET,
    tablesDatabase: within(DUCKDB_TARGET.tablesDatabase),
    viewsDatabase: within(DUCKDB_TARGET.viewsDatabase),
  });
  await connection.run(duckSql('history/open-past', { past: PAST_DATABASE }));
  for (const view of views) {
    // One view that cannot be made must not stop a query of the others.
    await connection.run(duckSql('history/create-view', view)).catch(async (cause) => {
      refusals.set(view.view, await explained(cause, connection));
    });
  }
  await showOwnObjects(connection, stored, everyViewOf(past.settings));
  try {
    if ((await planReading(connection, sql)).includes('READ_DUCKDB'))
      throw notAView('a database file');
    return resultOf(await connection.runAndReadAll(sql));
  } catch (cause) {
    const source = missingSourceIn(cause);
    if (source) throw notAView(`the database ${databaseOfSource(source)}`);
    const missing = missingNameIn(cause)?.toLowerCase().split('.').at(-1) ?? '';
    if (missing.includes('__')) throw notAView(missing);
    throw refusals.get(missing) ?? (await explained(cause, connection));
  }
}
