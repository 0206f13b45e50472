import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { stringify } from 'yaml';
import { writeEvidence } from '../../../cli/commands/evidence/evidence.js';
import type { EvidenceOptions } from '../../../cli/commands/evidence/options.js';
import { laptopBackend } from '../../../cli/laptop/backend.js';
import { resolveSettings } from '../../../core/settings/parse.js';
import { openSample, readSample } from '../../stored/sample.js';
import { DrivenHome } from '../../support/driven-home.js';
import { FakeClock, HOUR_MS } from '../../support/fake-clock.js';
import { laptopSite } from '../../support/laptop-site.js';
import { CREDENTIALS } from '../../support/odata/sign-in.js';
import type { Row } from '../../support/odata/table.js';
import { ODataServer } from '../../support/odata-server.js';
import { expectVerdict, type ScenarioOptions, settingsFor } from '../../support/scenario.js';
import { scratchFolder } from '../support.js';

export const PERIODS = {
  date: 'Posted',
  amounts: 'Amount',
  groupBy: 'Currency',
  alertPercent: 100,
};

/** A user's folder whose copy is run in this process, on a clock that the test moves. */
export async function openCopy(written: Row, clock: FakeClock) {
  const folder = await scratchFolder();
  const [file, data] = [join(folder, 'truecopy.yaml'), join(folder, '.truecopy')];
  const site = laptopSite(data, { clock, log() {}, credentials: CREDENTIALS });
  const home = new DrivenHome(site, written, clock, []);
  let current = written;
  let packs = 0;
  const configure = (next: Row) => {
    current = next;
    home.configure(next);
    fs.writeFileSync(file, stringify(next));
  };
  configure(written);
  const sync = (sweep: boolean) => {
    clock.advance(HOUR_MS);
    return home.sync({ sweep });
  };
  return {
    folder,
    data,
    home,
    configure,
    poll: () => sync(false),
    sweep: () => sync(true),
    async close(period = '2026-01') {
      clock.advance(HOUR_MS);
      expectVerdict(await home.close(period, { force: true }), 'ok');
    },
    /** As the command does. */
    async evidence(period = '2026-01', options: Partial<EvidenceOptions> = {}) {
      const settings = resolveSettings(current, file);
      const terminal = { log() {}, clearProgress() {} };
      const backend = laptopBackend(settings, { folder: data, settings, env: {}, clock });
      const out = join(folder, `pack-${++packs}`);
      return writeEvidence(period, { out, ...options }, { settings, backend, terminal });
    },
  };
}

/** An OData server, and a copy of it after its first load. */
export async function loadedCopy(options: ScenarioOptions) {
  const clock = new FakeClock();
  const server = await ODataServer.start({ ...options, clock });
  const copy = await openCopy(settingsFor(server, options), clock);
  expectVerdict(await copy.home.sync(), 'ok');
  const reconfigure = (more: Omit<ScenarioOptions, 'tables'>) =>
    copy.configure(settingsFor(server, { ...options, ...more }));
  return { ...copy, server, reconfigure };
}

/** A copy as commit 7412cfe left it. `seal` is the first sync after the upgrade. */
export async function releasedCopy(name: string, change = (_files: Record<string, string>) => {}) {
  const sample = readSample(name);
  change(sample.files);
  const opened = await openSample(sample);
  const protocol = sample.invoices ? 'rest' : 'odata-v4';
  const source = {
    url: opened.settings.source.url,
    protocol,
    pageSize: 15,
    ...sample.settings.source,
  };
  const written = { ...sample.settings, source };
  const copy = await openCopy(written, opened.clock);
  const takeOver = () => {
    fs.rmSync(copy.data, { recursive: true, force: true });
    fs.cpSync(dirname(opened.site.objects.locate('raw')), copy.data, { recursive: true });
  };
  takeOver();
  return {
    ...copy,
    written,
    sample,
    async seal() {
      await opened.run('sync');
      takeOver();
    },
  };
}

export const filesOf = (folder: string) =>
  fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();

export const textIn = (folder: string, path: string) => fs.readFileSync(join(folder, path), 'utf8');
export const indexOf = (folder: string) => JSON.parse(textIn(folder, 'pack.json'));
export const sha256 = (content: string | Buffer) =>
  createHash('sha256').update(content).digest('hex');

export const hashesOf = (folder: string) =>
  filesOf(folder).map((path) => `${sha256(fs.readFileSync(join(folder, path)))}  ${path}\n`);

export function edit(folder: string, path: string, from: string | RegExp, to: string): void {
  const text = textIn(folder, path);
  if (text.replace(from, to) === text) throw new Error(`${path} does not hold ${from}.`);
  fs.writeFileSync(join(folder, path), text.replace(from, to));
}

/** What a forger does last. */
export function sumAgain(folder: string): void {
  const lines = hashesOf(folder).filter((line) => !line.includes('  SHA256SUMS'));
  fs.writeFileSync(join(folder, 'SHA256SUMS'), lines.join(''));
}

/** Calls `check` while the pack has one file changed, removed or added, for every file in turn. */
export async function withEachChange(pack: string, check: (path: string) => unknown) {
  for (const path of filesOf(pack)) {
    const file = join(pack, path);
    const bytes = fs.readFileSync(file);
    const middle = bytes.length >> 1;
    fs.writeFileSync(file, Buffer.from(bytes).fill(bytes[middle] ^ 1, middle, middle + 1));
    await check(path);
    fs.rmSync(file);
    await check(path);
    fs.writeFileSync(file, bytes);
  }
  for (const path of ['notes.txt', 'raw/notes.txt']) {
    fs.writeFileSync(join(pack, path), '');
    await check(path);
    fs.rmSync(join(pack, path));
  }
}
