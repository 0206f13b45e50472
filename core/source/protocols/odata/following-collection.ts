import { keyPartsReader } from '../../../schema/keys.js';
import type { ParentLink } from '../../../schema/types.js';
import type { Collection } from '../../source.js';
import { ChildCollection } from './child-collection.js';
import { ODataCollection } from './collection.js';

/**
 * Rows with a set of their own that follow their parent's filter. Only the parent can apply that,
 * so they are read under it. Their keys need not name it, so they are looked up in their own set.
 */
export function followingCollection(
  ...parts: ConstructorParameters<typeof ChildCollection>
): Collection {
  return Object.assign(new ChildCollection(...parts), {
    lookups: new ODataCollection(...parts).lookups,
    parents: askableParents(...parts),
  });
}

/** How to ask for the parent that a row names. */
export function askableParents(...parts: ConstructorParameters<typeof ChildCollection>) {
  const [, entity, schema] = parts;
  const link = schema.traits?.parent as ParentLink;
  return {
    collection: new ChildCollection(...parts).bareParents,
    keyOf: keyPartsReader({ ...schema, key: link.on }, entity),
  };
}
