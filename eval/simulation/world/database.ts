import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { DuckDbEngine } from '../../../cli/laptop/duckdb-engine.js';
import type { Statement, TextRow } from '../../../core/base/ports.js';
import { renderSql } from '../../../core/warehouse/sql/render.js';

const MEMORY_FOLDER = '/dev/shm';

/** The laptop's own engine, in memory and on one thread, shared by all seeds and emptied between them. */
export class Database {
  readonly folder = mkdtempSync(
    join(existsSync(MEMORY_FOLDER) ? MEMORY_FOLDER : tmpdir(), 'truecopy-simulation-'),
  );
  readonly engine: DuckDbEngine;
  readonly #onlooker: DuckDBConnection;

  private constructor(scratch: DuckDBInstance, onlooker: DuckDBConnection) {
    this.#onlooker = onlooker;
    this.engine = new DuckDbEngine({ folder: this.folder, log: () => {}, scratch });
  }

  static async open(): Promise<Database> {
    const scratch = await DuckDBInstance.create(':memory:', {
      threads: '1',
      async_threads: '0',
      enable_external_file_cache: 'false',
    });
    const onlooker = await scratch.connect();
    // On a few dozen rows, planning a statement well takes longer than running it badly.
    await onlooker.run('SET GLOBAL enable_optimizer = false');
    return new Database(scratch, onlooker);
  }

  /** A query of the checker's, as a person would send it. */
  async view(sql: string): Promise<TextRow[]> {
    const result = await this.#onlooker.runAndReadAll(sql);
    const names = result.columnNames();
    return result
      .getRows()
      .map((row) =>
        Object.fromEntries(names.map((name, at) => [name, row[at]?.toString() ?? null])),
      );
  }

  async rows(statement: Statement): Promise<TextRow[]> {
    const rows: TextRow[] = [];
    for await (const row of this.engine.query(statement)) rows.push(row);
    return rows;
  }

  discardStaged(): void {
    rmSync(join(this.folder, 'staged'), { recursive: true, force: true });
  }

  async dropAll(views: Iterable<string>): Promise<void> {
    const statements = [
      ...[...views].map((view) => `DROP VIEW IF EXISTS "${view}"`),
      `DROP SCHEMA "${this.engine.tablesDatabase}" CASCADE`,
      renderSql(this.engine, 'open', {}),
    ];
    await this.engine.execute({ sql: statements.join(';\n'), token: '' });
  }

  async close(): Promise<void> {
    this.#onlooker.closeSync();
    await this.engine.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
