import type { EntityState } from '../flow/state.js';
import { layout } from '../layout.js';
import type { ObjectStore } from '../ports.js';
import { getLedgerEntry } from '../raw/ledger.js';
import { loadManifest } from '../raw/manifest.js';
import type { EntitySettings } from '../settings/settings.js';
import { checksumOf } from '../stored.js';
import { type Copy, unlessDamaged } from './register.js';

export type Owner = Pick<Copy, 'entity' | 'selection'>;

export function asOwner({ name, path, filter, query, headers }: EntitySettings): Owner {
  return { entity: name, selection: checksumOf(JSON.stringify([path, filter, query, headers])) };
}

/** An entity may change its name or what it asks for. One that changes both is another. */
export function isSameOwner(one: Owner, other: Owner): boolean {
  return one.entity === other.entity || one.selection === other.selection;
}

/** Whether anything has been merged under this name. */
export async function isLoaded(objects: ObjectStore, view: string, state: EntityState | undefined) {
  return !!(state?.table ?? state?.read?.write ?? (await objects.get(layout.ledgerEntry(view, 1))));
}

/** The entity of the last merge whose manifest can be read. A later run that was ok knows its newer name. */
export async function storedOwner(
  objects: ObjectStore,
  view: string,
  state: EntityState | undefined,
): Promise<Owner | undefined> {
  if (state?.read?.write) return asOwner(state.read.settings.entity);
  const last = state?.lastOutcome;
  for (let number = await ledgerLength(objects, view); number > 0; number--) {
    const manifest = await unlessDamaged(async () => {
      const entry = await getLedgerEntry(objects, view, number);
      return entry?.kind === 'merged' ? loadManifest(objects, view, entry.id) : undefined;
    });
    if (!manifest) continue;
    const owner = asOwner(manifest.settings.entity);
    return last?.verdict === 'ok' ? { ...owner, entity: last.entity } : owner;
  }
  return last && { entity: last.entity, selection: '' };
}

/** By doubling and halving, since a ledger may hold years of hourly merges. */
async function ledgerLength(objects: ObjectStore, view: string): Promise<number> {
  const exists = (number: number) => objects.get(layout.ledgerEntry(view, number));
  let length = 0;
  let step = 1;
  for (; await exists(length + step); step *= 2) length += step;
  for (step /= 2; step >= 1; step /= 2) if (await exists(length + step)) length += step;
  return length;
}
