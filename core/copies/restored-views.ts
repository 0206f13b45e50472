import { everyViewNameOf } from '../history/kept.js';
import type { Engine } from '../ports.js';
import type { Register } from './register.js';

/**
 * An older database file that is put back brings the views that were dropped since. A view that
 * someone else has made under such a name reads none of the copy's tables, and stays.
 */
export async function withRestoredViews(register: Register, engine?: Engine): Promise<Register> {
  const { copies, staleViews } = register;
  const withdrawn = copies.filter(({ withdrawnBy }) => withdrawnBy !== undefined);
  const definitions = withdrawn.length > 0 && (await engine?.views?.());
  if (!definitions) return register;
  const settled = [
    ...staleViews,
    ...copies.flatMap(({ hasLeft, views }) => (hasLeft ? [] : views)),
  ];
  const restored = withdrawn.flatMap(({ view }) =>
    everyViewNameOf(view).filter(
      (name) => !settled.includes(name) && definitions.get(name)?.includes(`${view}__`),
    ),
  );
  return restored.length > 0 ? { ...register, staleViews: [...staleViews, ...restored] } : register;
}
