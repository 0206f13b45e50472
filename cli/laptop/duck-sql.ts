import { renderSql } from '../../core/warehouse/sql/render.js';

export const DUCKDB_TARGET = {
  dialect: 'duckdb',
  tablesDatabase: 'truecopy_tables',
  viewsDatabase: 'main',
} as const;

export function duckSql(name: string, values: object = {}): string {
  return renderSql(DUCKDB_TARGET, name, values);
}
