import type { ObjectStore } from '../base/ports.js';
import { getHashed, type Hashes, sha256Of, textOf } from './documents.js';
import { layout } from './layout.js';

export const KEYS_PER_FILE = 10_000;

/** Canonical keys in plain files, one a line, so that a person can read a refused list. */
export interface KeyList {
  readonly folder: string;
  readonly count: number;
  /** Of each file. Format 1 has none. */
  readonly hashes?: readonly string[];
  /** No lookup could answer for these, so approving them stands in for its answer. */
  readonly isUnanswered?: true;
  /** Approved with `--keep`: those that are gone stay as archived. */
  readonly isKept?: true;
}

const fileOf = (folder: string, index: number) => layout.filePart(folder, index + 1, 'jsonl');

export function filesOfKeyList({ folder, hashes = [] }: KeyList): Hashes {
  return Object.fromEntries(hashes.map((hash, index) => [fileOf(folder, index), hash]));
}

export async function* inGroups<T>(items: AsyncIterable<T>, size: number): AsyncIterable<T[]> {
  let group: T[] = [];
  for await (const item of items) {
    if (group.push(item) < size) continue;
    yield group;
    group = [];
  }
  if (group.length > 0) yield group;
}

/** Gives the list with one more file. Only its last may have fewer than `KEYS_PER_FILE` keys. */
export async function appendKeyFile(
  objects: ObjectStore,
  { folder, count, hashes = [] }: KeyList,
  keys: readonly string[],
): Promise<KeyList> {
  const bytes = Buffer.from(`${keys.join('\n')}\n`);
  await objects.put(fileOf(folder, hashes.length), bytes);
  return { folder, count: count + keys.length, hashes: [...hashes, sha256Of(bytes)] };
}

/** The keys from position `first` on, a file's worth at a time. */
export async function* readKeyFiles(
  objects: ObjectStore,
  list: KeyList,
  first = 0,
): AsyncIterable<string[]> {
  for (let index = Math.floor(first / KEYS_PER_FILE); index * KEYS_PER_FILE < list.count; index++) {
    const bytes = await getHashed(objects, fileOf(list.folder, index), list.hashes?.[index]);
    yield textOf(bytes)
      .trimEnd()
      .split('\n')
      .slice(Math.max(0, first - index * KEYS_PER_FILE));
  }
}

export async function readKeySet(
  objects: ObjectStore,
  lists: readonly KeyList[],
): Promise<Set<string>> {
  const keys = new Set<string>();
  for (const list of lists) {
    for await (const file of readKeyFiles(objects, list)) for (const key of file) keys.add(key);
  }
  return keys;
}

/** The one file of a short list, or the folder of a long one. */
export function locateKeyList(objects: ObjectStore, { folder, count }: KeyList): string {
  return objects.locate(count > KEYS_PER_FILE ? folder : fileOf(folder, 0));
}
