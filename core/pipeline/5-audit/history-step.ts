import { timestampText } from '../../base/clock.js';
import { StatementFailed } from '../../base/errors.js';
import { historyTableOf } from '../../settings/kept.js';
import type { WrittenRead } from '../../storage/read/open-read.js';
import { storedColumns, unpartitioned } from '../../warehouse/sql/columns.js';
import { textLiteral } from '../../warehouse/sql/dialect.js';
import type { PartValues } from '../../warehouse/sql/parts.js';
import { statement } from '../../warehouse/sql/render.js';
import { requireEveryPart } from '../4-merge/first-load.js';
import { commit } from '../commit.js';
import { commitAllButLast, planParts } from '../commit-parts.js';
import type { EngineContext } from '../context.js';
import { createTable, requireCommit, reshapeTable, tableNameOf } from '../table.js';
import { aroundMerge } from './around-merge.js';

/**
 * Appends what the merge changed to the history, once. If that cannot be done, the history has a
 * hole, so the record step has it made again from raw.
 */
export async function historyStep(context: EngineContext, read: WrittenRead): Promise<void> {
  const engine = context.engine();
  const table = historyTableOf(tableNameOf(context));
  try {
    const append = read.history?.statement ?? (await storeAppend(context, read, table));
    const { load } = read;
    const snapshotBefore =
      load?.historyParts?.snapshot ?? context.state.table?.snapshots?.[table] ?? null;
    const { inserted, updated, deleted } = read.finalCensus ?? read.census;
    const expected = { loadedAtMs: read.write.loadedAtMs, rowsThen: inserted + updated + deleted };
    await commit(context, append, { table, keepsBefore: false, snapshotBefore }, expected);
    const snapshotAfter = await engine.snapshot(table);
    if (load) await requireEveryPart(context, read, load, table);
    else requireCommit(read, table, snapshotBefore, snapshotAfter);
    read.history = { statement: append, snapshotAfter, isDone: true };
  } catch (error) {
    if (!(error instanceof StatementFailed)) throw error;
    context.run.notices.push(`The history could not be added to: ${error.message}`);
    read.history = { isDone: true };
  }
}

async function storeAppend(context: EngineContext, read: WrittenRead, history: string) {
  const engine = context.engine();
  const { runId, loadedAtMs } = read.write;
  const schema = unpartitioned(read.schema);
  if (!context.state.table) await createTable(context, history, schema);
  else if (!(await engine.columns(history))) throw new StatementFailed(`${history} is gone.`);
  await reshapeTable(context, history, schema);
  const hasDeletes = !!read.confirmation?.tombstones;
  const values = {
    ...(hasDeletes && read.partitions && (await aroundMerge(context, read))),
    table: tableNameOf(context),
    history,
    columns: storedColumns(schema),
    hasDeletes,
    runId: textLiteral(runId),
    loadedAt: timestampText(loadedAtMs),
  };
  const appendOf = (part?: PartValues) =>
    statement(engine, 'history/append', { ...values, part }, read.readId);
  const { load } = read;
  if (load) load.historyParts ??= planParts(context, read.census.inserted, schema);
  const append = load?.historyParts
    ? await commitAllButLast(context, history, load.historyParts, appendOf)
    : appendOf();
  read.history = { statement: append };
  await context.save();
  return append;
}
