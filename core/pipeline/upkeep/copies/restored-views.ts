import { TruecopyError } from '../../../base/errors.js';
import type { Engine } from '../../../base/ports.js';
import { everyViewNameOf } from '../../../settings/kept.js';
import { checksumOf } from '../../../storage/documents.js';
import type { Register } from '../../../storage/state/register.js';

/** The name under which the engine marks that no withdrawn view is in its file. */
const WITHDRAWN = '_withdrawn';

/** An older database file that is put back brings the views that were dropped since. */
export async function withRestoredViews(register: Register, engine?: Engine): Promise<Register> {
  const restored = await restoredViews(register, engine).catch((error) => {
    // The check of the tables tells of a file that cannot be read.
    if (error instanceof TruecopyError) return [];
    throw error;
  });
  return restored.length > 0 ? { ...register, staleViews: restored } : register;
}

async function restoredViews({ copies, staleViews }: Register, engine?: Engine): Promise<string[]> {
  const withdrawn = copies.filter(({ withdrawnBy }) => withdrawnBy !== undefined);
  if (withdrawn.length === 0 || staleViews.length > 0 || !engine?.views) return [];
  const mark = checksumOf(JSON.stringify(withdrawn));
  if ((await engine.markOfViews?.(WITHDRAWN)) === mark) return [];
  const definitions = await engine.views();
  const served = copies.flatMap(({ hasLeft, views }) => (hasLeft ? [] : views));
  const restored = withdrawn
    .flatMap(({ view }) => everyViewNameOf(view))
    .filter((view) => !served.includes(view) && isOurs(definitions.get(view), engine));
  if (restored.length === 0) await engine.markViews?.(WITHDRAWN, mark);
  return restored;
}

/** A view that someone else has made under a name that we gave up reads views, and no table of ours. */
export function isOurs(definition: string | undefined, { tablesDatabase }: Engine): boolean {
  return definition?.includes(`${tablesDatabase}.`) ?? false;
}
