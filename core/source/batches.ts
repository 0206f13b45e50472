import type { KeyParts } from '../base/exchange.js';
import { COMPANY_OF_READ, type EntitySchema } from '../schema/types.js';
import type { Lookup } from './source.js';

const MAX_KEYS = 40;
const MAX_URL_LENGTH = 2000;

/** A long `$select` can pass the limit by itself, and keys are still worth batching then. */
const MIN_KEYS_LENGTH = 800;

/** Many servers answer 404 to a path that holds one, even encoded, whether or not the row is there. */
export const PATH_SEPARATOR = /[/\\]/;

/** The grouping of a lookup that takes one key a request. */
export const oneAtATime: Pick<Lookup, 'group' | 'canJoin'> = {
  group: (keys) => keys.map((key) => [key]),
  canJoin: (group) => group.length === 0,
};

/** The grouping of a lookup that takes many keys, as long as they are under one parent. */
export function inBatches(
  request: Lookup['request'],
  pageSize: number,
  childRowsOf: (key: KeyParts) => unknown = () => undefined,
): Pick<Lookup, 'group' | 'canJoin'> {
  // Fewer than a page, so that a full reply is never mistaken for a capped one.
  const maxKeys = Math.max(2, Math.min(MAX_KEYS, pageSize - 1));
  const lengthOf = (keys: readonly KeyParts[]) => request(keys).url.length;
  const hasRoom = (group: readonly KeyParts[], key: KeyParts) => {
    const maxLength = Math.max(MAX_URL_LENGTH, lengthOf([key]) + MIN_KEYS_LENGTH);
    // The key is counted twice to leave room for the control.
    return group.length + 2 <= maxKeys && lengthOf([...group, key, key]) <= maxLength;
  };
  return {
    group(keys) {
      const groups: KeyParts[][] = [];
      const open = new Map<unknown, KeyParts[]>();
      for (const key of keys) {
        const group = open.get(childRowsOf(key));
        if (group && hasRoom(group, key)) {
          group.push(key);
          continue;
        }
        const fresh = [key];
        groups.push(fresh);
        open.set(childRowsOf(key), fresh);
      }
      return groups;
    },
    canJoin: (group, key) =>
      group.length < maxKeys && group.every((member) => childRowsOf(member) === childRowsOf(key)),
  };
}

/** A key that a route would take for something else is never asked for, and so never denied. */
export function onlyFor(
  canAsk: (part: string) => boolean,
  lookup: Lookup,
  schema: EntitySchema,
): Lookup {
  const isAskable = (key: KeyParts) =>
    key.every(
      (part, index) =>
        schema.key[index] === COMPANY_OF_READ || (part?.isWellFormed() && canAsk(part)),
    );
  return {
    ...lookup,
    group: (keys) => lookup.group(keys.filter(isAskable)),
    canJoin: (group, key) => isAskable(key) && lookup.canJoin(group, key),
  };
}
