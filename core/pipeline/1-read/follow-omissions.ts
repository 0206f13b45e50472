import { isDeepStrictEqual } from 'node:util';
import type { EntitySchema } from '../../schema/types.js';
import {
  NO_OMISSIONS,
  type Omissions,
  omissionsOf,
  omitsAnything,
  reachOf,
} from '../../settings/omissions.js';
import { checkNotNeeded } from '../../source/needed-columns.js';
import type { EntityState } from '../../storage/state/entity.js';
import type { Context } from '../context.js';

type Subject = Pick<Context, 'entity' | 'settings'>;

export function omissionsNow({ entity, settings }: Subject): Omissions {
  return omissionsOf(entity, settings.entities);
}

/** Throws where they would empty a column that a closed period or the key needs. */
export function omissionsToReplay(context: Context): Omissions {
  const { entity, state } = context;
  const omissions = omissionsNow(context);
  const schema = state.rebuild?.schema;
  if (schema) checkNotNeeded(entity, omissions, { schema, closes: state.table?.closes });
  return omissions;
}

/** Notes a change. The purge itself waits for a merge or a rebuild that is under way. */
export function followOmissions(context: Context): void {
  const { state } = context;
  const [earlier, now] = [state.omissions ?? NO_OMISSIONS, omissionsNow(context)];
  if (isDeepStrictEqual(earlier, now)) return;
  const isMixed = state.rebuild ?? state.purge?.staleTable;
  state.purge = { earlier: isMixed ? undefined : (state.purge ?? { earlier }).earlier };
  state.omissions = omitsAnything(now) ? now : undefined;
}

/** Once the new table stands, its views are published first, which drops the old one. */
export function isPurgeDue({ purge, rebuild, table }: EntityState): boolean {
  if (!purge || rebuild) return false;
  return !table || table.isPublished || table.name === (purge.staleTable ?? table.name);
}

/** Whether a table of this schema holds other values under the one than under the other. */
export function differIn(schema: EntitySchema, earlier: Omissions | undefined, now: Omissions) {
  return !earlier || !isDeepStrictEqual(reachOf(earlier, schema), reachOf(now, schema));
}

/** Whether the table still holds what other settings left in it. */
export function awaitsPurge(context: Subject, { table, purge, omissions }: EntityState): boolean {
  if (!table) return false;
  return !!purge || differIn(table.schema, omissions ?? NO_OMISSIONS, omissionsNow(context));
}
