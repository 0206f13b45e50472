import { checksumOf } from '../../storage/documents.js';
import type { Table } from '../../storage/state/table.js';
import { annotate } from '../../storage/state/table-transitions.js';
import type { EngineContext } from '../context.js';

export async function markViews(context: EngineContext, table: Table): Promise<void> {
  const { state, run, entity } = context;
  const engine = context.engine();
  if (!engine.markViews) return;
  const mark = `${state.ledgerLength} ${checksumOf(`${run.runId} ${table.viewSettings}`)}`;
  await engine.markViews(entity.view, mark);
  annotate(table, { viewsMark: mark });
}
