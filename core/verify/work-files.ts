import { lost } from '../storage/documents.js';
import { places } from '../storage/layout.js';
import { readStaged, stagedKey, writeStaged } from '../storage/staged-files.js';
import type { VerifyContext } from './context.js';
import type { Finding, Suspect } from './judge.js';

interface Contents {
  suspects: Suspect[];
  findings: Finding[];
}

function fileOf({ entity, sourceRead }: VerifyContext, kind: keyof Contents, chunk: number) {
  const batch = places.workOf(sourceRead.readId);
  return { view: entity.view, batch, name: `${kind}-${chunk}` };
}

/** What one step leaves for the next, a chunk to a file, so that none holds it all in memory. */
export function putChunk<Kind extends keyof Contents>(
  context: VerifyContext,
  kind: Kind,
  chunk: number,
  items: Contents[Kind],
): Promise<void> {
  return writeStaged(context.ports.objects, fileOf(context, kind, chunk), JSON.stringify(items));
}

export async function getChunk<Kind extends keyof Contents>(
  context: VerifyContext,
  kind: Kind,
  chunk: number,
): Promise<Contents[Kind]> {
  const { objects } = context.ports;
  const file = fileOf(context, kind, chunk);
  const text = await readStaged(objects, file);
  if (text === undefined) throw lost(objects, stagedKey(objects, file));
  return JSON.parse(text);
}
