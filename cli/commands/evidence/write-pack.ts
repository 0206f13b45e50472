import type { KeyObject } from 'node:crypto';
import { appendFile, mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { ObjectStore } from '../../../core/base/ports.js';
import type { Materials } from '../../../core/periods/evidence/materials.js';
import {
  INDEX_SEED,
  type IndexSeed,
  type PackIndex,
} from '../../../core/periods/evidence/pack-index.js';
import { SIGNATURE_FILE, SUMS_FILE } from '../../../core/periods/evidence/pack-layout.js';
import { responsesInRaw } from '../../../core/periods/evidence/response-files.js';
import { RAW_PREFIX } from '../../../core/storage/layout.js';
import type { ViewSnapshot } from '../../base/snapshot.js';
import { withEmptyDatabase } from '../../laptop/parquet.js';
import { assemblePack } from '../../pack/assemble.js';
import { csvLines } from '../../pack/csv-lines.js';
import { signatureOf } from '../../pack/signature.js';
import { hashOfFile, RunningSums, sumsText } from '../../pack/sums.js';
import { writeCsvFile } from '../export-views/csv-file.js';

export interface PackDraft extends Pick<Materials, 'onProgress'> {
  readonly folder: string;
  readonly scratch: string;
  readonly seed: IndexSeed;
  /** The rows of each of the tables' CSV files, by its path in the pack. */
  readonly tables: ReadonlyMap<string, ViewSnapshot>;
  readonly raw: ObjectStore;
  readonly key?: KeyObject;
  /** Throws for a file of raw that must not leave. */
  guard(path: string, content: Uint8Array): void;
}

export async function writePack(draft: PackDraft): Promise<PackIndex> {
  const { folder, tables, raw, key } = draft;
  const placeOf = async (path: string) => {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    return join(folder, path);
  };
  await withEmptyDatabase(draft.scratch, async (connection) => {
    for (const [path, rows] of tables)
      await writeCsvFile(connection, rows, await placeOf(path), false);
  });
  const running = new RunningSums();
  const materials: Materials = {
    objects: raw,
    onProgress: draft.onProgress,
    responsesOf: (segment) => responsesInRaw(raw, segment),
    linesOf: (path) => csvLines(join(folder, path), path),
    async append(path, content) {
      if (path.startsWith(RAW_PREFIX) && typeof content !== 'string') draft.guard(path, content);
      running.add(path, content);
      await appendFile(await placeOf(path), content);
    },
  };
  // Parsing puts the members in the order in which a check will find them.
  const { index } = await assemblePack(materials, INDEX_SEED.parse(draft.seed), key);
  const sums = running.finish();
  for (const path of tables.keys()) sums.set(path, await hashOfFile(join(folder, path)));
  await appendFile(join(folder, SUMS_FILE), sumsText(sums));
  if (key) await appendFile(join(folder, SIGNATURE_FILE), signatureOf(sumsText(sums), key));
  return index;
}
