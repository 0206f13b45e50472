import { join } from 'node:path';
import { SettingsError } from '../../../core/base/errors.js';
import { refuseWhatLeft } from '../../../core/pipeline/upkeep/copies/query-guard.js';
import { viewNamesOf } from '../../../core/settings/kept.js';
import { didYouMean } from '../../../core/settings/nearest.js';
import type { Settings } from '../../../core/settings/settings.js';
import { HEALTH_VIEWS } from '../../../core/warehouse/views/health-views.js';
import { withScratchIn } from '../../base/scratch.js';
import type { ViewSnapshot } from '../../base/snapshot.js';
import { duckSql } from '../../laptop/duck-sql.js';
import { withEmptyDatabase } from '../../laptop/parquet.js';
import { servedRows } from '../../operations/served-rows.js';
import type { CommandContext } from '../shared/with-backend.js';
import { writeCsvFile } from './csv-file.js';
import { askToReplace, destinationOf, moveIntoPlace } from './destination.js';
import type { ExportOptions, FileFormat } from './options.js';
import { planSheets, refuseTooManyRows } from './sheet-plan.js';
import { writeWorkbook } from './workbook.js';

/** What `export --json` prints. */
export interface Exported {
  readonly format: FileFormat;
  readonly views: readonly (ViewSnapshot & { readonly notices: readonly string[] })[];
}

export async function exportViews(
  names: readonly string[],
  options: ExportOptions,
  { settings, backend, terminal }: CommandContext,
): Promise<Exported> {
  const views = findViews(settings, names);
  const { format, folder, fileOf } = destinationOf(views, options);
  await refuseWhatLeft(views.join(), settings, await backend.ports({ onlyLooks: true }));
  for (const view of format === 'xlsx' ? views : []) {
    const { rows } = await backend.query(duckSql('files/count-rows', { view }));
    refuseTooManyRows(view, Number(rows[0]?.[0]));
  }
  const replaceable = await askToReplace([...new Set(views.map(fileOf))], options.yes);

  return withScratchIn(folder, async (scratch) => {
    const snapshots = await servedRows(settings, options.aws, terminal.log).snapshot(
      views,
      scratch,
    );
    const drafts = await DRAFTERS[format](snapshots, scratch, options);
    await moveIntoPlace(new Map(drafts.map(({ view, file }) => [fileOf(view), file])), replaceable);
    return { format, views: drafts.map((draft) => ({ ...draft, file: fileOf(draft.view) })) };
  });
}

type Drafter = (
  snapshots: readonly ViewSnapshot[],
  scratch: string,
  options: ExportOptions,
) => Promise<Exported['views']>;

const DRAFTERS: Record<FileFormat, Drafter> = {
  parquet: async (snapshots) => snapshots.map((snapshot) => ({ ...snapshot, notices: [] })),
  csv: (snapshots, scratch, { verbatim = false }) =>
    withEmptyDatabase(scratch, async (connection) => {
      const drafts = [];
      for (const snapshot of snapshots) {
        const file = join(scratch, `${snapshot.view}.text`);
        const notices = await writeCsvFile(connection, snapshot, file, verbatim);
        drafts.push({ ...snapshot, file, notices });
      }
      return drafts;
    }),
  xlsx: (snapshots, scratch) =>
    withEmptyDatabase(scratch, async (connection) => {
      const file = join(scratch, 'workbook');
      const sheets = await planSheets(connection, snapshots);
      await writeWorkbook(connection, sheets, file);
      return sheets.map(({ snapshot, notices }) => ({ ...snapshot, file, notices }));
    }),
};

/** An entity's name stands for its view. */
function findViews({ entities }: Settings, names: readonly string[]): string[] {
  if (names.length === 0) return entities.map(({ view }) => view);
  const known = [...entities.flatMap(viewNamesOf), ...HEALTH_VIEWS.map(({ name }) => name)];
  const find = (name: string) => {
    const view =
      known.find((each) => each === name) ??
      entities.find((entity) => entity.name === name)?.view ??
      known.find((each) => each === name.toLowerCase());
    if (view) return view;
    const help = didYouMean(name, known) || ` The views are ${known.join(', ')}.`;
    throw new SettingsError(`There is no view named ${name}.${help}`);
  };
  return [...new Set(names.flatMap((name) => name.split(',')).map(find))];
}
