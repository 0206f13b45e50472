import { TruecopyError } from '../../../base/errors.js';
import { namesOf, renamedBetween } from '../../../schema/renames.js';
import type { Column, EntitySchema } from '../../../schema/types.js';
import { type Close, propertiesOf } from '../../../storage/closes.js';
import { learn } from '../../../storage/state/company-transitions.js';
import { noteForLater } from '../../../storage/state/entity-transitions.js';
import type { OpenRebuild } from '../../../storage/state/rebuild.js';
import type { StepContext } from '../../context.js';

/** The columns that this rebuild joins with their new names, as the table has them until then. */
function joinedBy({ state }: StepContext, { retyped }: OpenRebuild): (Column & { at: number })[] {
  const schema = state.table?.schema;
  if (!schema || !retyped) return [];
  return renamedBetween(schema, retyped).map((at) => ({ ...(schema.columns[at] as Column), at }));
}

/** A period that was closed with a column's last values would get other figures. */
export function requireCloseToStand(context: StepContext, rebuild: OpenRebuild, close: Close) {
  const { name, periods } = context.entity;
  const used = [...propertiesOf(close), ...(periods?.groupBy ?? [])];
  const isRefilled = (column: Column & { at: number }) =>
    rebuild.schema?.columns[column.at]?.names?.some(
      (each) => rebuild.movedNames?.includes(each) && !namesOf(column).includes(each),
    );
  const stale = joinedBy(context, rebuild).find(
    (column) => isRefilled(column) && isAmong(column, used),
  );
  if (!stale) return;
  throw new TruecopyError(
    'schema-changed',
    `entities.${name}.renamed cannot be applied, and the table is unchanged. ${close.period} was closed with the values that ${stale.source} ` +
      'had when the source renamed it, and its figures must not move. Take the setting out, or give the entity a new `view` name, which starts a new copy. Closed periods stay closed.',
  );
}

const isAmong = (column: Column, written: readonly string[]) =>
  [column.name, ...namesOf(column)].some((name) => written.includes(name));

/**
 * Between the old name's going and the new one's coming, a column keeps values that its hashes
 * leave out. Every row must then be written again.
 */
export function saltedIfStale(context: StepContext, rebuild: OpenRebuild): EntitySchema {
  const schema = rebuild.schema as EntitySchema;
  const isStale = joinedBy(context, rebuild).some(({ at }) => rebuild.kept?.includes(at));
  return isStale ? { ...schema, hashSalt: (schema.hashSalt ?? 0) + 1 } : schema;
}

/** The joined columns are lost no more. Returns what stays decided about the others. */
export function forgetLossesOfRenamed(context: StepContext, rebuild: OpenRebuild) {
  const { state, entity } = context;
  const decided = state.table?.decided;
  const joined = joinedBy(context, rebuild);
  if (joined.length === 0) return decided;
  const isOther = (name: string) => !joined.some(({ source }) => source === name);
  for (const company of Object.values(state.companies)) {
    const lost = Object.entries(company.lost ?? {}).filter(([source]) => isOther(source));
    learn(company, { lost: Object.fromEntries(lost), members: undefined });
  }
  const { date = '', amounts = [], groupBy = [] } = entity.periods ?? {};
  const isReported = ({ at }: { at: number }) =>
    isAmong(rebuild.schema?.columns[at] as Column, [date, ...amounts, ...groupBy]);
  // Edits that the column had missed may restate a closed period.
  if (joined.some(isReported)) noteForLater(state, { reviewedUpToMs: undefined });
  return decided && { ...decided, drops: decided.drops.filter(isOther) };
}
