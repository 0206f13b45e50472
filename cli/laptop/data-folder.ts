import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { SettingsError } from '../../core/base/errors.js';
import type { Log } from '../../core/base/ports.js';
import { writeAtomically } from './files.js';
import { continuesCopy, likeliestMakers } from './folder-maker.js';
import { prepareFolder } from './prepare-folder.js';
import { type Claimant, readClaimant, settingsBeside } from './settings-beside.js';

const FIRST_FOLDER = '.truecopy';
const OWNER_FILE = 'owner.json';

/** `file` is the settings file beside the folder. With it, a new `name` is told from a new source. */
const ownerSchema = z.object({ name: z.string(), file: z.string().optional() });

interface DataFolder {
  readonly path: string;
  readonly owner?: z.output<typeof ownerSchema>;
}

export function firstFolderBeside(settingsFile: string): string {
  return join(dirname(settingsFile), FIRST_FOLDER);
}

/**
 * Where the copy of these settings is, or would be: `.truecopy` for the first source beside the
 * file, and `.truecopy-NAME` for each other. Writes nothing.
 */
export async function findDataFolder(settings: Claimant): Promise<string> {
  const { file, name } = settings;
  const folders = await foldersBeside(file);
  const own = folders.find(({ owner }) => owner?.name === name);
  if (own) {
    const namesake = await keeperOf(own, settings);
    if (namesake && !isSameSource(namesake, settings)) throw nameTaken(settings, namesake);
    return own.path;
  }
  const found = (await renamedFolder(folders, settings)) ?? (await firstFolder(folders, settings));
  if (found) return found;
  for (let number = 1; ; number++) {
    const path = join(dirname(file), `${FIRST_FOLDER}-${name}${number > 1 ? `.${number}` : ''}`);
    if (!folders.some((folder) => folder.path === path && folder.owner)) return path;
  }
}

/** As `findDataFolder`, for a command that writes: the folder is made, and marked as theirs. */
export async function claimDataFolder(settings: Claimant, log?: Log): Promise<string> {
  const { name, file } = settings;
  const path = await findDataFolder(settings);
  const isNew = !existsSync(path);
  await prepareFolder(path);
  const ownerFile = join(path, OWNER_FILE);
  const isMarked = existsSync(ownerFile);
  const { owner } = await readFolder(path);
  if (owner?.name === name) {
    if (owner.file === basename(file) || (await keeperOf({ path, owner }, settings))) return path;
  } else if (owner && (await findDataFolder(settings)) !== path) {
    return claimDataFolder(settings, log);
  }
  const text = `${JSON.stringify({ name, file: basename(file) })}\n`;
  // Two sources may start at once. The one that comes second looks again.
  const isFirst = await writeAtomically(path, ownerFile, text, { keepsExisting: !isMarked }).catch(
    (error) => (!isMarked && existsSync(ownerFile) ? false : Promise.reject(error)),
  );
  if (!isFirst) return claimDataFolder(settings, log);
  if (isNew && basename(path) !== FIRST_FOLDER) {
    const message = `${FIRST_FOLDER} holds the copy of another source, so that of ${name} starts in ${path}.`;
    log?.({ level: 'info', message });
  }
  return path;
}

async function foldersBeside(file: string): Promise<DataFolder[]> {
  const names = await readdir(dirname(file)).catch(() => []);
  const ours = names.filter((name) => name === FIRST_FOLDER || name.startsWith(`${FIRST_FOLDER}-`));
  return Promise.all(ours.sort().map((name) => readFolder(join(dirname(file), name))));
}

/** A mark that is lost or damaged is made again from the folder's name, or from raw. */
async function readFolder(path: string): Promise<DataFolder> {
  try {
    const text = await readFile(join(path, OWNER_FILE), 'utf8');
    return { path, owner: ownerSchema.parse(JSON.parse(text)) };
  } catch {
    return { path };
  }
}

/** The other settings file that the folder is marked with, while that still has the folder's name. */
async function keeperOf({ path, owner }: DataFolder, settings: Claimant) {
  if (!owner?.file || owner.file === basename(settings.file)) return undefined;
  const keeper = await readClaimant(join(dirname(path), owner.file));
  return keeper?.name === owner.name ? keeper : undefined;
}

/** The same file asks the same source under a new name, and no other file has kept the old one. */
async function renamedFolder(folders: readonly DataFolder[], settings: Claimant) {
  for (const { path, owner } of folders) {
    if (owner?.file !== basename(settings.file)) continue;
    const isKept = (await settingsBeside(settings.file)).some(({ name }) => name === owner.name);
    if (!isKept && (await continuesCopy(path, settings))) return path;
  }
  return undefined;
}

/** `.truecopy`, unless it is another's. With no mark, it is that of the settings that made it. */
async function firstFolder(folders: readonly DataFolder[], settings: Claimant) {
  const path = firstFolderBeside(settings.file);
  const hasFolder = ({ name }: Claimant) =>
    folders.some((each) => each.owner?.name === name || each.path === `${path}-${name}`);
  const first = folders.find((folder) => folder.path === path);
  if (first?.owner || hasFolder(settings)) return undefined;
  if (!first) return path;
  const isRival = (other: Claimant) =>
    !hasFolder(other) && (other.name !== settings.name || !isSameSource(other, settings));
  const rivals = (await settingsBeside(settings.file)).filter(isRival);
  if (rivals.length === 0) return path;
  const makers = await likeliestMakers(path, [settings, ...rivals]);
  if (makers.some(({ name }) => name !== makers[0]?.name)) throw makerUnknown(path, makers);
  if (makers.includes(settings)) return path;
  if (makers[0]?.name === settings.name) throw nameTaken(settings, makers[0]);
  return undefined;
}

/** Files with no entity in common are no two versions of one, and each would drop the other's views. */
function isSameSource(one: Claimant, other: Claimant): boolean {
  const addressOf = ({ source }: Claimant) => [source.url, { ...source.query }];
  const isShared = one.entities.some(({ path }) =>
    other.entities.some((each) => each.path === path),
  );
  const isUnknown = one.entities.length === 0 || other.entities.length === 0;
  return isDeepStrictEqual(addressOf(one), addressOf(other)) && (isShared || isUnknown);
}

function nameTaken({ file, name }: Claimant, keeper: Claimant): SettingsError {
  return new SettingsError(
    `${file} and ${keeper.file} are both named ${name} but copy different things, so each would overwrite the other's rows or drop its views. In ${file}, write a name of its own, such as \`name: ${name.slice(0, 30)}-2\`.`,
  );
}

function makerUnknown(folder: string, makers: readonly Claimant[]): SettingsError {
  const choices = makers.map(({ name, file }) => `{"name": "${name}"} for ${file}`).join(', or ');
  return new SettingsError(
    `${folder} does not say whose copy it holds, and it fits several settings files. Write one line in ${join(folder, OWNER_FILE)}: ${choices}. Each other source then gets a copy of its own.`,
  );
}
