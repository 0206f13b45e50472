import { existsSync, realpathSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, resolve, sep } from 'node:path';
import { TruecopyError } from '../../core/base/errors.js';
import { writeFailure } from '../base/file-errors.js';
import { makeFolderPrivate, PRIVATE_FOLDER } from './privacy.js';

/** DuckDB takes the one for the start of an address's query, and the other for a separator. */
const MISREAD = ['?', '\\'].filter((character) => character !== sep);

/** Makes the data folder, or makes private the one that is there. */
export async function prepareFolder(folder: string): Promise<void> {
  refuseMisreadPath(folder);
  await mkdir(folder, { recursive: true, mode: PRIVATE_FOLDER }).catch((error) => {
    throw writeFailure(folder, error);
  });
  makeFolderPrivate(folder);
}

export function refuseMisreadPath(folder: string): void {
  const existing = [folder, dirname(folder)].find((path) => existsSync(path));
  for (const path of [resolve(folder), existing && realpathSync(existing)]) {
    const character = MISREAD.find((each) => path?.includes(each));
    if (!character) continue;
    throw new TruecopyError(
      'run-failed',
      `The path ${path} holds a "${character}", and DuckDB cannot keep a database under such a path. Rename the folder that has it in its name, or move the settings and their data elsewhere.`,
    );
  }
}
