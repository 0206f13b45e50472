import { chmodSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, TruecopyError } from '../../core/base/errors.js';

export const PRIVATE_FILE = 0o600;
export const PRIVATE_FOLDER = 0o700;
const GROUP_AND_OTHERS = 0o077;

function isOpenToOthers(path: string): boolean {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0;
  return process.platform !== 'win32' && (mode & GROUP_AND_OTHERS) !== 0;
}

/** Leaves the owner's own rights as they are, and does nothing where there is no such path. */
export function makePrivate(path: string): void {
  if (isOpenToOthers(path)) chmodSync(path, statSync(path).mode & PRIVATE_FOLDER);
}

/** The whole tree is walked only where its top shows a need, so a usual run spends a few calls. */
export function makeFolderPrivate(folder: string): void {
  const entries = entriesOf(folder).map(({ name }) => join(folder, name));
  if (![folder, ...entries].some(isOpenToOthers)) return;
  makeContentsPrivate(folder);
  try {
    makePrivate(folder);
  } catch (cause) {
    throw new TruecopyError(
      'run-failed',
      `Others can read ${folder}, and it could not be made private (${messageOf(cause)}). Run the command as its owner, or give the folder to this user.`,
      { cause },
    );
  }
}

/** A link may lead to what is not ours. */
function entriesOf(folder: string) {
  return readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isSymbolicLink());
}

/** A folder comes after what is in it, so the next command takes up a walk that was killed. */
function makeContentsPrivate(folder: string): void {
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    try {
      if (entry.isDirectory()) makeContentsPrivate(path);
      makePrivate(path);
    } catch {
      // It has gone meanwhile, or it is another user's. The private folder around it shields it.
    }
  }
}
