import fs from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import pMap from 'p-map';
import { SettingsError } from '../../../core/base/errors.js';
import { writeFailure } from '../../base/file-errors.js';
import { flushFile, syncFolders } from '../../laptop/files.js';
import { makeFolderPrivate } from '../../laptop/privacy.js';

const FILES_AT_ONCE = 8;

/** With links followed, as far as the path exists. */
function realPathOf(path: string): string {
  const full = resolve(path);
  return fs.existsSync(full)
    ? fs.realpathSync(full)
    : join(realPathOf(dirname(full)), basename(full));
}

/** Resolves `out`, or refuses it. `dataFolder` is the copy's own, on a laptop. */
export function requireNewFolder(out: string, dataFolder: string | undefined): string {
  if (out.trim() === '' || out === '-' || /^\w{2,}:\/\//.test(out))
    throw new SettingsError('--out takes the path of a folder on this machine.');
  const folder = realPathOf(out);
  if (dataFolder && `${folder}${sep}`.startsWith(`${realPathOf(dataFolder)}${sep}`))
    throw new SettingsError(`${out} lies in the copy's data folder. Choose another --out.`);
  if (folder === realPathOf('.'))
    throw new SettingsError('--out takes a folder for the pack alone, and not the current one.');
  const isFree =
    !fs.existsSync(folder) ||
    (fs.statSync(folder).isDirectory() && fs.readdirSync(folder).length === 0);
  if (isFree) return folder;
  throw new SettingsError(
    `${out} is there already, and a pack replaces nothing. Give --out a new folder.`,
  );
}

/** The pack appears whole or not at all. Both steps fail if something has been put there meanwhile. */
export async function moveFolderIntoPlace(draft: string, folder: string): Promise<void> {
  try {
    makeFolderPrivate(draft);
    const entries = fs.readdirSync(draft, { recursive: true, withFileTypes: true });
    const flush = (entry: fs.Dirent) =>
      (entry.isFile() ? flushFile : syncFolders)(join(entry.parentPath, entry.name));
    await pMap(entries, flush, { concurrency: FILES_AT_ONCE });
    await syncFolders(draft);
    if (fs.existsSync(folder)) fs.rmdirSync(folder);
    fs.renameSync(draft, folder);
    await syncFolders(dirname(folder));
  } catch (error) {
    throw writeFailure(folder, error);
  }
}
