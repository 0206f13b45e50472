import { timestampText } from '../../base/clock.js';
import { StatementFailed } from '../../base/errors.js';
import type { Statement } from '../../base/ports.js';
import { historyTableOf } from '../../settings/kept.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { storedColumns, unpartitioned } from '../../warehouse/sql/columns.js';
import { textLiteral } from '../../warehouse/sql/dialect.js';
import { statement } from '../../warehouse/sql/render.js';
import type { Context } from '../context.js';
import { createTable, requireCommit, reshapeTable, tableNameOf } from '../table.js';

/**
 * Appends what the merge changed to the history, once. If that cannot be done, the history has a
 * hole, so the record step has it made again from raw.
 */
export async function historyStep(context: Context, read: OpenRead): Promise<void> {
  const engine = context.engine();
  const table = historyTableOf(tableNameOf(context));
  try {
    if (!read.history?.statement) {
      read.history = { statement: await prepare(context, read, table) };
      await context.save();
    }
    await engine.merge(read.history.statement as Statement, { table, keepsBefore: false });
    const snapshotAfter = await engine.snapshot(table);
    requireCommit(read, table, context.state.table?.snapshots?.[table] ?? null, snapshotAfter);
    read.history.snapshotAfter = snapshotAfter;
    read.history.isDone = true;
  } catch (error) {
    if (!(error instanceof StatementFailed)) throw error;
    context.run.notices.push(`The history could not be added to: ${error.message}`);
    read.history = { isDone: true };
  }
}

async function prepare(context: Context, read: OpenRead, history: string) {
  const engine = context.engine();
  const { runId, loadedAtMs } = read.write as NonNullable<OpenRead['write']>;
  const schema = unpartitioned(read.schema);
  if (!context.state.table) await createTable(context, history, schema);
  else if (!(await engine.columns(history))) throw new StatementFailed(`${history} is gone.`);
  await reshapeTable(context, history, schema);
  const values = {
    table: tableNameOf(context),
    history,
    columns: storedColumns(schema),
    hasDeletes: !!read.confirmation?.tombstones,
    runId: textLiteral(runId),
    loadedAt: timestampText(loadedAtMs),
  };
  return statement(engine, 'history/append', values, read.readId);
}
