import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { readEntityState } from '../../../core/storage/state/load.js';
import { expectVerdict } from '../../support/scenario.js';
import { forged, livedIn, openInvoices, rewriteChain } from './lived-in.js';

const saying = (text: RegExp) => expect.stringMatching(text);
const REPORTED = 'SELECT * FROM invoices_reported ORDER BY id';

const stampsIn = (folder: string) =>
  readdirSync(folder, { recursive: true }).map((name) => [
    name,
    statSync(join(folder, String(name))).mtimeMs,
  ]);

it('passes a sound copy with the source gone, and writes nothing', async () => {
  const { run, home, server, data } = await livedIn();
  const { ledgerHash: head = '', ledgerLength } = await readEntityState('invoices', home);
  await server.close();
  const before = stampsIn(data);
  const { exitCode, stdout, stderr } = await run(
    'integrity',
    '--json',
    '--head',
    head.toUpperCase(),
  );
  expect(exitCode, stderr + stdout).toBe(0);
  expect(stderr).toMatch(/Invoices: hashing \d+ objects/);
  const [copy] = JSON.parse(stdout).copies;
  expect(copy).toMatchObject({
    verdict: 'intact',
    givenHead: { record: ledgerLength, hash: head },
  });
  expect(copy.comparedViews).toEqual(
    expect.arrayContaining([
      { view: 'invoices', rows: 90 },
      { view: 'invoices_reported', rows: 60 },
      { view: 'invoices_adjustments', rows: 1 },
    ]),
  );
  expect(stampsIn(data)).toEqual(before);
  expect(await run('integrity', '--head', 'abc')).toMatchObject({
    exitCode: 2,
    stderr: saying(/64 hexadecimal digits/),
  });
  expect(await run('integrity', '--head', `${head},${'0'.repeat(64)}`)).toMatchObject({
    exitCode: 1,
    stdout: saying(/\[missing\] The head 0{64} is not in any commit log/),
  });
});

it('names the views in which a cell, a row or the SQL was changed', async () => {
  const { run, home } = await openInvoices();
  await home.close('2026-01');
  const { table } = await readEntityState('invoices', home);
  const write = (sql: string) =>
    home.site.withPorts(({ engine }: any) => engine.execute({ sql, token: '' }));
  const damage = async () => {
    const { exitCode, stdout } = await run('integrity', '--json');
    expect(exitCode, stdout).toBe(1);
    return Object.fromEntries(
      JSON.parse(stdout).copies[0].damage.map((each: any) => [each.object, each]),
    );
  };

  // Two edits that cancel out, so that every total still ties.
  await write(
    `UPDATE truecopy_tables.${table?.name}__history SET amount = amount + (CASE id WHEN 7 THEN 1 ELSE -1 END) WHERE id IN (7, 8)`,
  );
  expect(await damage()).toEqual({
    invoices_history: expect.objectContaining({ message: saying(/2 keys, such as 7; 8\./) }),
    invoices_reported: expect.objectContaining({ closedPeriods: ['2026-01'] }),
  });
  await home.rebuild();
  await write('CREATE OR REPLACE VIEW invoices_reported AS SELECT 1 AS id');
  expect(await damage()).toMatchObject({
    invoices_reported: { message: saying(/in its columns: posted/) },
  });
  await home.rebuild();
  const { table: next } = await readEntityState('invoices', home);
  await write(
    `INSERT INTO truecopy_tables.${next?.name} SELECT * FROM truecopy_tables.${next?.name} WHERE id = 100`,
  );
  expect(await damage()).toMatchObject({ invoices: { message: saying(/1 key, such as 100\./) } });
});

it('moves no reported cell when the record of a close is edited and the tables are rebuilt', async () => {
  const { run, home, data, server, later } = await openInvoices();
  await home.close('2026-01');
  server.tables.Invoices.update(1, { Amount: '2.00' });
  await later(1);
  const reported = await home.query(REPORTED);
  const key = 'raw/invoices/ledger/00000002.json';
  const record = JSON.parse(readFileSync(join(data, key), 'utf8'));
  record.close.endsMs += 3 * 86_400_000;
  for (const text of [JSON.stringify(record), forged(record)]) {
    writeFileSync(join(data, key), text);
    expect(expectVerdict(await home.rebuild(), 'failed', 'raw-damaged')).toContain(key);
    expect(await home.query(REPORTED)).toEqual(reported);
  }
  expect(await run('integrity')).toMatchObject({
    exitCode: 1,
    stdout: saying(/\[changed\] raw\/invoices\/ledger\/00000002.json is not the record.*2026-01/),
  });

  // Even with the whole chain computed again, the close no longer gives its recorded totals.
  rewriteChain(data, () => {});
  expect(await run('integrity')).toMatchObject({
    exitCode: 1,
    stdout: saying(/invoices_reported/),
  });
  expectVerdict(await home.rebuild(), 'degraded', 'periods-differ');
  expect(await run('integrity')).toMatchObject({
    exitCode: 1,
    stdout: saying(/invoices_reported, as raw gives it, does not have the totals/),
  });
});

