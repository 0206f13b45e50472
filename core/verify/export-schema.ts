import { TruecopyError } from '../base/errors.js';
import type { Ports } from '../base/ports.js';
import { describeEntity } from '../pipeline/1-read/describe.js';
import { Context } from '../pipeline/context.js';
import type { EntitySchema } from '../schema/types.js';
import { evolveSchema } from '../settings/evolve.js';
import type { EntitySettings, Settings } from '../settings/settings.js';
import { readEntityState } from '../storage/state/load.js';
import { startState } from '../storage/verify/progress.js';

/** The columns by which to read an export: the source's own where it can be asked, else the copy's. */
export async function schemaForExport(
  settings: Settings,
  entity: EntitySettings,
  ports: Ports,
  runId: string,
): Promise<EntitySchema> {
  const copy = await readEntityState(entity.view, ports);
  const { table } = copy;
  if (ports.source) {
    const state = startState({ runId, entity: entity.name }, ports.clock.nowMs());
    const unsaved = { state, run: state.run, version: undefined, deadlineMs: Infinity };
    const context = new Context({ settings, entity, ports, ...unsaved });
    return evolveSchema(table, await describeEntity(context, copy), entity).schema;
  }
  if (table) return table.schema;
  throw new TruecopyError(
    'table-missing',
    `The deployment does not know the columns of ${entity.name} yet. Run \`truecopy sync --aws\` first, or leave out --aws.`,
  );
}
