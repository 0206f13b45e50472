import { isoTime } from '../../base/clock.js';
import { Damaged } from '../../base/errors.js';
import type { Ports } from '../../base/ports.js';
import { lookAtAudits } from '../../pipeline/upkeep/recover/check-audits.js';
import { isBehindCommitLog } from '../../pipeline/upkeep/recover/check-raw.js';
import { futureTimeIn } from '../../pipeline/upkeep/recover/clock.js';
import type { EntitySettings } from '../../settings/settings.js';
import type { EntityState } from '../../storage/state/entity.js';
import { loadEntityState, SYNC_REMAKES_STATE } from '../../storage/state/load.js';
import type { OpenItem } from './open-items.js';

/** For `catch`: lists a damaged document, and goes on without it. */
export function noteDamage(open: OpenItem[], command: string) {
  return (error: unknown): undefined => {
    if (!(error instanceof Damaged)) throw error;
    open.push({ code: 'raw-damaged', message: error.message, command });
  };
}

/** The entity's state, with whatever speaks against believing it. */
export async function stateAndStanding(
  { name, view }: EntitySettings,
  ports: Ports,
): Promise<{ state: EntityState; open: OpenItem[] }> {
  const { state, version, damage } = await loadEntityState(view, ports);
  const command = `truecopy sync --entity ${view}`;
  const open: OpenItem[] = [];
  const isBehind = await isBehindCommitLog(ports.objects, view, state).catch(
    noteDamage(open, command),
  );
  // A run may have gone on since the state was read.
  const isOld = isBehind && (await loadEntityState(view, ports)).version === version;
  if (damage || (isOld && !state.run)) {
    const finding = damage ?? `The state of ${name} is ${version ? 'older than raw' : 'lost'}.`;
    open.push({ code: 'raw-damaged', message: `${finding} ${SYNC_REMAKES_STATE}`, command });
  }
  if (open.length === 0 && state.table && !state.run && !state.purge) {
    const { spoilt } =
      (await lookAtAudits(ports, view, state).catch(noteDamage(open, command))) ?? {};
    const message = `${spoilt} is lost or damaged. \`truecopy sync\` makes it again from raw.`;
    if (spoilt) open.push({ code: 'raw-damaged', message, command });
  }
  if (state.doubtsTables && !state.run && state.lastSync?.verdict !== 'failed') {
    const message = `The tables of ${name} did not pass their last check.`;
    open.push({ code: 'table-missing', message, command });
  }
  const futureMs = futureTimeIn(state, ports.clock.nowMs());
  if (futureMs !== undefined) {
    const message = `It is dated ${isoTime(futureMs)}, which by this clock is still to come, so its age is unknown. Once the clock is right, a sync corrects its times.`;
    open.push({ code: 'lag-exceeded', message, command });
  }
  return { state, open };
}
