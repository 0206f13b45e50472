import type { DuckDBConnection } from '@duckdb/node-api';
import { messageOf } from '../../core/base/errors.js';
import type { TableMarks } from '../../core/pipeline/upkeep/recover/check-tables.js';
import { duckSql } from './duck-sql.js';

/** By the table's name. Both are null until its first merge. */
export type Commits = Record<string, Commit>;

interface Commit {
  readonly token: string | null;
  readonly number: string | null;
  /** Another program has changed the rows since. */
  readonly isEdited?: true;
}

export const nameOfViewsMark = (view: string) => `views of ${view}`;

export async function readCommits(connection: DuckDBConnection): Promise<Commits> {
  const result = await connection.runAndReadAll(duckSql('commits')).catch((error) => {
    // The file holds no copy yet.
    if (!messageOf(error).startsWith('Catalog Error')) throw error;
  });
  const rows = result?.getRowObjects() ?? [];
  return Object.fromEntries(rows.map(({ name, ...commit }) => [name, commit]));
}

/** An edit stays with its table until a rebuild replaces that. */
export function withEdits(commits: Commits, earlier: Commits = {}): Commits {
  const edited = Object.entries(earlier).filter(
    ([name, { isEdited }]) => isEdited && name in commits,
  );
  return { ...commits, ...Object.fromEntries(edited) };
}

export function marksOf(commits: Commits): Required<Omit<TableMarks, 'definitionOf'>> {
  const commitOf = (name: string) => (Object.hasOwn(commits, name) ? commits[name] : undefined);
  return {
    async isAt(table, snapshot, pendingToken) {
      const commit = commitOf(table);
      if (commit?.isEdited) return false;
      return commit && (commit.number === snapshot || commit.token === pendingToken);
    },
    markOfViews: async (view) => commitOf(nameOfViewsMark(view))?.token ?? undefined,
  };
}
