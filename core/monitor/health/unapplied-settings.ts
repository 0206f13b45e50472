import { awaitsPurge } from '../../pipeline/1-read/follow-omissions.js';
import { type Stores, surveyCopies } from '../../pipeline/upkeep/copies/survey.js';
import { extraViewsOf } from '../../settings/kept.js';
import type { EntitySettings, Settings } from '../../settings/settings.js';
import type { EntityState } from '../../storage/state/entity.js';
import { loadRegister } from '../../storage/state/register.js';
import type { OpenItem } from './open-items.js';

const unapplied = (message: string, command = 'truecopy sync'): OpenItem[] => [
  { code: 'never-synced', message, command },
];

/** Other programs can still read these, until a run drops them. */
export async function staleViewItems(settings: Settings, ports: Stores): Promise<OpenItem[]> {
  const { register: stored } = await loadRegister(ports);
  const { staleViews } = (await surveyCopies(settings, ports, stored)).register;
  if (staleViews.length === 0) return [];
  return unapplied(`These views show what is no longer in the settings: ${staleViews.join(', ')}.`);
}

export function unappliedItems(
  settings: Settings,
  entity: EntitySettings,
  state: EntityState,
): OpenItem[] {
  const { table, hasLeft } = state;
  if (!table) return [];
  const command = `truecopy sync --entity ${entity.view}`;
  if (awaitsPurge({ entity, settings }, state))
    return unapplied('Its tables do not yet follow `exclude` and `select`.', command);
  const lacks = ({ view }: { view: string }) => !table.extraViews?.includes(view);
  const lacksViews = !table.viewFaults?.length && extraViewsOf(entity).some(lacks);
  return hasLeft || lacksViews ? unapplied('Its views have yet to be made.', command) : [];
}
