import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import { duckSql } from './duck-sql.js';
import { pointAtFolder } from './health-views.js';

export interface Session {
  readonly folder: string;
  /** The database was opened for this alone, so its settings are locked and it is closed after. */
  readonly ownsDatabase?: boolean;
}

/** Lends a connection for a person's SQL. What it spills goes to a private folder of its own. */
export async function inUserSession<T>(
  database: DuckDBInstance,
  { folder, ownsDatabase }: Session,
  work: (connection: DuckDBConnection) => Promise<T>,
): Promise<T> {
  const connection = await database.connect();
  let spill: string | undefined;
  try {
    await connection.run(duckSql('user/session'));
    await pointAtFolder(connection, folder);
    if (ownsDatabase) {
      spill = await mkdtemp(join(tmpdir(), 'truecopy-'));
      await connection.run(duckSql('user/lock', { spillFolder: textLiteral(spill) }));
    }
    return await work(connection);
  } finally {
    connection.closeSync();
    if (ownsDatabase) database.closeSync();
    if (spill) await rm(spill, { recursive: true, force: true });
  }
}
