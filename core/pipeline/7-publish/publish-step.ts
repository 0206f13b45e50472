import type { Problem } from '../../base/outcome.js';
import { setHasLeft } from '../../storage/state/entity-transitions.js';
import type { Register } from '../../storage/state/register.js';
import type { Table } from '../../storage/state/table.js';
import { notePublished } from '../../storage/state/table-transitions.js';
import { showsArchivedAt } from '../../warehouse/sql/archive.js';
import { extraViews } from '../../warehouse/views/history-views.js';
import type { EngineContext } from '../context.js';
import { pointFixedName } from '../fixed-name.js';
import { replaceViews } from './replace-views.js';
import { dropUnusedTables, keepTableInUse } from './replaced-tables.js';
import { hasCaughtUp, viewSettingsOf, viewSubjectOf } from './view-settings.js';

/** What the entity's other copies mean for its views. */
export interface OtherCopies {
  readonly register: Register;
  /** One for each former copy whose reported rows are lost. */
  readonly lostRows: readonly Problem[];
}

/** Points the views and the fixed name at the table, then drops the views and tables that are no longer wanted. */
export async function publishStep(
  context: EngineContext,
  table: Table,
  { register, lostRows }: OtherCopies,
): Promise<void> {
  const { state, entity } = context;
  const { views, hasPeriods, faults } = extraViews(viewSubjectOf(context, table));
  if (hasCaughtUp(state, entity)) setHasLeft(state, false);
  await replaceViews(context, table, state.hasLeft ? undefined : views, register);
  await keepTableInUse(context);
  await pointFixedName(context, table);
  await dropUnusedTables(context);
  notePublished(state, table, {
    viewSettings: viewSettingsOf(context),
    showsArchivedAt: showsArchivedAt(entity, table) || undefined,
    viewFaults: [...faults, ...lostRows],
    review: hasPeriods && (table.closes?.length || entity.periods?.watchUnclosed) ? {} : undefined,
  });
}
