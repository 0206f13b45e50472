import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import { isoTime } from '../../core/base/clock.js';
import { TruecopyError } from '../../core/base/errors.js';
import type { Ports } from '../../core/base/ports.js';
import { standingOfTables } from '../../core/pipeline/upkeep/recover/check-tables.js';
import type { EntitySettings } from '../../core/settings/settings.js';
import { layout } from '../../core/storage/layout.js';
import { loadEntityState } from '../../core/storage/state/load.js';
import { marksOf } from './commits.js';
import { DATABASE_FILE } from './database.js';
import { folderState } from './folder-store.js';
import { DatabaseDamaged, type SurveyOptions, surveyDatabase } from './survey.js';

const READS_AT_ONCE = 10;

/** True when merges are on record but their database is gone. A quiet poll would never notice. */
export function isCopyGone(folder: string, entities: readonly EntitySettings[]): boolean {
  if (existsSync(join(folder, DATABASE_FILE))) return false;
  return entities.some(({ view }) => existsSync(join(folder, layout.commitRecord(view, 1))));
}

/** Moves a damaged database out of a rebuild's way. It is kept, in case it is wanted. */
export async function setAsideIfDamaged(folder: string, { clock, log }: Ports): Promise<void> {
  const file = join(folder, DATABASE_FILE);
  try {
    await surveyDatabase(folder, { readsTables: 'all', writesNote: true });
  } catch (error) {
    if (!(error instanceof DatabaseDamaged)) throw error;
    const aside = `${file}.damaged-${isoTime(clock.nowMs()).replace(/[-:.]/g, '')}`;
    // The log goes first: left behind, it would be replayed into the new database.
    if (existsSync(`${file}.wal`)) await rename(`${file}.wal`, `${aside}.wal`);
    await rename(file, aside);
    log({ level: 'warn', message: `${file} is damaged, and was set aside as ${aside}.` });
  }
}

/** The entities whose tables or views are not as their last run left them. It takes no lock. */
export async function entitiesOutOfStep(
  folder: string,
  entities: readonly EntitySettings[],
  readsTables: SurveyOptions['readsTables'],
): Promise<EntitySettings[]> {
  if (entities.length === 0) return [];
  const load = ({ view }: EntitySettings) => loadEntityState(view, { state: folderState(folder) });
  const loaded = await pMap(entities, load, { concurrency: READS_AT_ONCE });
  const isBusy = loaded.some(({ state }) => state.run);
  const commits = await surveyDatabase(folder, {
    readsTables: isBusy ? 'none' : readsTables,
  });
  const found: EntitySettings[] = [];
  for (const [index, entity] of entities.entries()) {
    const { state, version } = loaded[index] as Awaited<ReturnType<typeof load>>;
    if (!commits || state.run) continue;
    if ((await standingOfTables(marksOf(commits), entity.view, state)) === 'agrees') continue;
    // A run may have come and gone meanwhile.
    if ((await load(entity)).version === version) found.push(entity);
  }
  return found;
}

/** Where the file is gone, whoever opens it has more to say. */
export async function requireInStep(folder: string, entities: readonly EntitySettings[]) {
  if (!existsSync(join(folder, DATABASE_FILE))) return;
  const stale = await entitiesOutOfStep(folder, entities, 'none');
  if (stale.length > 0) throw new TruecopyError('table-missing', outOfStepMessage(folder, stale));
}

export function outOfStepMessage(folder: string, entities: readonly EntitySettings[]): string {
  const views = entities.map(({ view }) => view).join(', ');
  return `${join(folder, DATABASE_FILE)} does not hold ${views} as the last run left it. Was it edited, or an older file put back? \`truecopy rebuild\` restores it from raw.`;
}
