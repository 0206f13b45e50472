import type { GlueClient } from '@aws-sdk/client-glue';
import type { S3Client } from '@aws-sdk/client-s3';
import type { Engine, Statement, TextRow } from '../../core/base/ports.js';
import { statement as statementFrom } from '../../core/warehouse/sql/render.js';
import { type AthenaOptions, AthenaStatements } from './athena-statements.js';
import { GlueTables } from './glue-tables.js';

export interface AthenaEngineOptions extends AthenaOptions {
  readonly glue: GlueClient;
  readonly s3: S3Client;
  readonly tablesDatabase: string;
  readonly viewsDatabase: string;
  readonly tablesLocation: string;
  /** Where names with no database are looked up. Default: `tablesDatabase`. */
  readonly defaultDatabase?: string;
}

/** Iceberg tables in Glue, written by Athena. It lives for one invocation, whose deadline it keeps. */
export class AthenaEngine implements Engine {
  readonly dialect = 'athena';
  readonly tablesDatabase: string;
  readonly viewsDatabase: string;
  readonly tablesLocation: string;
  readonly #statements: AthenaStatements;
  readonly #tables: GlueTables;
  readonly #views: GlueTables;

  constructor(options: AthenaEngineOptions) {
    this.tablesDatabase = options.tablesDatabase;
    this.viewsDatabase = options.viewsDatabase;
    this.tablesLocation = options.tablesLocation;
    this.#statements = new AthenaStatements(
      options,
      options.defaultDatabase ?? options.tablesDatabase,
    );
    this.#tables = new GlueTables(options, options.tablesDatabase);
    this.#views = new GlueTables(options, options.viewsDatabase);
  }

  async *query(statement: Statement): AsyncIterable<TextRow> {
    const queryId = await this.#statements.run(statement);
    for await (const { columns, rows } of this.#statements.results(queryId)) {
      for (const row of rows) {
        yield Object.fromEntries(columns.map(({ Name }, index) => [Name, row[index]]));
      }
    }
  }

  async execute(statement: Statement): Promise<void> {
    await this.#statements.run(statement);
  }

  /** Iceberg keeps the earlier snapshot unasked, so the rows that leave stay readable. */
  merge(statement: Statement): Promise<void> {
    return this.execute(statement);
  }

  columns(table: string): Promise<ReadonlyMap<string, string> | undefined> {
    return this.#tables.columns(table);
  }

  snapshot(table: string): Promise<string | null> {
    return this.#tables.snapshot(table);
  }

  isAt(table: string, snapshot: string | null, pendingToken?: string) {
    return this.#tables.isAt(table, snapshot, pendingToken !== undefined);
  }

  definitionOf(view: string): Promise<string | null> {
    return this.#views.definitionOf(view);
  }

  async maintain(table: string, token: string): Promise<void> {
    for (const name of ['optimize', 'vacuum']) {
      await this.execute(statementFrom(this, name, { table }, token));
    }
    await this.#tables.pruneVersions(table);
  }
}
