import { statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { HOUR_MS } from '../../core/base/clock.js';
import { scratchFile } from './files.js';
import { FolderBusy } from './lock.js';
import { type Laptop, type LaptopOptions, openLaptop } from './open-laptop.js';
import { PRIVATE_FILE } from './privacy.js';

// A verify can take hours, and syncs must go on meanwhile. So it lays a note beside the folder's
// lock, and lets go as soon as another command writes on it. The note is among the scratch files,
// which whoever takes the lock clears.

const ASK_EVERY_MS = 200;
/** The comparison in the engine cannot be broken off. */
const MAX_WAIT_MS = HOUR_MS;
/** Long enough for the command that asked to take the lock first. */
const STAND_BACK_MS = 1500;

function noteIn(folder: string): string {
  return join(dirname(scratchFile(folder)), 'gives-way');
}

/** As `openLaptop`, but where a verify has the folder, it is asked for it. */
export async function openAhead(options: LaptopOptions): Promise<Laptop> {
  for (let waitedMs = 0; ; waitedMs += ASK_EVERY_MS) {
    try {
      return await openLaptop(options);
    } catch (error) {
      if (!(error instanceof FolderBusy) || waitedMs >= MAX_WAIT_MS) throw error;
      await writeFile(noteIn(options.folder), 'wanted', { flag: 'r+' }).catch(() => {
        throw error;
      });
      if (waitedMs === 0) options.log?.({ level: 'info', message: 'Asking verify to give way.' });
      await setTimeout(ASK_EVERY_MS);
    }
  }
}

/** Waits until the folder is free, and lends it to work that ends soon once another command asks. */
export async function givingWay<T>(
  options: LaptopOptions,
  work: (laptop: Laptop, mustYield: () => boolean) => Promise<T>,
): Promise<T> {
  const laptop = await openBehind(options);
  let isWanted = false;
  try {
    const note = noteIn(options.folder);
    await writeFile(note, '', { mode: PRIVATE_FILE });
    const mustYield = () => (isWanted ||= !!statSync(note, { throwIfNoEntry: false })?.size);
    return await work(laptop, mustYield);
  } finally {
    await laptop.close();
    if (isWanted) await setTimeout(STAND_BACK_MS);
  }
}

async function openBehind(options: LaptopOptions): Promise<Laptop> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await openLaptop(options);
    } catch (error) {
      if (!(error instanceof FolderBusy)) throw error;
      if (isFirst) options.log?.({ level: 'info', message: 'Waiting for another command to end.' });
      await setTimeout(STAND_BACK_MS);
    }
  }
}
