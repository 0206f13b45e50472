import fs from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../core/base/clock.js';
import { messageOf } from '../../core/base/errors.js';
import { writeFailure } from './file-errors.js';

const SCRATCH_PREFIX = '.truecopy-export-';
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Lends a private folder on the destination's own disk, from which a rename is atomic. */
export async function withScratchIn<T>(
  folder: string,
  work: (scratch: string) => Promise<T>,
): Promise<T> {
  const scratch = makeScratch(folder);
  const remove = () => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  const interrupt = (signal: NodeJS.Signals) => {
    remove();
    process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.once(signal, interrupt);
  try {
    return await work(scratch);
  } catch (error) {
    const isOfDisk = /^(IO Error|ENOSPC|EDQUOT|EFBIG|EACCES|EROFS|EIO)/.test(messageOf(error));
    throw isOfDisk ? writeFailure(folder, error) : error;
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
    remove();
  }
}

function makeScratch(folder: string): string {
  try {
    fs.mkdirSync(folder, { recursive: true });
    for (const name of fs.readdirSync(folder)) {
      if (name.startsWith(SCRATCH_PREFIX)) removeIfAbandoned(join(folder, name));
    }
    return fs.mkdtempSync(join(folder, SCRATCH_PREFIX));
  } catch (error) {
    throw writeFailure(folder, error);
  }
}

function removeIfAbandoned(scratch: string): void {
  try {
    if (fs.statSync(scratch).mtimeMs < Date.now() - DAY_MS) fs.rmSync(scratch, { recursive: true });
  } catch {
    // It is another user's, or its command has just ended.
  }
}
