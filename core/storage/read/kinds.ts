import { type Described, listsParents } from './open-read.js';

/** Whether the read names candidates for deletion, and brings no rows. */
export function listsCandidates({ kind }: Pick<Described, 'kind'>): boolean {
  return kind === 'deleted' || kind === 'outside';
}

export function hasListedKeys(read: Described): boolean {
  return listsParents(read) || listsCandidates(read);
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
