import pMap from 'p-map';
import { messageOf } from '../../base/errors.js';
import { STATES_AT_ONCE } from '../../base/limits.js';
import type { Ports } from '../../base/ports.js';
import { freshnessOf } from '../../pipeline/6-record/freshness.js';
import type { EntitySettings, Settings } from '../../settings/settings.js';
import { readEntityState } from '../../storage/state/load.js';
import { alertOnce } from './alert-once.js';
import type { Alert } from './compose.js';

/** Every zone is a whole number of these from UTC. */
const QUARTER_MINUTES = 15;

const isWatched = ({ readyBy, maxLag }: EntitySettings) => !!readyBy || maxLag !== undefined;

/**
 * The minutes of each hour at which to watch, so that every daily time is met whatever its zone and
 * season. No scheduler then has to know about clock changes. Empty where nothing is watched.
 */
export function watchMinutes({ entities, alerts }: Settings): number[] {
  const times = [alerts.daily, ...entities.map(({ readyBy }) => readyBy)];
  const offsets = new Set(
    times.flatMap((time) => (time ? Number(time.at.slice(-2)) % QUARTER_MINUTES : [])),
  );
  if (offsets.size === 0 && entities.some(isWatched)) offsets.add(0);
  return Array.from({ length: 60 }, (_, minute) => minute).filter((minute) =>
    offsets.has(minute % QUARTER_MINUTES),
  );
}

/** Alerts on every broken `readyBy` and `maxLag`. It reads state alone, so it needs no run. */
export async function watchFreshness(
  settings: Settings,
  ports: Ports,
  send: (alert: Alert) => Promise<void>,
): Promise<void> {
  const lapsesOf = async (entity: EntitySettings) => {
    const problems = await readEntityState(entity.view, ports).then(
      (state) => freshnessOf(state, entity, settings, ports.clock.nowMs()).lapses,
      (error) => [
        { code: 'run-failed' as const, message: `Its freshness is unknown: ${messageOf(error)}` },
      ],
    );
    return { entity: entity.name, verdict: 'degraded' as const, problems };
  };
  const watched = settings.entities.filter(isWatched);
  const outcomes = await pMap(watched, lapsesOf, { concurrency: STATES_AT_ONCE });
  await alertOnce({ name: settings.name, outcomes }, ports, send);
}
