import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { checksumOf, compress } from '../../core/storage/documents.js';
import { EMPTY_AUDIT_KEY } from '../../core/storage/layout.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import { HEALTH_VIEWS, selectOf } from '../../core/warehouse/views/health-views.js';
import { DUCKDB_TARGET, duckSql } from './duck-sql.js';
import { writeAtomically } from './files.js';

/** The folder becomes part of a glob pattern. */
function folderLiteral(folder: string): string {
  return textLiteral(resolve(folder).replace(/[*?[]/g, '[$&]'));
}

/** Tells a connection's statements and views where the data folder is now. */
export async function pointAtFolder(connection: DuckDBConnection, folder: string): Promise<void> {
  await connection.run(duckSql('connect', { folder: folderLiteral(folder) }));
}

/** The health views of that folder, wherever the connection points. */
export function healthViewsIn(folder: string): { view: string; select: string }[] {
  const values = { folder: folderLiteral(folder), isFixed: true };
  return HEALTH_VIEWS.map((view) => ({
    view: view.name,
    select: selectOf(view, DUCKDB_TARGET, values),
  }));
}

/**
 * Keeps the views of runs and delete audits in the database file. They hold the folder's path for
 * other programs, such as dbt, and are made again when the folder has moved or a release changes them.
 */
export async function keepHealthViews(connection: DuckDBConnection, folder: string): Promise<void> {
  const emptyAudit = join(folder, EMPTY_AUDIT_KEY);
  if (!existsSync(emptyAudit)) await writeAtomically(folder, emptyAudit, await compress(''));
  const views = HEALTH_VIEWS.map((view) => ({
    name: view.name,
    select: selectOf(view, DUCKDB_TARGET, { folder: folderLiteral(folder) }),
  }));
  const checksum = checksumOf(JSON.stringify(views));
  const stored = await connection.runAndReadAll(duckSql('health-views-checksum'));
  if (stored.getRows()[0]?.[0] === checksum) return;
  await connection.run(duckSql('health-views', { views, checksum }));
}
