import type { ObjectStore } from '../base/ports.js';
import { compress, decompress, textOf } from './documents.js';
import { layout } from './layout.js';

/** Staged files live for minutes, so speed counts for more than size. */
const LEVEL = 1;

export interface StagedFile {
  readonly view: string;
  readonly batch: string;
  readonly name: string;
}

export function stagedKey(objects: ObjectStore, { view, batch, name }: StagedFile): string {
  return `${layout.batch(view, batch)}${name}.${objects.isLocal ? 'json' : 'json.gz'}`;
}

export async function writeStaged(
  objects: ObjectStore,
  file: StagedFile,
  content: Uint8Array | string,
): Promise<void> {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  await objects.put(
    stagedKey(objects, file),
    objects.isLocal ? bytes : await compress(bytes, LEVEL),
  );
}

export async function readStaged(
  objects: ObjectStore,
  file: StagedFile,
): Promise<string | undefined> {
  const bytes = await objects.get(stagedKey(objects, file));
  return bytes && textOf(objects.isLocal ? bytes : await decompress(bytes));
}
