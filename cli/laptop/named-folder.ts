import { readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, SettingsError } from '../../core/base/errors.js';
import { isLitter } from '../../core/base/litter.js';
import { errorCode } from '../base/file-errors.js';
import { continuesCopy, holdsReads } from './folder-maker.js';
import {
  type DataFolder,
  isRenamed,
  OWNER_FILE,
  readFolder,
  realPathOf,
  refuseNamesake,
} from './folder-owner.js';
import type { Claimant } from './settings-beside.js';

/** What a new disk or a checkout has in an empty folder. */
const OF_AN_EMPTY_FOLDER = ['lost+found', '.gitkeep'];
/** Where the mark is written before it is put in place. */
const SCRATCH = { folder: 'tmp', file: /^[0-9a-f-]{36}$/ };

/** The folder that `dataFolder` names, if these settings may have it. `beside` are the usual places. */
export async function namedFolder(
  settings: Claimant,
  written: string,
  beside: readonly DataFolder[],
): Promise<string> {
  const path = realPathOf(resolve(dirname(settings.file), written));
  const refusal = (reason: string) =>
    new SettingsError(`${settings.file}: dataFolder: ${path} ${reason}`);
  const ownFolder = 'Name a new or empty folder.';
  // Listed first: a claim that is under way puts the mark there before anything else.
  const isEmpty = await holdsNothing(path).catch((error) => {
    throw refusal(`cannot be used as a folder (${messageOf(error)}).`);
  });
  const folder = await readFolder(path);
  const { owner } = folder;
  if (owner?.name === settings.name) await refuseNamesake(folder, settings);
  else if (owner && !(await isRenamed(folder, settings))) {
    throw refusal(
      `holds the copy of ${owner.name}, and two sources cannot share one. ${ownFolder}`,
    );
  }
  if (owner) return path;
  if (!isEmpty) {
    // A run makes all of the folder private, and empties its tmp.
    if (!(await holdsReads(path))) throw refusal(`holds other files. ${ownFolder}`);
    if (await continuesCopy(path, settings)) return path;
    const mark = `write {"name": "${settings.name}"} in ${join(path, OWNER_FILE)}`;
    throw refusal(
      `holds a copy that other settings made. ${ownFolder} If it is this one, ${mark}.`,
    );
  }
  for (let above = dirname(path); above !== dirname(above); above = dirname(above)) {
    const isCopy = (await readFolder(above)).owner && (await holdsReads(above));
    if (isCopy) throw refusal(`is inside the data folder ${above}. Name a folder outside it.`);
  }
  for (const former of beside) {
    const isOurs = former.owner
      ? former.owner.name === settings.name
      : await continuesCopy(former.path, settings);
    if (!isOurs || !(await holdsReads(former.path))) continue;
    throw refusal(
      `is empty, and the copy of ${settings.name} is in ${former.path}. Move that folder there, so that its history stays.`,
    );
  }
  return path;
}

async function holdsNothing(folder: string): Promise<boolean> {
  const namesIn = (path: string) =>
    readdir(path).catch((error) => (errorCode(error) === 'ENOENT' ? [] : Promise.reject(error)));
  const names = (await namesIn(folder)).filter(
    (name) => !isLitter(name) && !OF_AN_EMPTY_FOLDER.includes(name),
  );
  if (names.some((name) => name !== SCRATCH.folder)) return false;
  return (await namesIn(join(folder, SCRATCH.folder))).every((name) => SCRATCH.file.test(name));
}
