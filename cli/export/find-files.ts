import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { SettingsError } from '../../core/base/errors.js';
import { folded } from '../../core/schema/naming.js';
import type { EntitySettings } from '../../core/settings/settings.js';

const EXTENSION = /\.((csv|tsv|txt)(\.gz)?|parquet)$/i;
const WORKBOOK = /\.(xls[xmb]?|ods|numbers)$/i;

/**
 * The files of each entity. With one entity to choose from they are all its own, unless they are
 * named after entities; otherwise each is named after its entity or view.
 */
export async function findExports(
  paths: readonly string[],
  wanted: readonly EntitySettings[],
  all: readonly EntitySettings[],
): Promise<Map<EntitySettings, string[]>> {
  const files = [...new Set((await Promise.all(paths.map(filesAt))).flat())];
  const namesake = (file: string) => {
    const stem = folded(basename(file).replace(EXTENSION, ''));
    return all.find(({ name, view }) => [name, view].map(folded).includes(stem));
  };
  const [sole] = wanted.length === 1 ? wanted : [];
  if (sole && (files.length === 1 || !files.some(namesake))) return new Map([[sole, files]]);

  const found = new Map<EntitySettings, string[]>();
  for (const file of files) {
    const entity = namesake(file);
    if (!entity) {
      throw new SettingsError(
        `${file} is named after no entity. Name it after one, such as ${all[0]?.view}.csv, or give it alone with --entity.`,
      );
    }
    if (wanted.includes(entity)) found.set(entity, [...(found.get(entity) ?? []), file]);
  }
  if (found.size > 0) return found;
  throw new SettingsError(`No file is named after ${wanted.map(({ name }) => name).join(' or ')}.`);
}

async function filesAt(path: string): Promise<string[]> {
  const found = await stat(path).catch(() => undefined);
  if (!found) throw new SettingsError(`There is no ${path}.`);
  if (WORKBOOK.test(path)) {
    throw new SettingsError(`${path} is a workbook. Save its sheet as CSV UTF-8, and give that.`);
  }
  if (found.isFile()) return [path];
  if (!found.isDirectory()) {
    throw new SettingsError(`${path} is read more than once, so it must be a file, not a pipe.`);
  }
  const names = (await readdir(path)).filter((name) => EXTENSION.test(name) && name[0] !== '.');
  if (names.length === 0) throw new SettingsError(`${path} holds no CSV or Parquet file.`);
  return names.sort().map((name) => join(path, name));
}
