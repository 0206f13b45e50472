import fs from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, it, vi } from 'vitest';
import { checkPack } from '../../../cli/pack/check-pack.js';
import { credentialGuard } from '../../../core/periods/evidence/credential-guard.js';
import { resolveSettings } from '../../../core/settings/parse.js';
import { CREDENTIALS } from '../../support/odata/sign-in.js';
import { expectVerdict } from '../../support/scenario.js';
import { verifyOne } from '../../support/verify.js';
import { invoices } from './shapes.js';
import {
  filesOf,
  hashesOf,
  indexOf,
  loadedCopy,
  PERIODS,
  releasedCopy,
  sha256,
  textIn,
} from './support.js';

const everythingIn = (pack: string) =>
  filesOf(pack)
    .map((path) =>
      String((path.endsWith('.gz') ? gunzipSync : Buffer.from)(fs.readFileSync(join(pack, path)))),
    )
    .join();

const noPackIn = (folder: string) =>
  expect(fs.readdirSync(folder).sort()).toEqual(['.truecopy', 'truecopy.yaml']);

it('holds what an auditor asks for, and of other periods only the rows that share a response', async () => {
  const copy = await loadedCopy({
    tables: { Invoices: invoices(20) },
    auth: 'basic',
    entity: { periods: PERIODS, filter: 'Id gt 0' },
    source: { pageSize: 4 },
  });
  const { Invoices } = copy.server.tables;
  Invoices.delete(5, 15, 16);
  expectVerdict(await copy.sweep(), 'refused');
  await copy.home.approve('Invoices');
  await copy.sweep();
  await copy.close();
  Invoices.update(1, { Amount: '0.25' });
  Invoices.update(17, { Amount: '7777.77' });
  Invoices.delete(4);
  await copy.sweep();
  await copy.home.approve('Invoices');
  await copy.sweep();
  Invoices.updateUnstamped(18, { Amount: '8888.88' });
  expect((await verifyOne(copy.home)).verdict).toBe('different');

  const stored = hashesOf(copy.data);
  const { folder, notices } = await copy.evidence();
  expect(hashesOf(copy.data)).toEqual(stored);
  expect(fs.statSync(join(folder, 'pack.json')).mode & 0o077).toBe(0);
  expect(notices).toEqual(['invoices: its responses also hold 2 rows from outside the period.']);
  expect(indexOf(folder).entities).toMatchObject([
    {
      rows: 5,
      adjustments: {
        changes: [
          { change: 'delete', rows: 1 },
          { change: 'edit', rows: 1 },
        ],
        totals: [
          { group: ['EUR'], net: '-4.50', gross: '4.50' },
          { group: ['USD'], net: '-1.25', gross: '1.25' },
        ],
      },
      deletes: { beforeClose: 1, afterClose: 1 },
      approvals: expect.arrayContaining([
        expect.objectContaining({ by: 'ada@test', reason: 'A test', rows: 3 }),
      ]),
      lastSweeps: [
        { countBefore: 17, countAfter: 17, rowsRead: 17, scope: { filter: '(Id gt 0)' } },
      ],
      reads: [
        { countAfter: 20, reportedRows: 5, identity: expect.stringMatching(/^basic, user /) },
      ],
      contents: {
        responses: 2,
        rowsOfOtherPeriods: 2,
        otherVersions: 1,
        members: expect.arrayContaining(['Amount']),
      },
      stated: { lastVerify: { verdict: 'different', wrongRows: 1 } },
    },
  ]);
  expect(textIn(folder, 'reports/invoices/deletes.csv')).toMatch(
    /^.id,posted,amount,currency,_deleted_at\n5,.*\n4,.*\n$/,
  );
  expect(textIn(folder, 'reports/invoices/totals.csv')).toBe(
    '\ufeffcurrency,_rows,amount\nEUR,3,13.50\nUSD,2,5.00\n',
  );
  const everything = everythingIn(folder);
  expect(everything).toContain('"8.50"');
  for (const other of ['"9.50"', '15.50', '7777.77', '8888.88', '18.50', CREDENTIALS.password])
    expect(everything).not.toContain(other);
});

it('hands over a value that is excluded today only when told to', async () => {
  const copy = await loadedCopy({ tables: { Invoices: invoices() }, entity: { periods: PERIODS } });
  await copy.close();
  copy.reconfigure({ entity: { periods: PERIODS, exclude: ['Modified'], stamp: undefined } });
  await expect(copy.evidence()).rejects.toThrow('Run `truecopy sync` first');
  await copy.sweep();
  await expect(copy.evidence()).rejects.toThrow(/hold values of Modified.*--with-excluded/);
  noPackIn(copy.folder);

  const { folder, notices } = await copy.evidence('2026-01', { withExcluded: true });
  expect(notices.at(-1)).toContain('hold values of Modified');
  expect(textIn(folder, 'evidence.html')).toContain('The responses hold values of Modified');
  expect(textIn(folder, 'reports/invoices/reported.csv')).not.toContain('2026-01-15');
});

it("minds what a parent's settings exclude, where its rows stand around the reported ones", async () => {
  const Lines = { ...invoices(2), isContained: true };
  const Invoices = { ...invoices(2), children: { Items: { table: 'Lines', on: { Id: 'Id' } } } };
  const settingsWith = (ofParent: object) => ({
    entities: {
      Invoices: ofParent,
      Lines: { parent: { entity: 'Invoices', navigation: 'Items' }, periods: PERIODS },
    },
  });
  const copy = await loadedCopy({
    tables: { Invoices, Lines },
    settings: settingsWith({ stamp: 'Modified' }),
  });
  await copy.close();
  copy.reconfigure({ settings: settingsWith({ exclude: ['Modified'] }) });
  await expect(copy.evidence()).rejects.toThrow('hold values of Invoices.Modified,');
});

