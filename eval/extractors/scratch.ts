import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import type { ObjectStore, StateStore } from '../../core/base/ports.js';
import { foldersAmong } from '../folders.js';
import { TruecopyExtractor, type TruecopyOptions } from './truecopy.js';

/** In memory, but for staged files, which DuckDB reads from the folder. */
export function scratchObjects(folder: string): ObjectStore {
  const objects = new Map<string, Uint8Array>();
  const put = (key: string, bytes: Uint8Array) => {
    objects.set(key, Buffer.from(bytes));
    if (!key.startsWith('staged/')) return true;
    mkdirSync(dirname(join(folder, key)), { recursive: true });
    writeFileSync(join(folder, key), bytes);
    return true;
  };
  return {
    get: async (key) => objects.get(key),
    put: async (key, bytes) => void put(key, bytes),
    putIfAbsent: async (key, bytes) => !objects.has(key) && put(key, bytes),
    list: async (prefix) => [...objects.keys()].filter((key) => key.startsWith(prefix)).sort(),
    folders: async (prefix) => foldersAmong(objects.keys(), prefix),
    async discardStaged(prefix) {
      for (const key of objects.keys()) if (key.startsWith(prefix)) objects.delete(key);
      rmSync(join(folder, prefix), { recursive: true, force: true });
    },
    locate: (key) => join(folder, key),
  };
}

export function scratchState(): StateStore {
  const records = new Map<string, { text: string; version: string }>();
  return {
    read: async (key) => records.get(key),
    async write(key, text, expectedVersion) {
      if (records.get(key)?.version !== expectedVersion) return undefined;
      const version = String(Number(expectedVersion ?? 0) + 1);
      records.set(key, { text, version });
      return version;
    },
  };
}

/**
 * Lends the product a home that need not outlive the trial. Thousands of runs follow each other
 * at once, so flushing files and reopening the database would otherwise be most of the eval's time.
 */
export async function withScratchCopy<T>(
  options: Omit<TruecopyOptions, 'folder' | 'stores' | 'database'>,
  use: (truecopy: TruecopyExtractor) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'truecopy-eval-'));
  // Trials run side by side, a core each.
  const database = await DuckDBInstance.create(':memory:', { threads: '1' });
  const stores = { objects: scratchObjects(folder), state: scratchState() };
  const truecopy = await TruecopyExtractor.open({ ...options, folder, stores, database });
  try {
    return await use(truecopy);
  } finally {
    await truecopy.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
