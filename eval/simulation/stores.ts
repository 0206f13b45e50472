import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { DAY_MS } from '../../core/clock.js';
import type { ObjectStore, StateStore } from '../../core/ports.js';
import type { World } from './world.js';

/** As the bucket's lifecycle rule has it. */
const STAGED_LIFE_MS = 14 * DAY_MS;
/** Stands for a file that the engine cannot see. Athena then finds no rows and raises no error. */
const NO_LINES = gzipSync('');

/** Objects in memory. Staged files go to `folder` too, where DuckDB reads them. */
export class MemoryObjects implements ObjectStore {
  readonly contents = new Map<string, Uint8Array>();
  readonly #stagedAtMs = new Map<string, number>();
  readonly #world: World;
  readonly #folder: string;

  constructor(world: World, folder: string) {
    this.#world = world;
    this.#folder = folder;
  }

  async get(key: string): Promise<Uint8Array | undefined> {
    return this.contents.get(key);
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    this.contents.set(key, bytes);
    if (!key.startsWith('staged/')) return;
    const isInvisible = this.#world.harms('invisible-files', 8);
    if (isInvisible) this.#world.note('storage', `the engine cannot see ${key}`);
    this.#stagedAtMs.set(key, this.#world.nowMs);
    this.#showEngine(key, isInvisible ? NO_LINES : bytes);
  }

  async putIfAbsent(key: string, bytes: Uint8Array): Promise<boolean> {
    if (this.contents.has(key)) return false;
    await this.put(key, bytes);
    return true;
  }

  async list(prefix: string): Promise<string[]> {
    return [...this.contents.keys()].filter((key) => key.startsWith(prefix)).sort();
  }

  async discardStaged(prefix: string): Promise<void> {
    if (this.#world.swarm.home === 'aws') return;
    for (const key of this.contents.keys()) if (key.startsWith(prefix)) this.contents.delete(key);
    rmSync(join(this.#folder, prefix), { recursive: true, force: true });
  }

  locate(key: string): string {
    return key;
  }

  expireStaged(): void {
    if (this.#world.swarm.home !== 'aws') return;
    for (const [key, atMs] of this.#stagedAtMs) {
      if (this.#world.nowMs - atMs < STAGED_LIFE_MS) continue;
      this.#world.note('storage', `${key} expires`);
      this.#stagedAtMs.delete(key);
      this.contents.delete(key);
      this.#showEngine(key, NO_LINES);
    }
  }

  #showEngine(key: string, bytes: Uint8Array): void {
    mkdirSync(dirname(join(this.#folder, key)), { recursive: true });
    writeFileSync(join(this.#folder, key), bytes);
  }
}

export class MemoryState implements StateStore {
  readonly records = new Map<string, { text: string; version: string }>();

  async read(key: string) {
    return this.records.get(key);
  }

  async write(key: string, text: string, expectedVersion: string | undefined) {
    if (this.records.get(key)?.version !== expectedVersion) return undefined;
    const version = String(Number(expectedVersion ?? 0) + 1);
    this.records.set(key, { text, version });
    return version;
  }
}
