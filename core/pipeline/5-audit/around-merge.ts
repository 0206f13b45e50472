import type { WrittenRead } from '../../storage/read/open-read.js';
import { inPartitions } from '../../warehouse/sql/partitions.js';
import type { EngineContext } from '../context.js';
import { tableNameOf } from '../table.js';

/**
 * The values of sql/table-before.sql and table-after.sql. A merge can take a row only from the
 * partitions that it opened, so no others are read, unless another writer has committed too.
 */
export async function aroundMerge(context: EngineContext, read: WrittenRead) {
  const engine = context.engine();
  const table = tableNameOf(context);
  const { snapshotBefore, statement } = read.write;
  const snapshotAfter = await engine.snapshot(table);
  const { partitions } = read;
  // A row whose creation time changed has moved to another partition, and not left.
  const { destinations } = read.finalCensus ?? read.census;
  const isConfined =
    partitions && destinations && (await engine.isAt(table, snapshotBefore, statement.token));
  const confinedTo = isConfined && inPartitions([...new Set([...partitions, ...destinations])]);
  return { table, snapshotBefore, snapshotAfter, confinedTo };
}
