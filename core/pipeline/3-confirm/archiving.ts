import { isSweptUnderParent } from '../../schema/types.js';
import type { Collection } from '../../source/source.js';
import { readKeySet } from '../../storage/key-list.js';
import { listsParents, type OpenRead } from '../../storage/read/open-read.js';
import { companyState } from '../../storage/state/entity.js';
import { collectionOf } from '../1-read/collections.js';
import type { SourceContext, StepContext } from '../context.js';
import type { KeyLookup, LookupAnswer } from './key-lookup.js';

/** The read's rows without any filter. Undefined where none hides a row that a rule covers. */
export function unfilteredCollectionOf(
  context: SourceContext,
  read: OpenRead,
): Collection | undefined {
  const { source, entity } = read.settings;
  const parent = entity.parentEntity;
  const filter = entity.filter ?? (isSweptUnderParent(read.schema) ? parent?.filter : undefined);
  if (!(read.coveredKeys || read.siblings) || filter === undefined) return undefined;
  const parentEntity = parent && { ...parent, filter: undefined };
  const settings = { source, entity: { ...entity, filter: undefined, parentEntity } };
  return collectionOf(context.protocol(), { ...read, settings });
}

/**
 * Those of the absent keys whose rows the source still has, so that it did not archive them. The
 * replies are not stored, since the user chose not to copy such rows.
 */
export function outsideTheFilter(inquiry: Inquiry, keys: readonly string[]): Promise<string[]> {
  return askFurther(inquiry, new Map(keys.map((key) => [key, key])), 'present');
}

/** By missing key, a key that the read had under the same parent, where a rule covers that parent. */
export async function siblingsOf({ ports }: StepContext, { siblings }: OpenRead) {
  const lines = await readKeySet(ports.objects, siblings ? [siblings] : []);
  lines.delete('[]');
  return new Map<string, string>([...lines].map((line) => JSON.parse(line)));
}

/** The same rows, of which a lookup finds only those that have a parent. Undefined where the read has just shown the parents. */
export function parentedCollectionOf(collection: Collection, read: OpenRead) {
  const parents = read.siblings && !listsParents(read) && collection.unseenParents?.();
  return parents ? { ...collection, parents } : undefined;
}

/**
 * Those of the keys whose siblings do not show a delete after all. Either those have gone too, as
 * when the purge came during the read, or the parent has, and the purge is clearing its rows in steps.
 */
export async function goneWithFamily(
  inquiry: Inquiry,
  keys: readonly string[],
  siblings: ReadonlyMap<string, string>,
  mayLackParents: boolean,
): Promise<string[]> {
  const pairs = keys.flatMap((key) => {
    const sibling = siblings.get(key);
    return sibling === undefined ? [] : [[key, sibling] as const];
  });
  const gone = await askFurther(inquiry, new Map(pairs), 'absent');
  if (!mayLackParents) return gone;
  // Where the source will not say whether the parent is there, to keep the row loses nothing.
  return pairs.flatMap(([key, sibling]) =>
    inquiry.further.findings.get(sibling) === 'present' ? [] : key,
  );
}

interface Inquiry {
  /** What has been found of the missing keys. */
  readonly keyLookup: KeyLookup;
  readonly further: KeyLookup;
  readonly controls: readonly string[];
}

/** Of the absent keys, those whose further question gets this answer. One whose question gets none is unknown again. */
async function askFurther(
  { keyLookup, further, controls }: Inquiry,
  questions: ReadonlyMap<string, string>,
  answer: LookupAnswer,
): Promise<string[]> {
  const open = [...questions].filter(([key]) => keyLookup.findings.get(key) === 'absent');
  await further.about([...new Set(open.map(([, asked]) => asked))], controls);
  for (const [key, asked] of open) if (!further.findings.has(asked)) keyLookup.findings.delete(key);
  keyLookup.isDoubtful ||= further.isDoubtful;
  keyLookup.rejection = further.rejection ?? keyLookup.rejection;
  return open.flatMap(([key, asked]) => (further.findings.get(asked) === answer ? key : []));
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
