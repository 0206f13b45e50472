import { noteStanding } from '../../../storage/state/run-transitions.js';
import type { Table } from '../../../storage/state/table.js';
import type { OtherCopies } from '../../7-publish/publish-step.js';
import type { EngineContext } from '../../context.js';
import { carryCloses } from '../copies/former-copies.js';
import { followSettings, standingOf } from '../copies/standing.js';
import { purgeFormerCopies } from '../purge/former-copies.js';
import { dismissUnlisted } from './dismissal.js';

/** What must be in order before views are made. Undefined where a merge has to come first. */
export async function prepareViews(
  context: EngineContext,
  table: Table,
): Promise<OtherCopies | undefined> {
  const { state, run, entity, settings, ports } = context;
  await dismissUnlisted(context, table);
  if (state.read) return undefined;
  const register = await followSettings(settings, ports);
  noteStanding(run, standingOf(register, entity));
  await purgeFormerCopies(context);
  return { register, lostRows: await carryCloses(context, table) };
}
