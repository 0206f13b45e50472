import { z } from 'zod';
import { TruecopyError } from '../errors.js';
import { STATES_PREFIX } from '../layout.js';
import type { Ports } from '../ports.js';
import { decodeDocument, encodeDocument } from '../stored.js';

/** Beside the entities' states, which analysts may read. No view starts with an underscore. */
export const REGISTER_KEY = `${STATES_PREFIX}_copies.json`;

const copy = z.object({
  /** All that is stored of the copy is under this name. */
  view: z.string(),
  entity: z.string(),
  /** A checksum of the rows that the entity asks for, by which it is known under another name. */
  selection: z.string(),
  /** Those that may exist, its own among them. */
  views: z.array(z.string()),
  hasLeft: z.boolean(),
  /** It left under another entity's name, and passed to this one for its selection. */
  isInherited: z.boolean().optional(),
  /** Who last dropped a view under one of its names. */
  withdrawnBy: z.string().optional(),
});

const register = z.object({
  /** A checksum of the settings that it was made for. */
  settings: z.string(),
  copies: z.array(copy),
  /** Views that show what has left the settings, and have yet to be dropped. */
  staleViews: z.array(z.string()),
});

export type Copy = z.infer<typeof copy>;
/** Which entity each stored copy and each view belongs to. Raw and the states can make it again. */
export type Register = z.infer<typeof register>;

/** A damaged one is as good as none. */
export async function loadRegister({ state }: Pick<Ports, 'state'>) {
  const stored = await state.read(REGISTER_KEY);
  const document = await unlessDamaged(
    async () => stored && decodeDocument(stored.text, REGISTER_KEY),
  );
  return { register: register.safeParse(document).data, version: stored?.version };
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

export function isDamage(error: unknown): error is TruecopyError {
  return error instanceof TruecopyError && error.code === 'raw-damaged';
}

/** Damage to one copy must not stop the others, nor the copy that takes its place. */
export function unlessDamaged<T>(read: () => Promise<T>): Promise<T | undefined> {
  return read().catch((error) => {
    if (isDamage(error)) return undefined;
    throw error;
  });
}
