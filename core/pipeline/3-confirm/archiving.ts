import { isSweptUnderParent } from '../../schema/types.js';
import type { Collection } from '../../source/source.js';
import { readKeySet } from '../../storage/key-list.js';
import type { Group } from '../../storage/read/evidence.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { companyState } from '../../storage/state/entity.js';
import { collectionOf } from '../1-read/collections.js';
import type { SourceContext, StepContext } from '../context.js';
import type { KeyLookup } from './key-lookup.js';

/** The read's rows without any filter. Undefined where none hides a row that a rule covers. */
export function unfilteredCollectionOf(
  context: SourceContext,
  read: OpenRead,
): Collection | undefined {
  const { source, entity } = read.settings;
  const parent = entity.parentEntity;
  const filter = entity.filter ?? (isSweptUnderParent(read.schema) ? parent?.filter : undefined);
  if (!read.coveredKeys || filter === undefined) return undefined;
  const parentEntity = parent && { ...parent, filter: undefined };
  const settings = { source, entity: { ...entity, filter: undefined, parentEntity } };
  return collectionOf(context.protocol(), { ...read, settings });
}

/**
 * Those of the absent keys whose rows the source still has, so that it did not archive them. A key
 * with no answer is unknown again. The replies are not stored, since the user chose not to copy such rows.
 */
export async function outsideTheFilter(
  keyLookup: KeyLookup,
  unfiltered: KeyLookup,
  keys: readonly string[],
  { controls }: Group,
): Promise<string[]> {
  const absent = keys.filter((key) => keyLookup.findings.get(key) === 'absent');
  await unfiltered.about(absent, controls);
  for (const key of absent) if (!unfiltered.findings.has(key)) keyLookup.findings.delete(key);
  keyLookup.isDoubtful ||= unfiltered.isDoubtful;
  keyLookup.rejection = unfiltered.rejection ?? keyLookup.rejection;
  return absent.filter((key) => unfiltered.findings.get(key) === 'present');
}

/** Gives the function that sorts the keys which are gone into those that leave the copy and those that stay. */
export function goneKeySorter({ state, ports }: StepContext, read: OpenRead) {
  const { approved = [] } = companyState(state, read.company);
  let kept: Set<string> | undefined;
  let allowed: Set<string> | undefined;
  return async (gone: string[], covered: ReadonlySet<string>, outside: ReadonlySet<string>) => {
    kept ??= await readKeySet(
      ports.objects,
      approved.filter(({ isKept }) => isKept),
    );
    if (outside.size > 0) allowed ??= await readKeySet(ports.objects, approved);
    const stays = (key: string) => kept?.has(key) || (covered.has(key) && !outside.has(key));
    const archived = gone.filter(stays);
    return {
      absent: gone.filter((key) => !stays(key)),
      archived: archived.length > 0 ? archived : undefined,
      leftFilter: [...outside].filter((key) => !allowed?.has(key)),
    };
  };
}
