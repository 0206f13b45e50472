import pMap from 'p-map';
import { SettingsError, TruecopyError } from '../../base/errors.js';
import { STATES_AT_ONCE } from '../../base/limits.js';
import type { Ports } from '../../base/ports.js';
import { firstNames } from '../../base/wording.js';
import { findPeriod } from '../../settings/calendar.js';
import { findEntities } from '../../settings/parse.js';
import type { Settings } from '../../settings/settings.js';
import { readEntityState } from '../../storage/state/load.js';
import type { Closer } from './closed-copy.js';

/** The entities that a pack is of, and those that have `periods` and have not closed this one. */
export async function findClosers(
  written: string,
  names: readonly string[] | undefined,
  settings: Settings,
  ports: Ports,
): Promise<{ period: string; closers: Closer[]; open: string[] }> {
  const entities = findEntities(settings, names).filter(({ periods }) => names || periods);
  const lacking = entities.find(({ periods }) => !periods);
  if (lacking || entities.length === 0) {
    throw new SettingsError(
      `${lacking ? `${lacking.name} has no` : 'No entity has'} \`periods\` in ${settings.file}. A pack is of a closed period.`,
    );
  }
  const standings = await pMap(
    entities,
    async (entity) => ({ entity, state: await readEntityState(entity.view, ports) }),
    { concurrency: STATES_AT_ONCE },
  );
  const closed = [
    ...new Set(
      standings.flatMap(({ state }) => state.table?.closes?.map(({ period }) => period) ?? []),
    ),
  ];
  // A close keeps its name when the calendar changes.
  const period =
    closed.find((name) => name === written) ??
    closed.find((name) => name.toLowerCase() === written.toLowerCase()) ??
    findPeriod(settings.calendar, written).name;
  const closers = standings.flatMap((standing) => {
    const close = standing.state.table?.closes?.find((each) => each.period === period);
    return close ? [{ ...standing, close }] : [];
  });
  const open = entities
    .filter((each) => !closers.some(({ entity }) => entity === each))
    .map(({ name }) => name);
  if (closers.length > 0 && (!names || open.length === 0)) return { period, closers, open };
  const others = closed.filter((name) => name !== period).reverse();
  throw new TruecopyError(
    'run-failed',
    `${period} is not closed in ${firstNames(open)}, and a pack is of a closed period.${others.length > 0 ? ` These are closed: ${firstNames(others)}.` : ''}`,
  );
}
