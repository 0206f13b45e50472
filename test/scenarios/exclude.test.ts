import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { readChain } from '../../core/storage/raw/chain.js';
import { invoicesTable } from '../support/finance.js';
import { reportIn } from '../support/health.js';
import type { Home } from '../support/home.js';
import { intercept } from '../support/intercept.js';
import { contentsOf, placesOf } from '../support/marker.js';
import { refusal } from '../support/odata/exchange.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  range,
  settingsFor,
} from '../support/scenario.js';
import { verifyOne } from '../support/verify.js';

const MARKER = 'zq7Marker4x9kw';
const KEPT = {
  history: true,
  deletes: 'mark',
  maxDeletePercent: 50,
  periods: { date: 'Posted', amounts: ['Amount'] },
};
const EXCLUDED = { exclude: ['Iban', 'Score', 'Address/Street', 'U_Note'] };

/** The marker is in live, old and deleted rows, a closed period, a dead letter and a verification. */
async function markedInvoices() {
  const plain = invoicesTable(range(1, 6).map((id) => [id, '2026-01-10', '10.00']));
  const Invoices = {
    ...plain,
    columns: { ...plain.columns, Iban: 'Edm.String', Score: 'Edm.Int32', Address: 'Edm.Untyped' },
    rows: plain.rows?.map((row) => ({
      ...row,
      Iban: MARKER,
      Score: 1,
      Address: { Street: MARKER, City: 'Ulm' },
    })),
  };
  const scenario = await loadedScenario({ tables: { Invoices }, entity: KEPT });
  const { server, home, sweep } = scenario;
  server.use(async (_, answer) => {
    const reply = await answer();
    return { ...reply, rows: reply.rows?.map((row) => ({ ...row, U_Note: MARKER, U_Kept: 1 })) };
  });
  expectVerdict(await sweep(), 'ok');
  expectVerdict(await home.close('2026-01', { force: true }), 'ok');
  server.tables.Invoices.update(1, { Iban: `${MARKER}2` });
  server.tables.Invoices.delete(2);
  server.tables.Invoices.update(3, { Score: MARKER });
  expectVerdict(await sweep(), 'degraded', 'dead-letters');
  server.tables.Invoices.updateUnstamped(4, { Iban: `${MARKER}4` });
  expect((await verifyOne(home)).verdict).toBe('different');
  const configure = (entity: object) =>
    home.configure(settingsFor(server, { entity: { ...KEPT, ...entity } }));
  return { ...scenario, configure };
}

async function placesBesideRaw(home: Home): Promise<string[]> {
  const contents = { ...(await contentsOf(home)), report: JSON.stringify(await reportIn(home)) };
  return placesOf(MARKER, contents).filter((place) => !place.startsWith('raw/'));
}

const reported = (home: Home) => home.query('SELECT id, amount FROM invoices_reported ORDER BY id');
const versions = (home: Home) =>
  home.query('SELECT * FROM invoices_history ORDER BY id, _loaded_at');

describe('`exclude` that is added later', () => {
  it('leaves the values in raw alone, and gives them back when it is taken off', async () => {
    const { server, home, poll, configure } = await markedInvoices();
    const stop = server.on('page', () => refusal(403, `Row ${MARKER} is locked`));
    expectVerdict(await poll(), 'failed');
    stop();
    const asClosed = await reported(home);
    expect((await placesBesideRaw(home)).join()).toMatch(
      /audit\/.*lists\/.*runs\/.*state\/.*__history.*report/,
    );

    configure(EXCLUDED);
    expect((await verifyOne(home)).problems[0].message).toContain('Run `truecopy sync` first');
    const run = await poll();
    expectVerdict(run, 'ok');
    expect(run.entities[0].notices.join()).toMatch(
      /Invoices.Iban.* no longer selected.*Raw still has the values/,
    );
    expect(lastRead(run)).toMatchObject({ kind: 'sweep', updated: 1 });
    expect(await placesBesideRaw(home)).toEqual([]);
    expect(await reported(home)).toEqual(asClosed);
    const [{ row_values }] = await home.query('SELECT row_values FROM "_deleted_rows"');
    expect(JSON.parse(String(row_values))).toMatchObject({
      address: '{"City":"Ulm"}',
      dynamic_properties: '{"U_Kept":1}',
    });

    const [audit] = await home.listObjects('audit/invoices/');
    const hash = createHash('sha256').update((await home.objects.get(audit)) as Uint8Array);
    const { hashes } = await readChain(home.objects, 'invoices', { ledgerLength: 0 });
    expect(hashes.get(audit)).toBe(hash.digest('hex'));

    const history = await versions(home);
    expectVerdict(await home.rebuild(), 'ok');
    expect(await versions(home)).toEqual(history);
    expect(await placesBesideRaw(home)).toEqual([]);

    server.tables.Invoices.updateUnstamped(3, { Score: 3 });
    server.tables.Invoices.updateUnstamped(5, { Iban: null });
    configure({});
    expectVerdict(await poll(), 'ok');
    expect(await verifyOne(home)).toMatchObject({
      verdict: 'exact',
      columns: expect.arrayContaining(['iban']),
    });
    expect(await reported(home)).toEqual(asClosed);
  });

  it('is refused for a column of a closed period, and is finished after a run that died', async () => {
    const { home, poll, configure } = await markedInvoices();
    const asClosed = await reported(home);
    configure({ exclude: ['Amount'], periods: undefined });
    expect(expectVerdict(await home.rebuild(), 'failed', 'bad-settings')).toContain(
      'Amount is part of what 2026-01 was closed with',
    );

    configure(EXCLUDED);
    for (const place of ['staged/', 'audit/', 'state/verified']) {
      let isDead = false;
      const dying = (method: string, [key, ...rest]: any[], call: (...args: any[]) => any) => {
        isDead ||= method === 'put' && key.startsWith(place);
        return isDead && method !== 'locate'
          ? Promise.reject(new Error('Killed'))
          : call(key, ...rest);
      };
      const revive = home.wrapPorts((ports) => ({
        ...ports,
        objects: intercept(ports.objects, dying),
        state: intercept(ports.state, dying),
      }));
      await poll().catch(() => {});
      revive();
      expect(isDead, place).toBe(true);
    }
    home.clock.advance(3_600_000);
    await home.rebuild();
    expect(await placesBesideRaw(home)).toEqual([]);
    expect(await reported(home)).toEqual(asClosed);

    // No read was made without them, so only the change itself can call for a sweep.
    configure({});
    const { entities } = await poll();
    expect(entities[0].reads.map(({ kind }) => kind)).toContain('sweep');
    expect(await home.query('SELECT iban FROM invoices WHERE id = 4')).toEqual([
      { iban: `${MARKER}4` },
    ]);
  });
});
