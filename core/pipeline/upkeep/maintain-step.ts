import { setMaintenanceDue } from '../../storage/state/run-transitions.js';
import { type Table, tablesOf } from '../../storage/state/table.js';
import { noteMaintained } from '../../storage/state/table-transitions.js';
import { tokenFor } from '../../warehouse/sql/render.js';
import type { EngineContext } from '../context.js';
import { snapshotsOf } from '../table.js';

/** Runs under the lease and between reads, so no audit is waiting on a snapshot. */
export async function maintainStep(context: EngineContext, table: Table): Promise<void> {
  for (const name of tablesOf(table)) {
    await context.engine().maintain(name, tokenFor(`${context.run.runId} maintain ${name}`));
  }
  noteMaintained(table, await snapshotsOf(context, table), context.ports.clock.nowMs());
  setMaintenanceDue(context.run, false);
}
