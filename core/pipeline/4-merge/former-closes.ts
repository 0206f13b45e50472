import type { ObjectStore } from '../../base/ports.js';
import { forState } from '../../storage/closes.js';
import { unlessDamaged } from '../../storage/documents.js';
import { storedCommitLogLength } from '../../storage/raw/chain.js';
import { getCommitRecord } from '../../storage/raw/commit-log.js';
import type { EntityState } from '../../storage/state/entity.js';
import { loadEntityState } from '../../storage/state/load.js';
import { ownCloses } from '../../storage/state/table.js';
import type { StepContext } from '../context.js';

/** A new copy is dated after what it carries, whatever our clock says. */
export async function lastFormerCutMs({ run, ports }: StepContext): Promise<number> {
  const cutsMs = [0];
  for (const { view } of run.standing?.formers ?? []) {
    const { state } = await loadEntityState(view, ports);
    cutsMs.push(...(await closesOf(ports.objects, view, state)).map(({ cutMs }) => cutMs));
  }
  return Math.max(...cutsMs);
}

/** Those that the state knows, and those of the records that it has not seen. */
export async function closesOf(objects: ObjectStore, view: string, state: EntityState) {
  const closes = state.table ? ownCloses(state.table) : [];
  const length = await storedCommitLogLength(objects, view);
  for (let number = state.table ? state.ledgerLength + 1 : 1; number <= length; number++) {
    const stored = await getCommitRecord(objects, view, number).catch(unlessDamaged);
    if (stored?.entry.kind === 'closed') closes.push(stored.entry.close);
  }
  if (state.closing) closes.push(state.closing);
  return closes.map((close) => ({ ...forState(close), formerView: view }));
}
