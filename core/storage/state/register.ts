import type { Ports } from '../../base/ports.js';
import { decodeDocument, encodeDocument, unlessDamaged } from '../documents.js';
import { STATES_PREFIX } from '../layout.js';

/** Beside the entities' states, which analysts may read. No view starts with an underscore. */
export const REGISTER_KEY = `${STATES_PREFIX}_copies.json`;

export interface RegisteredCopy {
  /** All that is stored of the copy is under this name. */
  readonly view: string;
  readonly entity: string;
  /** A checksum of the rows that the entity asks for, by which it is known under another name. */
  readonly selection: string;
  readonly path?: string;
  /** Those that may exist, its own among them. */
  readonly views: readonly string[];
  readonly hasLeft: boolean;
  /** It left under another entity's name, and passed to this one for its selection. */
  readonly isInherited?: boolean;
  /** Who last dropped a view under one of its names. */
  readonly withdrawnBy?: string;
}

/** Which entity each stored copy and each view belongs to. Raw and the states can make it again. */
export interface Register {
  /** A checksum of the settings that it was made for. */
  readonly settings: string;
  readonly copies: readonly RegisteredCopy[];
  /** Views that show what has left the settings, and have yet to be dropped. */
  readonly staleViews: readonly string[];
}

/** A damaged one is as good as none. */
export async function loadRegister({ state }: Pick<Ports, 'state'>) {
  const { text, version } = (await state.read(REGISTER_KEY)) ?? {};
  try {
    return { register: text ? decodeDocument<Register>(text, REGISTER_KEY) : undefined, version };
  } catch (error) {
    return { register: unlessDamaged(error), version };
  }
}

/** Entities run side by side, so `change` is asked again when another has written first. */
export async function changeRegister(
  ports: Pick<Ports, 'state'>,
  change: (stored: Register | undefined) => Promise<Register>,
): Promise<Register> {
  for (;;) {
    const { register: stored, version } = await loadRegister(ports);
    const changed = await change(stored);
    if (changed === stored) return stored;
    if (await ports.state.write(REGISTER_KEY, encodeDocument(changed), version)) return changed;
  }
}
