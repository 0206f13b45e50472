import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkStore } from '../../../core/verify/integrity/check-store.js';
import { openProject } from '../../support/command-line.js';
import { DrivenHome } from '../../support/driven-home.js';
import { FakeClock, HOUR_MS } from '../../support/fake-clock.js';
import { invoicesTable } from '../../support/finance.js';
import type { Home } from '../../support/home.js';
import { laptopSite } from '../../support/laptop-site.js';
import { refusal } from '../../support/odata/exchange.js';
import { ODataServer } from '../../support/odata-server.js';
import { expectVerdict, range, settingsFor } from '../../support/scenario.js';

export const sha256 = (content: Buffer | string) =>
  createHash('sha256').update(content).digest('hex');

/** The stored bytes alone, without the views. */
export function checkBytes(home: Home, heads: string[] = []) {
  const ports = { objects: home.objects, state: home.state, clock: home.clock, log() {} };
  const checkViews = async () => ({ comparedViews: [], damage: [], doubts: [] });
  return checkStore(home.settings, ports, { heads, checkViews });
}

/** 120 invoices of January and February, in a folder that the command can use too. */
export async function openInvoices(entity: object = {}) {
  const clock = new FakeClock('2026-03-20T08:00:00Z');
  const rows = range(1, 120).map((id): [number, string, string] => [
    id,
    `2026-0${id <= 60 ? 1 : 2}-${String((id % 28) + 1).padStart(2, '0')}`,
    `${id}.25`,
  ]);
  const server = await ODataServer.start({ tables: { Invoices: invoicesTable(rows) }, clock });
  const periods = { date: 'Posted', amounts: 'Amount', groupBy: 'Currency', alertPercent: 100 };
  const written = settingsFor(server, { entity: { periods, history: true, ...entity } });
  const project = await openProject(written);
  const data = join(project.folder, '.truecopy');
  const site = laptopSite(data, { clock, log() {}, credentials: {} });
  const home = new DrivenHome(site, written, clock, []);
  const later = (hours: number, options = {}) => {
    clock.advance(hours * HOUR_MS);
    return home.sync(options);
  };
  expectVerdict(await home.sync(), 'ok');
  return { ...project, server, home, data, later, written };
}

/** A copy with each kind of object and record in it. */
export async function livedIn() {
  const activeCount = { source: 'Id gt 0', copy: 'id > 0' };
  const copy = await openInvoices({ pageSize: 2, activeCount });
  const { server, home, later } = copy;
  const { Invoices } = server.tables;
  expectVerdict(await later(1), 'ok');
  Invoices.update(3, { Amount: '4.00' });
  expectVerdict(await later(1), 'ok');
  expectVerdict(await home.close('2026-01'), 'ok');
  Invoices.delete(...range(70, 99));
  expectVerdict(await later(1, { sweep: true }), 'failed', 'deletes-refused');
  await home.approve('Invoices');
  expectVerdict(await later(1, { sweep: true }), 'ok');
  let pages = 0;
  const recover = server.on('page', (_, answer) => (++pages > 3 ? refusal(403, 'No') : answer()));
  expectVerdict(await later(1, { sweep: true }), 'failed');
  recover();
  expectVerdict(await later(24, { sweep: true }), 'ok');
  Invoices.update(4, { Amount: '5.00' });
  expectVerdict(await later(1), 'ok');
  return copy;
}

/** A document as Truecopy would have written it, with its own checksum made again. */
export function forged(document: Record<string, unknown>): string {
  const text = JSON.stringify({ ...document, checksum: undefined });
  return `${text.slice(0, -1)},"checksum":"${sha256(text).slice(0, 32)}"}\n`;
}

/** Edits the records, and then computes the chain and the state again, as anyone who can write them could. */
export function rewriteChain(data: string, edit: (record: any) => void): void {
  const folder = join(data, 'raw/invoices/ledger');
  let previous: string | null = null;
  for (const name of readdirSync(folder).sort()) {
    const record = JSON.parse(readFileSync(join(folder, name), 'utf8'));
    edit(record);
    const text = forged({ ...record, previous });
    writeFileSync(join(folder, name), text);
    previous = sha256(text);
  }
  const file = join(data, 'state/entities/invoices.json');
  writeFileSync(file, forged({ ...JSON.parse(readFileSync(file, 'utf8')), ledgerHash: previous }));
}
