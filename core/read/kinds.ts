import type { Protocol } from '../source/source.js';
import type { OpenRead } from './open-read.js';

/**
 * - `sweep`: every row, or every row made on certain days.
 * - `incremental`: the rows stamped lately, or those under the parents that were.
 * - `keys`: every key, and nothing else.
 * - `deleted`: the source's own list of deleted rows.
 * - `outside`: the keys stamped lately that a poll did not bring, since they are outside its filter.
 */
export type ReadKind = 'sweep' | 'incremental' | 'keys' | 'deleted' | 'outside';

type Described = Pick<OpenRead, 'kind' | 'settings' | 'schema' | 'company' | 'manner'>;

export function collectionOf(protocol: Protocol, { settings, schema, company, manner }: Described) {
  return protocol.collection(settings.entity, schema, company, manner);
}

/** The pages that a read of this kind goes through. */
export function pagesOf(protocol: Protocol, read: Described) {
  const { kind, settings } = read;
  const pageSize = (kind === 'keys' && settings.entity.keyPageSize) || settings.entity.pageSize;
  const entity = { ...settings.entity, pageSize };
  const collection = collectionOf(protocol, { ...read, settings: { ...settings, entity } });
  const { polled, deleted, unfiltered } = collection;
  const other = { incremental: polled, deleted, outside: unfiltered };
  return { collection: other[kind as keyof typeof other] ?? collection, pageSize };
}

/** Whether the read names candidates for deletion, and brings no rows. */
export function listsCandidates({ kind }: Pick<Described, 'kind'>): boolean {
  return kind === 'deleted' || kind === 'outside';
}

export function hasHints(read: Described): boolean {
  return listsParents(read) || listsCandidates(read);
}

export function listsParents({ kind, schema }: Described): boolean {
  const link = schema.traits?.parent;
  return link !== undefined && kind !== 'deleted' && (link.isOnlyWay || kind === 'incremental');
}

export function holdsValues({ kind }: Described): boolean {
  return kind === 'sweep' || kind === 'incremental';
}

/** Which of the table's rows become candidates if the read does not bring them. */
export function expectedRows(read: Described): 'all' | 'listed' | 'under parents' | 'none' {
  if (read.kind === 'sweep' || read.kind === 'keys') return 'all';
  if (listsParents(read)) return 'under parents';
  return listsCandidates(read) ? 'listed' : 'none';
}
