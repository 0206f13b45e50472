import { open, rename, rm } from 'node:fs/promises';
import { join, parse } from 'node:path';
import { messageOf } from '../../core/base/errors.js';
import type { Log } from '../../core/base/ports.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import { DATABASE_FILE, openDatabase, STORAGE_VERSION } from './database.js';
import { duckSql } from './duck-sql.js';
import { scratchFile, syncFolders } from './files.js';
import { makePrivate } from './privacy.js';

/** The header holds a checksum of 8 bytes, the letters DUCK, and then the number of its format. */
const FORMAT_OFFSET_BYTES = 12;
/** What DuckDB 2 writes unless it is told otherwise, and what no earlier one opens. */
const NEWEST_FORMAT = 999;

async function isInNewestFormat(file: string): Promise<boolean> {
  const handle = await open(file).catch(() => undefined);
  if (!handle) return false;
  const read = handle.read(Buffer.alloc(4), 0, 4, FORMAT_OFFSET_BYTES);
  return (await read.finally(() => handle.close())).buffer.readUInt32LE() === NEWEST_FORMAT;
}

/**
 * Rewrites a database that other programs cannot open. The new file is made aside and then takes the
 * old one's name, so a kill leaves one of them whole. Only the holder of the folder's lock may call it.
 */
export async function convertDatabase(folder: string, log: Log): Promise<void> {
  const file = join(folder, DATABASE_FILE);
  let converted: string | undefined;
  try {
    if (!(await isInNewestFormat(file))) return;
    log({ level: 'info', message: `Converting ${file}, so that DuckDB 1.5 can open it.` });
    converted = scratchFile(folder);
    const onWait = () =>
      log({ level: 'warn', message: `Waiting for another program to close ${file}.` });
    const database = await openDatabase(file, { readOnly: false, isRoomy: true, onWait });
    const connection = await database.connect();
    const values = { file: textLiteral(converted), version: STORAGE_VERSION };
    await connection
      .run(duckSql('convert', { ...values, database: parse(file).name }))
      .finally(() => {
        connection.closeSync();
        database.closeSync();
      });
    makePrivate(converted);
    await rename(converted, file);
    await syncFolders(folder);
  } catch (error) {
    // The old file serves the run as well, and one that is damaged must be left to a rebuild.
    const message = `${file} stays as it is until a later run can convert it: ${messageOf(error)}`;
    log({ level: 'warn', message });
    if (converted) await rm(converted, { force: true });
  }
}
