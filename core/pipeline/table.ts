import { timestampText } from '../base/clock.js';
import { StatementFailed, TruecopyError } from '../base/errors.js';
import type { EntitySchema } from '../schema/types.js';
import { fixedNameOf } from '../storage/layout.js';
import type { OpenRead } from '../storage/read/open-read.js';
import { tableNameIn } from '../storage/state/entity.js';
import { type Snapshots, type Table, tablesOf } from '../storage/state/table.js';
import { storedColumns } from '../warehouse/sql/columns.js';
import { SPELLINGS } from '../warehouse/sql/dialect.js';
import { PARTITION_COLUMN } from '../warehouse/sql/partitions.js';
import { rowsOf, statement } from '../warehouse/sql/render.js';
import type { EngineContext, StepContext } from './context.js';

export function tableNameOf({ state, entity }: StepContext): string {
  return tableNameIn(state, entity.view);
}

export async function snapshotsOf(
  context: EngineContext,
  table: Pick<Table, 'name' | 'hasHistory'>,
): Promise<Snapshots> {
  const snapshots: Snapshots = {};
  for (const name of tablesOf(table)) snapshots[name] = await context.engine().snapshot(name);
  return snapshots;
}

export function execute(context: EngineContext, name: string, values: object): Promise<void> {
  const engine = context.engine();
  const seed = `${context.run.runId} ${context.state.readsOpened} ${context.state.ledgerLength}`;
  return engine.execute(statement(engine, name, values, seed));
}

export function createTable(
  context: EngineContext,
  table: string,
  schema: EntitySchema,
): Promise<void> {
  const { ddlType } = SPELLINGS[context.engine().dialect];
  const columns = storedColumns(schema).map(({ name, type }) => ({ name, type: ddlType(type) }));
  const partitionColumn = schema.partitionedBy && PARTITION_COLUMN;
  return execute(context, 'create-table', { table, columns, partitionColumn });
}

/** Athena's DROP TABLE can stop at a time limit, and leave the table's entry or its files. */
export async function dropTable(context: EngineContext, table: string): Promise<void> {
  const engine = context.engine();
  // The statement would delete the files of the table that a fixed name shows.
  if (engine.upkeep && table.endsWith(fixedNameOf(''))) return engine.upkeep.removeRemains(table);
  try {
    await execute(context, 'drop-table', { table });
    // The statement may have been an earlier one, and the table made again since.
    if (!engine.upkeep || (await engine.columns(table))) return;
  } catch (error) {
    if (!engine.upkeep || !(error instanceof StatementFailed)) throw error;
    context.run.notices.push(
      `${table} could not be dropped, so its entry and its files are deleted directly. ${error.message}`,
    );
  }
  await engine.upkeep.removeRemains(table);
}

/** Athena answers a token that it knows with its first success, though the table was rolled back since. */
export function requireCommit(
  { census, finalCensus = census }: OpenRead,
  table: string,
  snapshotBefore: string | null,
  snapshotAfter: string | null,
): void {
  const { inserted = 0, updated = 0, deleted = 0 } = finalCensus ?? {};
  if (inserted + updated + deleted === 0 || snapshotAfter !== snapshotBefore) return;
  throw new StatementFailed(`The engine reports a merge that ${table} does not hold.`);
}

export function tableGone(view: string): TruecopyError {
  const message = `The table behind ${view} is gone. \`truecopy rebuild\` restores it from raw.`;
  return new TruecopyError('table-missing', message);
}

/** Makes the table on first sight. One that has since vanished is never made again empty. */
export async function requireTable(context: EngineContext, read: OpenRead): Promise<void> {
  const table = tableNameOf(context);
  const existing = await context.engine().columns(table);
  if (context.state.table) {
    if (existing) return;
    throw tableGone(context.entity.view);
  }
  // A first load that failed may have left an empty table of another shape.
  const columns = storedColumns(read.schema);
  const fits = columns.every(({ name, type }) => existing?.get(name) === type);
  if (existing && !fits) await dropTable(context, table);
  if (!fits) await createTable(context, table, read.schema);
}

/** Adds and widens columns until the table can hold `schema`. */
export async function reshapeTable(
  context: EngineContext,
  table: string,
  schema: EntitySchema,
): Promise<void> {
  const engine = context.engine();
  const existing = await engine.columns(table);
  for (const { name, type } of storedColumns(schema)) {
    if (existing?.get(name) === type) continue;
    const values = { table, name, type: SPELLINGS[engine.dialect].ddlType(type) };
    const alter = (template: string, isBare = false) =>
      execute(context, template, { ...values, isBare }).catch(async (error) => {
        // It may have failed after its commit.
        const isThere = async () => (await engine.columns(table))?.get(name) === type;
        if (!(error instanceof StatementFailed && (await isThere()))) throw error;
      });
    if (!existing?.has(name)) await alter('add-column');
    else {
      await alter('widen-column').catch((error) =>
        error instanceof StatementFailed ? alter('widen-column', true) : Promise.reject(error),
      );
    }
  }
}

/** The table's rows, and how many of them were merged at that time and after it. */
export async function countLoads(
  context: EngineContext,
  table: string,
  loadedAtMs: number,
  { database = context.engine().tablesDatabase, hasArchived = false } = {},
) {
  const engine = context.engine();
  const values = { database, table, hasArchived, loadedAt: timestampText(loadedAtMs) };
  const query = statement(engine, 'health/count-loads', values, context.run.runId);
  const [row] = await rowsOf(engine, query);
  return {
    rows: Number(row?.live_rows),
    archivedRows: hasArchived ? Number(row?.archived_rows) : undefined,
    rowsThen: Number(row?.rows_then),
    rowsLater: Number(row?.rows_later),
  };
}
