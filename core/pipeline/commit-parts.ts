import { StatementFailed } from '../base/errors.js';
import type { Statement } from '../base/ports.js';
import type { EntitySchema } from '../schema/types.js';
import type { Parts } from '../storage/parts.js';
import { type PartValues, partCount, partValues } from '../warehouse/sql/parts.js';
import { commit } from './commit.js';
import type { EngineContext } from './context.js';

export function planParts(
  context: EngineContext,
  rows: number,
  schema: EntitySchema,
  snapshot: string | null = null,
): Parts {
  return { count: partCount(context.engine(), rows, schema), done: 0, snapshot };
}

/** Goes on from the checkpoint until `upTo` parts are in the table. Each statement is stored before it is sent. */
export async function commitParts(
  context: EngineContext,
  table: string,
  parts: Parts,
  statementOf: (part: PartValues) => Statement,
  upTo = parts.count,
): Promise<void> {
  const engine = context.engine();
  while (parts.done < upTo) {
    if (parts.count > 1) context.log(`writing part ${parts.done + 1} of ${parts.count}`);
    parts.pending ??= statementOf(partValues(engine, parts.done, parts.count));
    await context.save();
    const target = { table, keepsBefore: false, snapshotBefore: parts.snapshot };
    await commit(context, parts.pending, target).catch((error) => {
      // Its token leads to that failure for good.
      if (error instanceof StatementFailed) parts.pending = undefined;
      throw error;
    });
    parts.snapshot = await engine.snapshot(table);
    parts.pending = undefined;
    if (++parts.done < parts.count) context.pauseIfOutOfTime();
  }
}

/** Commits every part but the last, and gives that one's statement for the caller to commit. */
export async function commitAllButLast(
  context: EngineContext,
  table: string,
  parts: Parts,
  statementOf: (part: PartValues) => Statement,
): Promise<Statement> {
  await commitParts(context, table, parts, statementOf, parts.count - 1);
  return statementOf(partValues(context.engine(), parts.done, parts.count));
}

/** Whether the table is as the checkpoint has it, and has neither gone on nor gone back. */
export async function isAsLeft(
  context: EngineContext,
  table: string,
  parts: Pick<Parts, 'snapshot' | 'pending'>,
) {
  return (await context.engine().isAt(table, parts.snapshot, parts.pending?.token)) === true;
}
