import type { EntitySchema } from '../schema/types.js';
import { needsHistory } from '../settings/kept.js';
import { checksumOf } from '../storage/documents.js';
import { beginRebuild, dropRebuild } from '../storage/state/entity-transitions.js';
import { batchName, type OpenRebuild } from '../storage/state/rebuild.js';
import type { StepContext } from './context.js';

export function startRebuild(
  { state, run, entity }: StepContext,
  retyped?: EntitySchema,
): OpenRebuild {
  const types = JSON.stringify(retyped);
  const seed = [run.runId, state.table?.name, state.unusedTables?.length, types].join(' ');
  return beginRebuild(state, {
    table: `${entity.view}__${checksumOf(seed).slice(0, 8)}`,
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
