import type { DuckDBConnection } from '@duckdb/node-api';
import { DUCKDB_TARGET, duckSql } from './duck-sql.js';
import { quotedIdentifier } from './duckdb.js';

/** A person's own views are made again in the current database. Those that reach past its views stay out. */
export async function showOwnObjects(connection: DuckDBConnection, stored: string, ours: string[]) {
  const found = await connection.runAndReadAll(duckSql('history/own-objects', { stored }));
  let waiting = found
    .getRows()
    .filter(([schema, name]) => schema !== DUCKDB_TARGET.viewsDatabase || !ours.includes(`${name}`))
    .map(([schema, name, definition]) =>
      duckSql('history/own-object', {
        stored,
        schema: quotedIdentifier(`${schema}`),
        name: quotedIdentifier(`${name}`),
        definition,
      }),
    );
  // One may read another that comes later.
  for (let before = Infinity; waiting.length < before; ) {
    before = waiting.length;
    const failed: string[] = [];
    for (const each of waiting) await connection.run(each).catch(() => failed.push(each));
    waiting = failed;
  }
}
