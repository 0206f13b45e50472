import { StatementFailed } from '../../base/errors.js';
import { counted } from '../../base/wording.js';
import { firstTableOf } from '../../storage/layout.js';
import type { CountedRead, Dating, Load, OpenRead } from '../../storage/read/open-read.js';
import { dropLoad } from '../../storage/state/entity-transitions.js';
import { unsettled } from '../commit.js';
import { isAsLeft, planParts } from '../commit-parts.js';
import type { EngineContext } from '../context.js';
import { newTableName } from '../start-rebuild.js';
import { countLoads, createTable, dropTable } from '../table.js';

/**
 * A first load that is too large for one statement fills a new table, as a rebuild does, which no
 * view names until it is whole. Undefined for any other read.
 */
export async function openLoad(
  context: EngineContext,
  read: CountedRead,
  dating: Dating,
): Promise<Load | undefined> {
  const { state, run, entity } = context;
  if (state.table) return undefined;
  if (read.load?.isMade && !(await isAsLeft(context, read.load.table, read.load.parts))) {
    dropLoad(state);
    run.notices.push('A half loaded table is not as it was left, so it is filled again.');
  }
  if (!read.load) {
    const parts = planParts(context, read.census.inserted, read.schema);
    if (parts.count === 1) return undefined;
    read.load = { table: newTableName(context, read.readId), dating, parts };
    await context.save();
  }
  if (!read.load.isMade) {
    // The plan has counted the batch against that one, which is empty.
    await dropTable(context, firstTableOf(entity.view));
    await createTable(context, read.load.table, read.schema);
    read.load.isMade = true;
  }
  return read.load;
}

/** No statement says how many rows it wrote, and a part whose staged files are gone writes none. */
export async function requireEveryPart(
  context: EngineContext,
  { census }: OpenRead,
  { dating }: Load,
  table: string,
  onMismatch?: () => void,
): Promise<void> {
  const { rows, rowsThen } = await countLoads(context, table, dating.loadedAtMs).catch(unsettled);
  if (rows === census?.inserted && rowsThen === rows) return;
  onMismatch?.();
  throw new StatementFailed(
    `${table} was loaded in parts and has ${counted(rows, 'row')}, not ${census?.inserted}, so it is not used.`,
  );
}