it('writes nothing where raw is damaged, or the table differs from it', async () => {
  const copy = await loadedCopy({ tables: { Invoices: invoices() }, entity: { periods: PERIODS } });
  await copy.close();
  const needed = filesOf(copy.data).filter((path) =>
    /^raw\/invoices\/.*(json|0000-000000.gz)$/.test(path),
  );
  expect(needed).toHaveLength(4);
  for (const path of needed) {
    const bytes = fs.readFileSync(join(copy.data, path));
    fs.writeFileSync(join(copy.data, path), Buffer.from(bytes).fill(48, 40, 44));
    await expect(copy.evidence()).rejects.toThrow(path);
    fs.writeFileSync(join(copy.data, path), bytes);
  }
  // As in a copy whose note of the database was lost, or on Athena.
  const lostCopy = await import('../../../cli/laptop/lost-copy.js');
  const unnoticed = vi.spyOn(lostCopy, 'requireInStep').mockResolvedValue();
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const database = await DuckDBInstance.create(join(copy.data, 'copy.duckdb'));
  const connection = await database.connect();
  await connection.run(
    "UPDATE truecopy_tables.invoices__1__history SET modified = '2020-01-01' WHERE id = 2",
  );
  connection.closeSync();
  database.closeSync();
  await expect(copy.evidence()).rejects.toThrow(
    /No pack was written. No sealed response bears out 1 row.*\["2"\]/,
  );
  unnoticed.mockRestore();
  noPackIn(copy.folder);
});

it('says why it cannot prove rows that a former view archived', async () => {
  const entity = { periods: PERIODS, archive: { column: 'Posted', before: '2026-02-01' } };
  const copy = await loadedCopy({ tables: { Invoices: invoices() }, entity });
  await copy.close('2025-12');
  copy.server.tables.Invoices.delete(1);
  await copy.sweep();
  copy.reconfigure({ entity: { ...entity, view: 'bills' } });
  await copy.poll();
  await copy.close();
  await expect(copy.evidence()).rejects.toThrow('rows that were archived under an earlier `view`');
});

it('gives a pack of a month that commit 7412cfe closed, which says what was sealed only later', async () => {
  const copy = await releasedCopy('format-1');
  await expect(copy.evidence()).rejects.toThrow('Run `truecopy sync` once, which seals it');
  await copy.seal();
  const { folder, entities, notices } = await copy.evidence();
  expect(entities).toMatchObject([
    {
      rows: 40,
      totals: [{ total: '830.0000' }],
      closedAt: '2026-03-02T10:00:00.000Z',
      sealedOnlyAt: expect.stringMatching(/^2026-03-02T15:00/),
    },
  ]);
  expect(notices[0]).toContain('sealed only at 2026-03-02T15:00');
  expect(textIn(folder, 'evidence.html')).toMatch(
    /Sealed only later\..* records 1 to \d of the log, among them this close, and stored \d responses in this pack, behind 40 reported rows\. They were first sealed on 2 Mar 2026, 15:00/,
  );
  // The close's own record is linked to nothing, so its hash vouches for no response.
  const { close, head } = indexOf(folder).entities[0];
  expect((await checkPack(folder, { heads: [close.hash] })).verdict).toBe('inconclusive');
  expect((await checkPack(folder, { heads: [head.hash] })).verdict).toBe('intact');

  const segment = filesOf(folder).find((path) => path.endsWith('.gz')) as string;
  const [old, now] = [fs.readFileSync(join(folder, segment)), gzipSync('')];
  fs.writeFileSync(join(folder, segment), now);
  fs.writeFileSync(
    join(folder, 'SHA256SUMS'),
    textIn(folder, 'SHA256SUMS').replace(sha256(old), sha256(now)),
  );
  expect((await checkPack(folder)).problems).toEqual([
    `${segment} is not what the commit log sealed.`,
  ]);
});

it('lets no credential leave that format 1 stored', async () => {
  const copy = await releasedCopy('format-1', (files) => {
    for (const path of Object.keys(files).filter((each) => each.endsWith('manifest.json'))) {
      const text = String(Buffer.from(files[path], 'base64')).replaceAll(
        '"headers":{}',
        '"headers":{"x-api-key":"k-93ad71c2"}',
      );
      files[path] = Buffer.from(text).toString('base64');
    }
  });
  await copy.seal();
  await expect(copy.evidence()).rejects.toThrow(/manifest.json, which holds a credential/);
  noPackIn(copy.folder);

  const source = { ...copy.written.source, auth: { type: 'basic', apiKey: { query: 'access' } } };
  const guard = credentialGuard(resolveSettings({ ...copy.written, source }, 'truecopy.yaml'), {
    TRUECOPY_PASSWORD: 'p4ss-9f8e7d6c',
  });
  const stores = (body: string) => () =>
    guard('raw/orders/read/0000-000000.gz', gzipSync(`{"format":1,"url":""}\n${body}`));
  expect(stores('{"value":[]}')).not.toThrow();
  expect(stores('{"echo":"p4ss-9f8e7d6c"}')).toThrow('holds a credential');
  expect(stores('{"next":"Orders?$skip=2&access=abc"}')).toThrow('holds a credential');
});
