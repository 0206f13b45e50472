import type { Statement } from '../../../base/ports.js';
import type { EntitySchema } from '../../../schema/types.js';
import type { OpenRebuild } from '../../../storage/state/rebuild.js';
import type { PartValues } from '../../../warehouse/sql/parts.js';
import { commitParts, planParts } from '../../commit-parts.js';
import type { EngineContext } from '../../context.js';

/** Writes what is left of the rebuild's batch, of so many rows, to one of its tables. */
export async function writeBatch(
  context: EngineContext,
  rebuild: OpenRebuild,
  { table, rows }: { table: string; rows: number },
  statementOf: (part: PartValues) => Statement,
): Promise<void> {
  const { batch, schema, snapshots } = rebuild;
  const parts =
    batch.parts?.[table] ?? planParts(context, rows, schema as EntitySchema, snapshots?.[table]);
  batch.parts = { ...batch.parts, [table]: parts };
  await commitParts(context, table, parts, statementOf);
  rebuild.snapshots = { ...snapshots, [table]: parts.snapshot };
}
