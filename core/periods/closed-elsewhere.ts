import { closesOf } from '../pipeline/4-merge/former-closes.js';
import { type Stores, surveyCopies } from '../pipeline/upkeep/copies/survey.js';
import type { EntitySettings, Settings } from '../settings/settings.js';
import { loadEntityState } from '../storage/state/load.js';
import { loadRegister } from '../storage/state/register.js';

/**
 * An entity whose name and selection both changed counts as another, and carries no closes. Resolves
 * to the objection to closing a period that such a copy of the same set has closed.
 */
export async function closedElsewhere(
  entity: EntitySettings,
  settings: Settings,
  period: string,
  ports: Stores,
): Promise<string | undefined> {
  const { register } = await surveyCopies(settings, ports, (await loadRegister(ports)).register);
  for (const { view, entity: name, path, hasLeft } of register.copies) {
    if (!hasLeft || path !== entity.path || name === entity.name) continue;
    const { state } = await loadEntityState(view, ports);
    if (!(await closesOf(ports.objects, view, state)).some((close) => close.period === period))
      continue;
    return `${period} was closed for ${name}, which read ${path} too and has left the settings. If this is the same entity, name it ${name} again and keep its \`view\`: the close then follows it.`;
  }
  return undefined;
}