it('is inconclusive while the views do not follow the settings, and fails once they are gone', async () => {
  const { run, home, folder, data, written } = await openInvoices();
  const configure = (more: object) => {
    const Invoices = { ...written.entities.Invoices, ...more };
    writeFileSync(join(folder, 'truecopy.yaml'), stringify({ ...written, entities: { Invoices } }));
  };
  configure({ deletes: 'mark' });
  expect(await run('integrity')).toMatchObject({
    exitCode: 3,
    stdout: saying(/\[not checked\].*do not yet follow the settings/),
  });
  configure({});
  await home.site.withPorts(({ engine }: any) =>
    engine.execute({ sql: 'DROP VIEW invoices_history', token: '' }),
  );
  expect(await run('integrity')).toMatchObject({ exitCode: 1, stdout: saying(/invoices_history/) });
  rmSync(join(data, 'copy.duckdb'));
  expect(await run('integrity')).toMatchObject({ exitCode: 1, stdout: saying(/rebuild/) });
});

it('checks the former copy on which a closed period rests, also for one entity', async () => {
  const { run, home, folder, data, written, later } = await openInvoices();
  await home.close('2026-01');
  const entities = { Invoices: { ...written.entities.Invoices, view: 'bills' } };
  home.configure({ ...written, entities });
  writeFileSync(join(folder, 'truecopy.yaml'), stringify({ ...written, entities }));
  expectVerdict(await later(1), 'ok');
  const { exitCode, stdout } = await run('integrity', '--json', '--entity', 'Invoices');
  expect(exitCode, stdout).toBe(0);
  expect(JSON.parse(stdout).copies).toMatchObject([
    {
      view: 'bills',
      comparedViews: expect.arrayContaining([{ view: 'bills_reported', rows: 60 }]),
    },
    { view: 'invoices', entity: null, verdict: 'intact' },
  ]);
  rmSync(join(data, 'raw/invoices/ledger/00000001.json'));
  expect(await run('integrity', '--entity', 'Invoices')).toMatchObject({ exitCode: 1 });
});

it('lets no record after the head move a later version into a closed period', async () => {
  const { run, home, data, server, later } = await openInvoices();
  await home.close('2026-01');
  const { ledgerHash: head = '' } = await readEntityState('invoices', home);
  const reported = await home.query(REPORTED);
  server.tables.Invoices.update(1, { Currency: 'USD' });
  await later(1);
  await home.rebuild();
  const longAgoMs = Date.parse('2026-03-20T07:00:00Z');
  rewriteChain(data, (record) => {
    if (record.kind === 'rebuilt') record.timesMs = { 3: longAgoMs - 1, 1: longAgoMs };
    if (record.kind === 'merged' && record.previous) record.atMs = longAgoMs - 1;
  });
  await home.rebuild();
  const withoutTimes = (rows: object[]) => rows.map((row) => ({ ...row, _loaded_at: null }));
  expect(withoutTimes(await home.query(REPORTED))).toEqual(withoutTimes(reported));
  expect(await run('integrity', '--head', head)).toMatchObject({
    exitCode: 3,
    stdout: saying(/does not cover record 5, which renamed columns or corrected times/),
  });
});

it.each([
  ["UPDATE $table SET _hash = 'x' WHERE id = 5", /invoices__1 differs .* 1 key, such as \["5"\]/],
  ['ALTER TABLE $table DROP COLUMN amount', /cannot be read.*`truecopy rebuild`/],
  [
    'CREATE OR REPLACE VIEW invoices AS SELECT * EXCLUDE (_key, _hash) REPLACE (amount::varchar AS amount) FROM $table',
    /in its columns: amount/,
  ],
])('finds damage to a table or its view (%#)', async (sql, message) => {
  const { run, home } = await openInvoices({ periods: undefined, history: false });
  const edit = sql.replace('$table', 'truecopy_tables.invoices__1');
  await home.site.withPorts(({ engine }: any) => engine.execute({ sql: edit, token: '' }));
  expect(await run('integrity')).toMatchObject({ exitCode: 1, stdout: saying(message) });
});
