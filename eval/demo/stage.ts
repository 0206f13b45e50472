import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { errorCode, writeFailure } from '../../cli/base/file-errors.js';
import { firstFolderBeside } from '../../cli/laptop/data-folder.js';
import { DATABASE_FILE, openDatabase } from '../../cli/laptop/database.js';
import { undiciHttp } from '../../core/source/http/undici.js';
import { createErp } from '../erp/erp.js';
import { erpSettings } from '../erp/settings.js';
import { serveErp } from '../erp/transports.js';
import { NaiveExtractor, SweepingExtractor } from '../extractors/baselines.js';
import { TruecopyExtractor } from '../extractors/truecopy.js';
import { bundledMess } from '../mess.js';
import { simulatePlant } from '../plant/simulate.js';
import type { Table } from '../plant/tables.js';
import { MARGIN_SQL } from '../score/margin.js';
import { SimulatedClock } from '../simulated-clock.js';

export const DEMO_DAYS = 12;
const SEED = 1;

export type Stage = Awaited<ReturnType<typeof setStage>>;

/** The demo never writes into a folder that was there before. */
async function newFolder(wanted: string, attempt = 1): Promise<string> {
  const folder = attempt === 1 ? wanted : `${wanted.replace(/[\\/]+$/, '')}-${attempt}`;
  try {
    await mkdir(dirname(resolve(folder)), { recursive: true });
    await mkdir(folder);
    return folder;
  } catch (error) {
    const isTaken = errorCode(error) === 'EEXIST' && (error as { path?: string }).path === folder;
    if (isTaken) return newFolder(wanted, attempt + 1);
    throw writeFailure(folder, error);
  }
}

/** Three extractors, each with its own clock and its own server for the same ERP. */
export async function setStage(out: string) {
  const folder = await newFolder(out);
  const mess = bundledMess();
  const history = simulatePlant(SEED, mess, DEMO_DAYS);
  const hiddenPercents = new Map<Table, number>();
  const openErp = async () => {
    const clock = new SimulatedClock(history.startMs);
    const hiddenPercent = (table: Table) => hiddenPercents.get(table);
    const erp = createErp({ history, mess, seed: SEED, clock, hiddenPercent });
    return { clock, ...(await serveErp(erp, { clock })) };
  };
  const [first, second, third] = await Promise.all([openErp(), openErp(), openErp()]);
  const settings = erpSettings(third.origin);
  const settingsFile = join(folder, 'truecopy.yaml');
  const heading = '# Written by `truecopy demo`. Its ERP ran only while the demo did.\n';
  await writeFile(settingsFile, heading + stringify(settings));
  await writeFile(join(folder, 'margin.sql'), MARGIN_SQL);
  await writeFile(join(folder, '.gitignore'), '*\n');

  const http = undiciHttp();
  const dataFolder = firstFolderBeside(settingsFile);
  await mkdir(dataFolder, { mode: 0o700 });
  const truecopy = await TruecopyExtractor.open({
    folder: dataFolder,
    database: await openDatabase(join(dataFolder, DATABASE_FILE), { readOnly: false }),
    settings,
    tables: history.tables,
    clock: third.clock,
    seed: SEED,
  });
  const sweeping = new SweepingExtractor(second.origin, http, second.clock);
  return {
    folder,
    settingsFile,
    history,
    hiddenPercents,
    naive: { clock: first.clock, extractor: new NaiveExtractor(first.origin, http) },
    sweeping: { clock: second.clock, extractor: sweeping },
    truecopy: { clock: third.clock, extractor: truecopy },
    close: () => Promise.all([truecopy, http, first, second, third].map((each) => each.close())),
  };
}
