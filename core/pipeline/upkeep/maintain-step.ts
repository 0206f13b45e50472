import { type Table, tablesOf } from '../../storage/state/table.js';
import { tokenFor } from '../../warehouse/sql/render.js';
import type { Context } from '../context.js';
import { snapshotsOf } from '../table.js';

/** Runs under the lease and between reads, so no audit is waiting on a snapshot. */
export async function maintainStep(context: Context): Promise<void> {
  const table = context.state.table as Table;
  for (const name of tablesOf(table)) {
    await context.engine().maintain(name, tokenFor(`${context.run.runId} maintain ${name}`));
  }
  table.snapshots = await snapshotsOf(context, table);
  table.maintainedAtMs = context.ports.clock.nowMs();
  table.commitsSinceMaintenance = 0;
  context.run.isMaintenanceDue = false;
}
