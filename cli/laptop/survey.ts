import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance, quotedIdentifier } from '@duckdb/node-api';
import { messageOf, TruecopyError } from '../../core/errors.js';
import { encodeDocument, getDocument, unlessDamaged } from '../../core/stored.js';
import { type Commits, readCommits } from './commits.js';
import { DATABASE_FILE, isLockConflict } from './database.js';
import { folderObjects } from './folder-store.js';

// A note says what the database file held when it was last known to be whole. While nothing has
// touched the file since, the note answers for it, so a quiet poll neither opens it nor waits for it.

const NOTE_KEY = 'state/database.json';

/** DuckDB's words for a file whose bytes are wrong, as against one that is locked or unreadable. */
const DAMAGE =
  /not a valid DuckDB database|corrupt|checksum|Could not read (enough|all) bytes|Serialization Error|replaying WAL/i;

interface Note {
  readonly fingerprint: string;
  readonly commits: Commits;
}

export class DatabaseDamaged extends TruecopyError {
  constructor(file: string, cause: unknown) {
    const message = `${file} is damaged: ${messageOf(cause)} \`truecopy rebuild\` restores it from raw.`;
    super('table-missing', message, { cause });
  }
}

export interface SurveyOptions {
  /** `always` does so even where the note fits. */
  readonly readsEveryBlock: 'always' | 'if touched' | 'never';
  /** Only the holder of the folder's lock may. */
  readonly writesNote?: boolean;
}

/** Undefined while another program writes to the file. */
export async function surveyDatabase(
  folder: string,
  { readsEveryBlock, writesNote }: SurveyOptions,
): Promise<Commits | undefined> {
  const file = join(folder, DATABASE_FILE);
  const objects = folderObjects(folder);
  const fingerprint = [file, `${file}.wal`].map(fingerprintOf).join();
  if (!fingerprintOf(file)) return {};
  const note = await getDocument<Note>(objects, NOTE_KEY).catch(unlessDamaged);
  if (note?.fingerprint === fingerprint && readsEveryBlock !== 'always') return note.commits;
  try {
    const commits = await readFile(file, readsEveryBlock !== 'never');
    if (writesNote)
      await objects.put(NOTE_KEY, Buffer.from(encodeDocument({ fingerprint, commits })));
    return commits;
  } catch (error) {
    if (isLockConflict(error)) return undefined;
    if (DAMAGE.test(messageOf(error))) throw new DatabaseDamaged(file, error);
    const message = `${file} cannot be opened: ${messageOf(error)}`;
    throw error instanceof TruecopyError ? error : new TruecopyError('engine-failed', message);
  }
}

function fingerprintOf(file: string): string {
  const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
  return stats ? [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join(' ') : '';
}

async function readFile(file: string, readsEveryBlock: boolean): Promise<Commits> {
  const database = await DuckDBInstance.create(file, {
    access_mode: 'READ_ONLY',
    autoinstall_known_extensions: 'false',
  });
  const connection = await database.connect();
  try {
    if (readsEveryBlock) await readTables(connection);
    return await readCommits(connection);
  } finally {
    connection.closeSync();
    database.closeSync();
  }
}

/** DuckDB checks a block's checksum only when it reads the block. */
async function readTables(connection: DuckDBConnection): Promise<void> {
  const tables = await connection.runAndReadAll(
    'SELECT schema_name, table_name FROM duckdb_tables()',
  );
  for (const names of tables.getRows()) {
    const table = names.map((name) => quotedIdentifier(String(name))).join('.');
    await connection.run(`SELECT max(hash(COLUMNS(*))) FROM ${table}`);
  }
}
