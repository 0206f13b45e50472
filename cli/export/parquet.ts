import type { DuckDBConnection } from '@duckdb/node-api';
import { messageOf, SettingsError } from '../../core/base/errors.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import { DuckDBInstance, quotedIdentifier } from '../laptop/duckdb.js';
import type { FileRow, TableFile } from './table-file.js';

const READER_MEMORY = '512MB';

export async function openParquet(file: string): Promise<TableFile> {
  // The name is taken for a glob pattern.
  const table = `read_parquet(${textLiteral(file.replace(/[*?[]/g, '[$&]'))}, hive_partitioning = false)`;
  const columns: (string | null)[][] = [];
  for await (const row of select(
    file,
    `SELECT column_name, column_type FROM (DESCRIBE FROM ${table})`,
  )) {
    columns.push(row);
  }
  const values = columns.map(([name, type]) => asText(quotedIdentifier(`${name}`), `${type}`));
  async function* rows(): AsyncIterable<FileRow> {
    let line = 0;
    for await (const cells of select(file, `SELECT ${values.join(', ')} FROM ${table}`)) {
      yield { cells, line: ++line };
    }
  }
  return { header: columns.map(([name]) => `${name}`), isLoose: false, rows };
}

function asText(column: string, type: string): string {
  if (type === 'BLOB') return `to_base64(${column})`;
  const isNested = /^(STRUCT|MAP)|\]$/.test(type);
  return `CAST(${isNested ? `to_json(${column})` : column} AS varchar)`;
}

async function* select(file: string, sql: string): AsyncIterable<(string | null)[]> {
  const options = { memory_limit: READER_MEMORY, autoinstall_known_extensions: 'false' };
  const database = await DuckDBInstance.create(':memory:', options);
  let connection: DuckDBConnection | undefined;
  try {
    connection = await database.connect();
    await connection.run("SET TimeZone = 'UTC'");
    for await (const rows of (await connection.stream(sql)).yieldRows()) {
      yield* rows as (string | null)[][];
    }
  } catch (cause) {
    const [reason] = messageOf(cause).split('\n');
    throw new SettingsError(`${file} cannot be read as Parquet. ${reason}`, { cause });
  } finally {
    connection?.closeSync();
    database.closeSync();
  }
}
