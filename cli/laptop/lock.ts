import { existsSync } from 'node:fs';
import { link, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { messageOf, TruecopyError } from '../../core/base/errors.js';
import { writeFailure } from '../base/file-errors.js';
import { isLockConflict } from './database.js';
import { DuckDBInstance } from './duckdb.js';
import { scratchFile } from './files.js';
import { Mutex } from './mutex.js';
import { makePrivate } from './privacy.js';

const LOCK_FILE = 'lock';
/** DuckDB's words for a lock that only readers hold, as `whileIdle` does for a moment. */
const HELD_BY_READER = /able to open this database in read-only mode/i;
const MAX_READER_WAIT_MS = 10_000;
const READER_POLL_MS = 25;

export class FolderBusy extends TruecopyError {
  constructor(folder: string, processId: string | number | undefined) {
    const holder = processId ? ` (process ${processId})` : '';
    super(
      'entity-held',
      `Another truecopy command${holder} is working in ${folder}. Run this one again when it has ended.`,
    );
  }
}

/** The system grants a process a lock that it already holds, so those are counted here. */
const heldFiles = new Set<string>();
/** Closing a file frees every lock that the process has on it, so these must end before one is taken. */
const looks = new Mutex();

/**
 * Takes a lock that the system frees when the process dies, and resolves to its release. Node has no
 * file locks, but DuckDB takes one on any database it opens, so this holds an empty database open.
 */
export async function lockFolder(folder: string): Promise<() => void> {
  const file = join(await realpath(folder), LOCK_FILE);
  if (heldFiles.has(file)) throw new FolderBusy(folder, process.pid);
  heldFiles.add(file);
  try {
    await looks.whenFree();
    if (!existsSync(file)) await createLockFile(folder, file);
    const database = await openLockFile(folder, file);
    return () => {
      database.closeSync();
      heldFiles.delete(file);
    };
  } catch (error) {
    heldFiles.delete(file);
    throw error;
  }
}

/** Looks while no command can start work in the folder. Resolves to undefined if one is at work. */
export async function whileIdle<T>(folder: string, look: () => Promise<T>): Promise<T | undefined> {
  const file = join(await realpath(folder), LOCK_FILE);
  if (heldFiles.has(file)) return undefined;
  return looks.run(async () => {
    let database: DuckDBInstance | undefined;
    try {
      database = await openEmptyDatabase(file, 'READ_ONLY');
    } catch (error) {
      // Any other failure is of a file that is missing or damaged, which nobody can hold.
      if (isLockConflict(error)) return undefined;
    }
    return look().finally(() => database?.closeSync());
  });
}

function openEmptyDatabase(file: string, mode = 'READ_WRITE'): Promise<DuckDBInstance> {
  return DuckDBInstance.create(file, { threads: '1', access_mode: mode });
}

/** Made aside and linked into place, since DuckDB would never open one that a kill had cut short. */
async function createLockFile(folder: string, file: string): Promise<void> {
  try {
    const scratch = scratchFile(folder);
    (await openEmptyDatabase(scratch)).closeSync();
    makePrivate(scratch);
    await link(scratch, file);
  } catch (error) {
    const hasLostRace = existsSync(file);
    if (!hasLostRace) throw writeFailure(file, error);
  }
}

async function openLockFile(folder: string, file: string, waitedMs = 0): Promise<DuckDBInstance> {
  try {
    return await openEmptyDatabase(file);
  } catch (cause) {
    const reason = messageOf(cause);
    if (HELD_BY_READER.test(reason) && waitedMs < MAX_READER_WAIT_MS) {
      await setTimeout(READER_POLL_MS);
      return openLockFile(folder, file, waitedMs + READER_POLL_MS);
    }
    if (isLockConflict(cause)) throw new FolderBusy(folder, /PID (\d+)/.exec(reason)?.[1]);
    throw new TruecopyError(
      'run-failed',
      `Could not lock ${file} (${reason}). It holds no data: if it is damaged, delete it and run again.`,
      { cause },
    );
  }
}
