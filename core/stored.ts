import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gunzipSync, gzip, gzipSync } from 'node:zlib';
import { TruecopyError } from './errors.js';
import { FORMAT_VERSION } from './layout.js';
import type { ObjectStore } from './ports.js';

const gzipOffThread = promisify(gzip);
const gunzipOffThread = promisify(gunzip);

/** On pages of JSON, the default of 6 takes 2.4 times as long to save a tenth of the bytes. */
const RAW_LEVEL = 2;
/** Less than this is not worth another thread, whose timing no simulation could repeat. */
const OFF_THREAD_BYTES = 64 * 1024;
/** Large enough that zlib seldom has to wait for the main thread to hand it a new buffer. */
const CHUNK_BYTES = 1024 * 1024;

export async function compress(content: Uint8Array | string, level = RAW_LEVEL): Promise<Buffer> {
  const sizeBytes = Buffer.byteLength(content);
  const chunkSize = Math.min(CHUNK_BYTES, sizeBytes + 1024);
  return (sizeBytes < OFF_THREAD_BYTES ? gzipSync : gzipOffThread)(content, { level, chunkSize });
}

export async function decompress(bytes: Uint8Array): Promise<Buffer> {
  const chunkSize = Math.min(CHUNK_BYTES, bytes.length * 8 + 1024);
  return (chunkSize < OFF_THREAD_BYTES ? gunzipSync : gunzipOffThread)(bytes, { chunkSize });
}

export function checksumOf(content: Uint8Array | string): string {
  return hash('sha256', content).slice(0, 32);
}

export function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
}

export function encodeDocument(document: object): string {
  return `${JSON.stringify({ format: FORMAT_VERSION, ...document })}\n`;
}

/** `place` names the document in errors. `fromFormat1` brings one of that format up to date. */
export function decodeDocument<T>(text: string, place: string, fromFormat1?: (stored: T) => T): T {
  let stored: { format: number } & T;
  try {
    stored = JSON.parse(text);
  } catch (cause) {
    throw new TruecopyError('raw-damaged', `${place} is damaged: it is not JSON.`, { cause });
  }
  const { format, ...document } = stored;
  if (format > FORMAT_VERSION) {
    throw new TruecopyError(
      'run-failed',
      `${place} was written by a newer Truecopy (format ${format}). Upgrade Truecopy to open it.`,
    );
  }
  return format === 1 && fromFormat1 ? fromFormat1(document as T) : (document as T);
}

export async function getDocument<T>(
  objects: ObjectStore,
  key: string,
  fromFormat1?: (stored: T) => T,
): Promise<T | undefined> {
  const bytes = await objects.get(key);
  return bytes && decodeDocument<T>(textOf(bytes), objects.locate(key), fromFormat1);
}

/** Resolves to false when the key is taken. */
export function addDocument(objects: ObjectStore, key: string, document: object): Promise<boolean> {
  return objects.putIfAbsent(key, Buffer.from(encodeDocument(document)));
}

export function lost(objects: ObjectStore, key: string, how = 'is missing'): TruecopyError {
  return new TruecopyError(
    'raw-damaged',
    `${objects.locate(key)} ${how}. Restore it from a backup or from its earlier version.`,
  );
}
