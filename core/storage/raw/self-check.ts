import { decodeDocument, decompress, hasHash, textOf, unlessDamaged } from '../documents.js';
import { folderOf, kindOfRaw } from './kinds.js';
import { type Manifest, manifestOfFormat1 } from './manifest.js';

/** Undefined where it fails its own checksum, or is another read's. */
export function manifestAt(key: string, bytes: Uint8Array): Manifest | undefined {
  try {
    const manifest = decodeDocument(textOf(bytes), key, manifestOfFormat1);
    return folderOf(key).endsWith(`/${manifest.readId}/`) ? manifest : undefined;
  } catch (error) {
    return unlessDamaged(error);
  }
}

/** All that can be checked of an object that nothing gives a hash for. */
export async function speaksForItself(key: string, bytes: Uint8Array): Promise<boolean> {
  const kind = kindOfRaw(key);
  if (kind === 'manifest') return manifestAt(key, bytes) !== undefined;
  const content = await decompress(bytes).catch(() => undefined);
  if (!content) return false;
  const [, hashInName] = /([0-9a-f]{32,})(\.xml)?\.gz$/.exec(key) ?? [];
  return !hashInName || hasHash(kind === 'metadata' ? content : bytes, hashInName);
}
