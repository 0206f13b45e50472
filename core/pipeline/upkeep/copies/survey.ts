import pMap from 'p-map';
import type { Ports } from '../../../base/ports.js';
import { everyViewNameOf, viewNamesOf } from '../../../settings/kept.js';
import type { EntitySettings, Settings } from '../../../settings/settings.js';
import { checksumOf } from '../../../storage/documents.js';
import { RAW_PREFIX } from '../../../storage/layout.js';
import type { EntityState } from '../../../storage/state/entity.js';
import { loadEntityState } from '../../../storage/state/load.js';
import type { Register, RegisteredCopy } from '../../../storage/state/register.js';
import { holdsUnlistedCompanies } from '../../2-plan/unlisted-companies.js';
import { asOwner, isLoaded, isSameOwner, storedOwner } from './owner.js';

const READS_AT_ONCE = 10;

export type Stores = Pick<Ports, 'objects' | 'state'>;

interface Found {
  readonly copy: RegisteredCopy;
  readonly state: EntityState;
}

export interface CopySurvey {
  readonly register: Register;
  /** The copies that have left the settings, or come back, since the stored register was made. */
  readonly moved: readonly string[];
}

function checksumOfSettings({ entities }: Settings): string {
  const shapes = entities.map((entity) => [
    asOwner(entity),
    viewNamesOf(entity),
    entity.companies,
    entity.companyColumn,
  ]);
  return checksumOf(JSON.stringify(shapes));
}

/**
 * The register as these settings make it. It writes nothing, and reads nothing while they are as they
 * were. `listViews` gives the names of copies that the register may not know.
 */
export async function surveyCopies(
  settings: Settings,
  ports: Stores,
  stored: Register | undefined,
  listViews = () => ports.objects.folders(RAW_PREFIX),
): Promise<CopySurvey> {
  const checksum = checksumOfSettings(settings);
  if (stored?.settings === checksum) return { register: stored, moved: [] };
  const { entities } = settings;
  const names = new Set([
    ...[...(stored?.copies ?? []), ...entities].map(({ view }) => view),
    ...(await listViews()).filter((name) => !name.startsWith('_')),
  ]);
  const all = await pMap(names, (view) => findCopy(view, settings, ports, stored), {
    concurrency: READS_AT_ONCE,
  });
  const found = all.filter((each) => each !== undefined);
  const userOf = (copy: RegisteredCopy) =>
    entities.find((entity) => entity.view === copy.view && isSameOwner(copy, asOwner(entity)));
  const heirOf = (copy: RegisteredCopy) =>
    entities.find(({ name }) => name === copy.entity) ??
    found.flatMap((each) => (each.copy.entity === copy.entity && userOf(each.copy)) || [])[0];

  const copies = found.map(({ copy }): RegisteredCopy => {
    const user = userOf(copy);
    if (user) return { ...served(user), withdrawnBy: copy.withdrawnBy };
    const left = { ...copy, hasLeft: true };
    const heir = heirOf(copy);
    if (heir) return { ...left, entity: heir.name };
    const alike = entities.find((entity) => isSameOwner(copy, asOwner(entity)));
    return alike ? { ...left, entity: alike.name, isInherited: true } : left;
  });
  const staleViews = found.flatMap((each) => staleViewsOf(each, userOf(each.copy), found));
  // Raw and state may have gone back to before a first load, and left its views.
  const wanted = [...entities.flatMap(viewNamesOf), ...found.map(({ copy }) => copy.view)];
  for (const { view, views } of stored?.copies ?? []) {
    if (found.some(({ copy }) => copy.view === view)) continue;
    staleViews.push(...views.filter((name) => !wanted.includes(name)));
  }
  const unloaded = entities.filter(({ view }) => !copies.some((copy) => copy.view === view));
  return {
    register: {
      settings: checksum,
      copies: [...copies, ...unloaded.map(served)],
      staleViews: [...new Set([...(stored?.staleViews ?? []), ...staleViews])],
    },
    moved: found.flatMap(({ copy }) => (copy.hasLeft === !userOf(copy) ? [] : copy.view)),
  };
}

function served(entity: EntitySettings): RegisteredCopy {
  return { view: entity.view, ...asOwner(entity), views: viewNamesOf(entity), hasLeft: false };
}

/** Undefined where nothing was ever loaded, so that the name is free. */
async function findCopy(
  view: string,
  { entities }: Settings,
  ports: Stores,
  stored: Register | undefined,
): Promise<Found | undefined> {
  const { state } = await loadEntityState(view, ports);
  if (!(await isLoaded(ports.objects, view, state))) return undefined;
  const known = stored?.copies.find((copy) => copy.view === view);
  if (known) return { copy: known, state };

  const user = entities.find((entity) => entity.view === view);
  const nobody = { entity: view, selection: '' };
  const owner = (await storedOwner(ports.objects, view, state)) ?? (user ? asOwner(user) : nobody);
  // With no state, any of them may be there. A name that another entity has is left to that one.
  const isClaimed = (name: string) =>
    entities.some((entity) => entity !== user && viewNamesOf(entity).includes(name));
  const extras = state.table
    ? (state.table.extraViews ?? [])
    : everyViewNameOf(view).filter((name) => name !== view && !isClaimed(name));
  return { copy: { view, ...owner, views: [view, ...extras], hasLeft: false }, state };
}

function staleViewsOf(
  { copy, state }: Found,
  user: EntitySettings | undefined,
  found: readonly Found[],
): string[] {
  if (copy.hasLeft) return [];
  const isWhole = user && !holdsUnlistedCompanies(state, user);
  const kept = isWhole ? viewNamesOf(user) : [];
  // Such a copy has put its own view in that one's place.
  const isReplaced = (name: string) =>
    name !== copy.view && found.some((each) => each.copy.view === name && !each.copy.hasLeft);
  return copy.views.filter((name) => !kept.includes(name) && !isReplaced(name));
}
