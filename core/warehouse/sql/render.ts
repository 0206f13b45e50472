import { hash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import Mustache from 'mustache';
import type { Dialect, Engine, Statement, TextRow } from '../../base/ports.js';
import { ARCHIVED_HASH } from '../../storage/staged-line.js';

const SQL_FOLDER = dirname(createRequire(import.meta.url).resolve('#sql/merge.sql'));
const templates = new Map<string, string>();

/** A dialect's own file where it has one, else the shared one. */
function template(dialect: Dialect, name: string): string {
  const own = join(SQL_FOLDER, dialect, `${name}.sql`);
  let text = templates.get(own);
  if (text === undefined) {
    text = readFileSync(existsSync(own) ? own : join(SQL_FOLDER, `${name}.sql`), 'utf8');
    templates.set(own, text);
  }
  return text;
}

type Target = Pick<Engine, 'dialect' | 'tablesDatabase' | 'viewsDatabase' | 'tablesLocation'>;

/**
 * Fills a file of sql/. Values go in as they are: names are checked where they are made, and any
 * other text must come through `textLiteral`.
 */
export function renderSql(engine: Target, name: string, values: object): string {
  const { dialect, tablesDatabase, viewsDatabase, tablesLocation } = engine;
  return Mustache.render(
    template(dialect, name),
    {
      tablesDatabase,
      viewsDatabase,
      tablesLocation,
      archivedHash: `'${ARCHIVED_HASH}'`,
      ...values,
    },
    (partial) => template(dialect, partial),
    { escape: String },
  ).trim();
}

/** The same `seed` and text give the same token, so a step that runs again rejoins its statement. */
export function statement(engine: Target, name: string, values: object, seed: string): Statement {
  const sql = renderSql(engine, name, values);
  return { sql, token: tokenFor(`${seed}\n${sql}`) };
}

/** For results that are known to be small. */
export async function rowsOf(engine: Engine, query: Statement): Promise<TextRow[]> {
  const rows: TextRow[] = [];
  for await (const row of engine.query(query)) rows.push(row);
  return rows;
}

export function tokenFor(text: string): string {
  return hash('sha256', text);
}
