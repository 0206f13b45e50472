import { join } from 'node:path';
import type { Log } from '../../core/base/ports.js';
import type { Settings } from '../../core/settings/settings.js';
import type { ViewSnapshot, WantedRows } from '../base/snapshot.js';
import { findDataFolder } from './data-folder.js';
import { requireInStep } from './lost-copy.js';
import { quotedName, withCopyHeld, writeParquet } from './parquet.js';
import { explained } from './query.js';

/** Parquet is the quickest way out of the copy, so a run waits no longer than it must. */
export async function snapshotInFolder(
  settings: Settings,
  views: readonly WantedRows[],
  scratch: string,
  log: Log,
  memoryLimit?: string,
): Promise<ViewSnapshot[]> {
  const folder = await findDataFolder(settings);
  await requireInStep(folder, settings.entities);
  const onWait = () => log({ level: 'info', message: 'Waiting for a run to finish writing.' });
  return withCopyHeld({ folder, scratch, onWait, memoryLimit }, async (connection) => {
    const snapshots: ViewSnapshot[] = [];
    for (const wanted of views) {
      const [view, from] =
        typeof wanted === 'string'
          ? [wanted, quotedName(wanted)]
          : [wanted.view, `(${wanted.select})`];
      const file = join(scratch, `${view}.rows`);
      const rows = await writeParquet(connection, from, file).catch(async (cause) => {
        throw await explained(cause, connection);
      });
      snapshots.push({ view, file, rows });
    }
    return snapshots;
  });
}
