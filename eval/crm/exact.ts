import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { queryViews } from '../../cli/laptop/query.js';
import { formatCount } from '../../cli/output/text.js';
import { isoTime, MINUTE_MS, systemClock } from '../../core/base/clock.js';
import type { ReadRecord, RunOutcome } from '../../core/base/outcome.js';
import { serveErp } from '../erp/transports.js';
import { compareCopy, isExact } from './compare.js';
import { FakeCrm } from './crm.js';
import type { Finding } from './findings.js';
import { makeMischief } from './mischief.js';
import { TABLE_NAMES, type TableName } from './rows.js';
import { crmSettings } from './settings.js';

const COMMAND = fileURLToPath(new URL('../../cli/main.js', import.meta.url));
/** At the CRM's own limit this would take an hour of waiting. */
const REQUESTS_PER_MINUTE = 60_000;

/** A first load and a night by the built command, with real HTTP, files, DuckDB and time. */
export async function* copyExactly(sizes: Record<TableName, number>): AsyncIterable<Finding> {
  const crm = new FakeCrm({ ...sizes, clock: systemClock, requestsPerMinute: REQUESTS_PER_MINUTE });
  const server = await serveErp(crm.serve);
  const folder = await mkdtemp(join(tmpdir(), 'truecopy-crm-'));
  const file = join(folder, 'truecopy.yaml');
  const sync = async (what: string, nightlyAtMs: number): Promise<Finding> => {
    const sweep = { at: isoTime(nightlyAtMs).slice(11, 16) };
    await writeFile(file, stringify({ ...crmSettings(crm, server.origin), sweep }));
    const command = [COMMAND, 'sync', '--json', '--config', file];
    const { stdout } = await promisify(execFile)(process.execPath, command, {
      maxBuffer: Infinity,
    });
    return { what, found: countsOf(JSON.parse(stdout)) };
  };
  const query = async (sql: string) =>
    (await queryViews(join(folder, '.truecopy'), sql)).rows.map(([line]) => line);
  try {
    const startMs = Date.now();
    yield await sync('First load', startMs);
    makeMischief(crm, { edits: 1000 });
    // The nightly hour is moved to a minute that began after the first load's last read did.
    await systemClock.sleep(MINUTE_MS - (Date.now() % MINUTE_MS));
    yield await sync('A night, after edits up to nine days late and invisible deletes', Date.now());
    for (const name of TABLE_NAMES.filter((each) => sizes[each] > 0)) {
      const comparison = await compareCopy(name, crm.tables[name], query);
      const { sourceRows, copiedRows, wrongRows } = comparison;
      yield {
        what: `Every cell of ${name}`,
        found: `${formatCount(sourceRows)} rows in the source, ${formatCount(copiedRows)} in the copy, ${formatCount(wrongRows)} wrong`,
        holds: isExact(comparison),
      };
    }
  } finally {
    await server.close();
    await rm(folder, { recursive: true, force: true });
  }
}

function countsOf({ entities }: RunOutcome): string {
  const reads = entities.flatMap((entity) => entity.reads);
  const sum = (measure: (read: ReadRecord) => number) =>
    formatCount(reads.reduce((total, read) => total + measure(read), 0));
  return `${sum((read) => read.rowsRead)} rows read, ${sum((read) => read.inserted)} inserted, ${sum((read) => read.updated)} updated, ${sum((read) => read.deleted)} deleted`;
}
