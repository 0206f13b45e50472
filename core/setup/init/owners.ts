import {
  type ChildModel,
  type EntitySetModel,
  listChildren,
} from '../../source/protocols/odata/model.js';

/** What follows the parent's name in that of its lines: `salesOrder` and `salesOrderLine`. */
const LINE_ENDING = /^_?(line|item|detail|position|row)s?(type)?$/i;

/** A set, and its navigation to rows that are parts of its own. */
export interface ParentSet {
  readonly set: EntitySetModel;
  readonly child: ChildModel;
  /** The parent's key by the child's properties, where their names differ. */
  readonly on: Readonly<Record<string, string>>;
}

interface Owners {
  /** The set whose rows this one's are parts of, if there is clearly one. */
  of(set: EntitySetModel, isOnlyWay: boolean): ParentSet | undefined;
  /** The rows that a set contains, and that have no set of their own. */
  containedIn(set: EntitySetModel): ParentSet[];
}

export function findOwners(metadata: Uint8Array, sets: readonly EntitySetModel[]): Owners {
  const childrenOf = new Map(sets.map((set) => [set, listChildren(metadata, set)]));
  const waysTo = new Map(sets.map(({ entityType }) => [entityType, [] as Omit<ParentSet, 'on'>[]]));
  for (const [set, children] of childrenOf) {
    for (const child of children) waysTo.get(child.entityType)?.push({ set, child });
  }
  return {
    of(own, isOnlyWay) {
      const owners = (waysTo.get(own.entityType) ?? [])
        .filter(({ set }) => set !== own)
        .flatMap(({ set, child }) => ownerOf(own, set, child, isOnlyWay));
      return owners.length === 1 ? owners[0] : undefined;
    },
    containedIn: (set) =>
      (childrenOf.get(set) ?? [])
        .filter(({ isContained, entityType }) => isContained && !waysTo.has(entityType))
        .map((child) => ({ set, child, on: renamed(set, child) })),
  };
}

/**
 * A mere reference, such as that of an order to its customer, makes no owner. Nor does a shared key
 * alone: stock is kept by item, and moves without it. For rows that have no other way, any declared link will do.
 */
function ownerOf(own: EntitySetModel, set: EntitySetModel, child: ChildModel, isOnlyWay: boolean) {
  const parentName = set.entityType.replace(/Type$/, '');
  const rest = own.entityType.startsWith(parentName) && own.entityType.slice(parentName.length);
  if (rest === false && !isOnlyWay) return [];
  const declared = Object.entries(child.on());
  const linked = set.key.map((part) => declared.find(([, held]) => held === part)?.[0]);
  const holders = set.key.map((part, index) => linked[index] ?? part);
  const isInKey =
    holders.every((name) => own.key.includes(name)) && own.key.length > holders.length;
  const isLines = (isOnlyWay || LINE_ENDING.test(rest || '')) && !linked.includes(undefined);
  return isInKey || isLines ? [{ set, child, on: renamed(set, child) }] : [];
}

function renamed({ key }: EntitySetModel, child: ChildModel): ParentSet['on'] {
  return Object.fromEntries(
    Object.entries(child.on()).filter(([own, part]) => own !== part && key.includes(part)),
  );
}
