import { grownFor, withColumn } from '../../schema/growth.js';
import { renamedBetween } from '../../schema/renames.js';
import { type EntitySchema, UNDECLARED_DECIMAL } from '../../schema/types.js';
import { seenIn } from '../../schema/value-watch.js';
import { TooManyDigits } from '../../schema/values.js';
import { retypingNotice, widensInPlace } from '../../settings/evolve.js';
import { type OpenRead, stagedRowsOf } from '../../storage/read/open-read.js';
import { noteForLater } from '../../storage/state/entity-transitions.js';
import { unpublish } from '../../storage/state/table-transitions.js';
import { countStaged, preflight } from '../2-plan/preflight.js';
import type { EngineContext, StepContext } from '../context.js';
import { abandonRebuild, startRebuild } from '../start-rebuild.js';
import { rebuildStep } from './rebuild/rebuild-step.js';

/**
 * Gives the table the scales that the read's values needed. Iceberg cannot change one in place, so
 * the table is rebuilt while the staged rows wait: they are text, and no hash depends on a type.
 * Resolves to false where the read must be made again.
 */
export async function makeRoom(context: EngineContext, read: OpenRead): Promise<boolean> {
  const { state, run, entity } = context;
  while (state.table) {
    const { schema } = state.table;
    const grown = schema.columns.flatMap((old, at) => {
      const { type, grownFrom } = read.schema.columns[at] ?? old;
      return grownFrom && type !== old.type ? [{ old, now: { ...old, type, grownFrom } }] : [];
    });
    const needsRebuild = grown.some(({ old, now }) => !widensInPlace(old.type, now.type));
    if (needsRebuild) {
      const retyped = grown.map(({ now }) => now).reduce<EntitySchema>(withColumn, schema);
      if (!state.rebuild) startRebuild(context, retyped);
      if (!(await rebuildUnlessTooLarge(context))) return false;
      // A rebuild may outlast the staged files, and a merge of none would succeed.
      preflight(context, stagedRowsOf(read), await countStaged(context, read.readId));
    }
    const notices = grown.map(({ old, now }) => retypingNotice(entity, old, now));
    run.notices.push(...notices.filter((notice) => !run.notices.includes(notice)));
    if (!needsRebuild) break;
  }
  return true;
}

/** Raw may hold a larger number than the state knows of, which leaves less room after the point. */
async function rebuildUnlessTooLarge(context: EngineContext): Promise<boolean> {
  const { state } = context;
  try {
    await rebuildStep(context);
    return true;
  } catch (error) {
    const misfit = misfitIn(error);
    const { seenValues = {} } = state;
    noteForLater(state, { seenValues });
    const seen = misfit && seenIn(seenValues, misfit.column);
    if (!seen || misfit.digits.whole <= (seen.wholeDigits ?? 0)) throw error;
    seen.wholeDigits = misfit.digits.whole;
    abandonRebuild(context);
    if (state.table) unpublish(state.table);
    return false;
  }
}

/** A column that is converted to a decimal with no scale, or joined with its new name, grows by the values in raw. */
export function restartsWider(context: StepContext, error: unknown): boolean {
  const { rebuild, table } = context.state;
  const retyped = rebuild?.retyped;
  const misfit = misfitIn(error);
  if (!retyped || !misfit) return false;
  const { column, digits } = misfit;
  const grown = grownFor(column, digits);
  const joined = table ? renamedBetween(table.schema, retyped) : [];
  const isJoined = joined.some((at) => retyped.columns[at]?.name === column.name);
  if (!grown || !(isJoined || grown.grownFrom === UNDECLARED_DECIMAL)) return false;
  abandonRebuild(context);
  startRebuild(context, withColumn(retyped, grown));
  return true;
}

function misfitIn(error: unknown): TooManyDigits | undefined {
  return error instanceof Error && error.cause instanceof TooManyDigits ? error.cause : undefined;
}
