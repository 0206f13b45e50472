import { isGuarded } from '../../base/guards.js';
import type { Trials } from '../../storage/read/evidence.js';
import { type OpenRead, pagedSlices } from '../../storage/read/open-read.js';
import type { Context } from '../context.js';
import type { Route } from './route.js';
import { type Readers, Trial } from './trial.js';
import { filterShiftMs } from './trial-of-filter.js';
import { skipsFirstPage } from './trial-of-first-page.js';
import { checkKey } from './trial-of-key.js';
import { fleetingMembers, namedColumns } from './trial-of-members.js';

export async function runTrials(
  context: Context,
  read: OpenRead,
  route: Route,
  readers: Readers,
): Promise<Trials> {
  const trial = new Trial(context, read, route.collection, readers);
  const triesReads = isGuarded(context.ports, 'read-evidence');
  const triesValues = isGuarded(context.ports, 'value-evidence');
  try {
    if (read.kind === 'incremental' && triesReads) await checkKey(trial);
    if (read.kind !== 'sweep' || pagedSlices(read).length === 0) return {};
    return {
      manner: triesValues ? await namedColumns(trial) : undefined,
      fleeting: await fleetingMembers(trial),
      skipsFirstPage: triesReads && (await skipsFirstPage(trial)),
      filterShiftMs: triesReads ? await filterShiftMs(trial) : undefined,
    };
  } finally {
    await trial.store();
  }
}
