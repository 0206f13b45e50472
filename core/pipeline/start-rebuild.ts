import type { EntitySchema } from '../schema/types.js';
import { needsHistory } from '../settings/kept.js';
import { checksumOf } from '../storage/documents.js';
import { batchName, type OpenRebuild } from '../storage/state/rebuild.js';
import { tablesOf } from '../storage/state/table.js';
import type { Context } from './context.js';

export function startRebuild({ state, run, entity }: Context, retyped?: EntitySchema): OpenRebuild {
  const types = JSON.stringify(retyped);
  const seed = [run.runId, state.table?.name, state.unusedTables?.length, types].join(' ');
  state.rebuild = {
    table: `${entity.view}__${checksumOf(seed).slice(0, 8)}`,
    hasHistory: needsHistory(entity),
    loadedAtMs: 0,
    retyped,
    entry: 1,
    segmentsStaged: 0,
    batch: { number: 1, stagedRows: 0 },
  };
  return state.rebuild;
}

export function abandonRebuild(context: Context): void {
  const { state } = context;
  if (!state.rebuild) return;
  state.unusedTables = [
    ...(state.unusedTables ?? []),
    ...tablesOf({ ...state.rebuild, name: state.rebuild.table }),
  ];
  context.releaseBatch(batchName(state.rebuild));
  state.rebuild = undefined;
}
