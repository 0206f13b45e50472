import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import { SettingsError } from '../../core/base/errors.js';
import { isLitter } from '../../core/base/litter.js';
import type { ObjectStore } from '../../core/base/ports.js';
import { NotProven, readOnlyStore } from '../../core/periods/evidence/materials.js';
import { INDEX_FILE, SUMS_FILE } from '../../core/periods/evidence/pack-layout.js';
import { MAX_FILE_BYTES } from '../../core/periods/evidence/response-files.js';
import { csvLines } from './csv-lines.js';
import { hashOfFile, type Sums } from './sums.js';

/** A pack's deepest file is raw/VIEW/READ/FILE. */
const MAX_FOLDER_DEPTH = 3;
const FILES_AT_ONCE = 8;

/** A folder that someone else wrote. No path that a file names is opened unless the listing has it. */
export interface PackFolder {
  /** Of its plain files. */
  readonly sums: Sums;
  readonly litter: readonly string[];
  /** Links, devices and folders that lie too deep. None is opened. */
  readonly oddities: readonly string[];
  readonly objects: ObjectStore;
  linesOf(path: string): AsyncIterable<string[]>;
}

export async function openPackFolder(folder: string): Promise<PackFolder> {
  await requirePack(folder);
  const [paths, litter, oddities]: [string[], string[], string[]] = [[], [], []];
  async function walk(prefix: string, depth: number): Promise<void> {
    for (const entry of await readdir(join(folder, prefix), { withFileTypes: true })) {
      const path = prefix + entry.name;
      if (entry.isFile()) (isLitter(entry.name) ? litter : paths).push(path);
      else if (entry.isDirectory() && depth < MAX_FOLDER_DEPTH) await walk(`${path}/`, depth + 1);
      else oddities.push(path);
    }
  }
  await walk('', 0);
  const withHash = async (path: string) => [path, await hashOfFile(join(folder, path))] as const;
  const sums = new Map(await pMap(paths.sort(), withHash, { concurrency: FILES_AT_ONCE }));

  const objects = readOnlyStore({
    locate: (path) => path,
    async get(path) {
      if (!sums.has(path)) return undefined;
      if ((await stat(join(folder, path))).size > MAX_FILE_BYTES)
        throw new NotProven(`${path} is larger than any such file of a pack.`);
      return readFile(join(folder, path));
    },
    // A record with a far higher number is then merely a file that does not belong.
    list: async (prefix) =>
      paths.filter(
        (path) =>
          path.startsWith(prefix) && Number.parseInt(path.slice(prefix.length), 10) <= paths.length,
      ),
  });
  const linesOf = (path: string) => {
    if (!sums.has(path)) throw new NotProven(`${path} is missing.`);
    return csvLines(join(folder, path), path);
  };
  return { sums, litter: litter.sort(), oddities: oddities.sort(), objects, linesOf };
}

async function requirePack(folder: string): Promise<void> {
  const found = await stat(folder).catch(() => undefined);
  if (!found) throw new SettingsError(`There is no folder ${folder}.`);
  if (!found.isDirectory())
    throw new SettingsError(
      `${folder} is a file, and a pack is a folder. If it is an archive, unpack it first.`,
    );
  const names = await readdir(folder);
  if (names.includes(INDEX_FILE) || names.includes(SUMS_FILE)) return;
  throw new SettingsError(
    `${folder} is not an evidence pack: it has neither ${INDEX_FILE} nor ${SUMS_FILE}. Name the folder that holds them.`,
  );
}
