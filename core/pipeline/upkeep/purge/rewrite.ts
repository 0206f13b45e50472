import { isDeepStrictEqual } from 'node:util';
import { Damaged } from '../../../base/errors.js';
import type { ObjectStore } from '../../../base/ports.js';
import {
  compress,
  decodeDocument,
  decompress,
  encodeDocument,
  lost,
  textOf,
} from '../../../storage/documents.js';

export type LineEdit = (line: string) => string;

/** Edits each line of a derived file, and writes it only if one changed. Resolves to its bytes. */
export async function rewriteLines(
  objects: ObjectStore,
  key: string,
  edit: LineEdit,
): Promise<Uint8Array | undefined> {
  const stored = await objects.get(key);
  if (!stored) return undefined;
  const isZipped = key.endsWith('.gz');
  const text = textOf(
    isZipped
      ? await decompress(stored).catch(() => Promise.reject(lost(objects, key, 'is damaged')))
      : stored,
  );
  const edited = text
    .split('\n')
    .map((line) => line.trim() && edit(line))
    .join('\n');
  if (edited === text) return stored;
  const bytes = isZipped ? await compress(edited) : Buffer.from(edited);
  await objects.put(key, bytes);
  return bytes;
}

/** A damaged line goes, since nothing can say what it holds. */
export function ofJson(edit: (value: unknown) => unknown): LineEdit {
  return (line) => {
    try {
      return JSON.stringify(edit(JSON.parse(line)));
    } catch (error) {
      if (error instanceof SyntaxError) return '';
      throw error;
    }
  };
}

/** As `ofJson`, for lines that are stored documents. */
export function ofDocuments<T extends object>(edit: (document: T) => T): LineEdit {
  return (line) => {
    try {
      const document = decodeDocument<T>(line, 'A line', (stored) => stored);
      const edited = edit(document);
      return isDeepStrictEqual(edited, document) ? line : encodeDocument(edited).trimEnd();
    } catch (error) {
      if (error instanceof Damaged) return '';
      throw error;
    }
  };
}
