import { isDeepStrictEqual } from 'node:util';
import type { ObjectStore } from '../ports.js';
import { compress, decodeDocument, decompress, encodeDocument, lost, textOf } from '../stored.js';

/** Edits each line of a derived file, and writes it only if one changed. False where there is no file. */
export async function rewriteLines(
  objects: ObjectStore,
  key: string,
  edit: (line: string) => string,
): Promise<boolean> {
  const stored = await objects.get(key);
  if (!stored) return false;
  const isZipped = key.endsWith('.gz');
  const bytes = isZipped
    ? await decompress(stored).catch(() => Promise.reject(lost(objects, key, 'is damaged')))
    : stored;
  const text = textOf(bytes);
  const edited = text
    .split('\n')
    .map((line) => line.trim() && edit(line))
    .join('\n');
  if (edited !== text)
    await objects.put(key, isZipped ? await compress(edited) : Buffer.from(edited));
  return true;
}

/** As `rewriteLines`, where each line is a stored document. */
export function rewriteDocuments<T extends object>(
  objects: ObjectStore,
  key: string,
  edit: (document: T) => T,
): Promise<boolean> {
  return rewriteLines(objects, key, (line) => {
    const document = decodeDocument<T>(line, objects.locate(key));
    const edited = edit(document);
    return isDeepStrictEqual(edited, document) ? line : encodeDocument(edited).trimEnd();
  });
}
