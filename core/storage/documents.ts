import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gunzipSync, gzip, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { Damaged, TruecopyError } from '../base/errors.js';
import type { ObjectStore } from '../base/ports.js';
import { FORMAT_VERSION } from './layout.js';

const gzipOffThread = promisify(gzip);
const gunzipOffThread = promisify(gunzip);

/** On pages of JSON, the default of 6 takes 2.4 times as long to save a tenth of the bytes. */
export const RAW_LEVEL = 2;
/** Less than this is not worth another thread, whose timing no simulation could repeat. */
const OFF_THREAD_BYTES = 64 * 1024;
/** Large enough that zlib seldom has to wait for the main thread to hand it a new buffer. */
const CHUNK_BYTES = 1024 * 1024;
const CHECKSUM_DIGITS = 32;
const RESTORE = 'Restore it from a backup or from its earlier version.';

export async function compress(content: Uint8Array | string, level = RAW_LEVEL): Promise<Buffer> {
  const sizeBytes = Buffer.byteLength(content);
  const chunkSize = Math.min(CHUNK_BYTES, sizeBytes + 1024);
  return (sizeBytes < OFF_THREAD_BYTES ? gzipSync : gzipOffThread)(content, { level, chunkSize });
}

export async function decompress(bytes: Uint8Array): Promise<Buffer> {
  const chunkSize = Math.min(CHUNK_BYTES, bytes.length * 8 + 1024);
  return (chunkSize < OFF_THREAD_BYTES ? gunzipSync : gunzipOffThread)(bytes, { chunkSize });
}

export function sha256Of(content: Uint8Array | string): string {
  return hash('sha256', content);
}

export function checksumOf(content: Uint8Array | string): string {
  return sha256Of(content).slice(0, CHECKSUM_DIGITS);
}

/** `expected` is a whole SHA-256 or a checksum, which is its first half. */
export function hasHash(content: Uint8Array, expected: string): boolean {
  return expected.length >= CHECKSUM_DIGITS && sha256Of(content).startsWith(expected);
}

export function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
}

/** One line of JSON. Its last member is the checksum of the line without that member. */
export function encodeDocument(document: object): string {
  const text = JSON.stringify({ format: FORMAT_VERSION, ...document });
  return `${text.slice(0, -1)}${checksumMember(text)}\n`;
}

const checksumMember = (text: string) => `,"checksum":"${checksumOf(text)}"}`;

function hasOwnChecksum(line: string): boolean {
  const start = line.lastIndexOf(',"checksum":');
  return start > 0 && line.slice(start) === checksumMember(`${line.slice(0, start)}}`);
}

/** Format 1 has no checksums, so this checks a document's shape, and throws if that is wrong. */
type FromFormat1<T> = (stored: T) => T;

/** For a document that needs no change, and must have at least these members. */
export function withMembers<T>(members: z.ZodRawShape): FromFormat1<T> {
  return (stored) => {
    z.object(members).parse(stored);
    return stored;
  };
}

/** `place` names the document in errors. */
export function decodeDocument<T>(text: string, place: string, fromFormat1?: FromFormat1<T>): T {
  const damaged = (how: string) => new Damaged(`${place} is damaged: ${how}.`, RESTORE);
  let stored: { format?: unknown; checksum?: unknown } | null;
  try {
    stored = JSON.parse(text);
  } catch {
    throw damaged('it is not JSON');
  }
  const { format, checksum, ...document } = stored ?? {};
  if ((format === FORMAT_VERSION || checksum !== undefined) && !hasOwnChecksum(text.trim()))
    throw damaged('it does not match its checksum');
  if (format === FORMAT_VERSION) return document as T;
  if (typeof format === 'number' && format > FORMAT_VERSION) {
    throw new TruecopyError(
      'run-failed',
      `${place} was written by a newer Truecopy (format ${format}). Upgrade Truecopy to open it.`,
    );
  }
  try {
    if (format === 1 && fromFormat1) return fromFormat1(document as T);
  } catch {}
  throw damaged('it does not hold what Truecopy stores there');
}

export async function getDocument<T>(
  objects: ObjectStore,
  key: string,
  fromFormat1?: FromFormat1<T>,
): Promise<T | undefined> {
  const bytes = await objects.get(key);
  return bytes && decodeDocument<T>(textOf(bytes), objects.locate(key), fromFormat1);
}

export function putDocument(objects: ObjectStore, key: string, document: object): Promise<void> {
  return objects.put(key, Buffer.from(encodeDocument(document)));
}

/** Resolves to false when the key is taken. */
export function addDocument(objects: ObjectStore, key: string, document: object): Promise<boolean> {
  return objects.putIfAbsent(key, Buffer.from(encodeDocument(document)));
}

/** An object that something else names, with the hash that it gives. */
export async function getHashed(
  objects: ObjectStore,
  key: string,
  expected: string | undefined,
): Promise<Uint8Array> {
  const bytes = await objects.get(key);
  if (!bytes) throw lost(objects, key);
  if (expected !== undefined && !hasHash(bytes, expected))
    throw lost(objects, key, 'does not match its checksum');
  return bytes;
}

export function lost(objects: ObjectStore, key: string, how = 'is missing'): Damaged {
  return new Damaged(`${objects.locate(key)} ${how}.`, RESTORE);
}

/** For `catch`, where a damaged object can be done without. */
export function unlessDamaged(error: unknown): undefined {
  if (!(error instanceof Damaged)) throw error;
}

/** The SHA-256 of each object, by its key. */
export type Hashes = Readonly<Record<string, string>>;
