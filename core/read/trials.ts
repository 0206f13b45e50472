import { defends } from '../defences.js';
import type { Context } from '../flow/context.js';
import type { Manner } from '../source/source.js';
import type { Route } from './cursor.js';
import { type OpenRead, pagedSlices } from './open-read.js';
import { type Readers, Trial } from './trial.js';
import { filterShiftMs } from './trial-of-filter.js';
import { skipsFirstPage } from './trial-of-first-page.js';
import { checkKey } from './trial-of-key.js';
import { fleetingMembers, namedColumns } from './trial-of-members.js';

/** What a few requests by another way showed of a finished read. Its own pages could not show it. */
export interface Trials {
  /** How far before a row's stamp a filter must start to bring it; null where no start does. */
  readonly filterShiftMs?: number | null;
  readonly skipsFirstPage?: boolean;
  /** The read left values out that come when it is asked in this manner. */
  readonly manner?: Manner;
  /** Pointers to undeclared members that differ in each reply, though their rows do not change. */
  readonly fleeting?: readonly string[];
}

export async function runTrials(
  context: Context,
  read: OpenRead,
  route: Route,
  readers: Readers,
): Promise<Trials> {
  const trial = new Trial(context, read, route.collection, readers);
  const triesReads = defends(context.ports, 'read-evidence');
  const triesValues = defends(context.ports, 'value-evidence');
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
