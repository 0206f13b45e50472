import type { Trials } from '../../storage/read/evidence.js';
import { type OpenRead, pagedSlices } from '../../storage/read/open-read.js';
import type { SourceContext } from '../context.js';
import type { Route } from './route.js';
import { type Readers, Trial } from './trial.js';
import { filterShiftMs } from './trial-of-filter.js';
import { skipsFirstPage } from './trial-of-first-page.js';
import { checkKey } from './trial-of-key.js';
import { fleetingMembers, namedColumns } from './trial-of-members.js';

export async function runTrials(
  context: SourceContext,
  read: OpenRead,
  route: Route,
  readers: Readers,
): Promise<Trials> {
  const trial = new Trial(context, read, route.collection, readers);
  try {
    if (read.kind === 'incremental') await checkKey(trial);
    if (read.kind !== 'sweep' || pagedSlices(read).length === 0) return {};
    return {
      manner: await namedColumns(trial),
      fleeting: await fleetingMembers(trial),
      skipsFirstPage: await skipsFirstPage(trial),
      filterShiftMs: await filterShiftMs(trial),
    };
  } finally {
    await trial.store();
  }
}
