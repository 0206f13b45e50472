import type { EntitySchema } from '../schema/types.js';
import { needsHistory } from '../settings/kept.js';
import { checksumOf } from '../storage/documents.js';
import { beginRebuild, dropRebuild } from '../storage/state/entity-transitions.js';
import { batchName, type OpenRebuild } from '../storage/state/rebuild.js';
import type { StepContext } from './context.js';

/** For a table that is filled out of every reader's sight. */
export function newTableName({ state, run, entity }: StepContext, purpose?: string): string {
  const seed = [run.runId, state.table?.name, state.unusedTables?.length, purpose].join(' ');
  return `${entity.view}__${checksumOf(seed).slice(0, 8)}`;
}

export function startRebuild(context: StepContext, retyped?: EntitySchema): OpenRebuild {
  const { state, entity } = context;
  return beginRebuild(state, {
    table: newTableName(context, JSON.stringify(retyped)),
    hasHistory: needsHistory(entity),
    loadedAtMs: 0,
    retyped,
    entry: 1,
    segmentsStaged: 0,
    batch: { number: 1, stagedRows: 0 },
  });
}

export function abandonRebuild(context: StepContext): void {
  const { state } = context;
  if (!state.rebuild) return;
  context.releaseBatch(batchName(state.rebuild));
  dropRebuild(state, state.rebuild);
}
