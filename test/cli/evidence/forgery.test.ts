import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { type CheckOptions, checkPack } from '../../../cli/pack/check-pack.js';
import { scratchFolder } from '../support.js';
import { invoices } from './shapes.js';
import {
  edit,
  filesOf,
  indexOf,
  loadedCopy,
  PERIODS,
  sha256,
  sumAgain,
  textIn,
  withEachChange,
} from './support.js';

const REPORTED = 'reports/invoices/reported.csv';
const recordAt = (number: number) => `raw/invoices/ledger/0000000${number}.json`;

/** January, closed by record 3 after invoice 1 was edited and invoice 7 had moved in and out again. */
async function closedCopy() {
  const entity = { periods: PERIODS, allowDeleteRows: 5 };
  const copy = await loadedCopy({
    tables: { Invoices: invoices() },
    entity,
    source: { pageSize: 4 },
  });
  copy.server.tables.Invoices.update(1, { Amount: '101.50' });
  await copy.poll();
  await copy.close();
  copy.server.tables.Invoices.update(2, { Amount: '3.50' });
  await copy.poll();
  return copy;
}

async function problemsOf(pack: string, options?: CheckOptions): Promise<string> {
  const { verdict, problems, entities } = await checkPack(pack, options);
  expect({ verdict, entities }).toEqual({ verdict: 'damaged', entities: [] });
  return problems.join('\n');
}

/** Checks a copy of the pack that was changed and summed again. */
async function forged(pack: string, forge: (copy: string) => unknown): Promise<string> {
  const copy = await scratchFolder();
  fs.cpSync(pack, copy, { recursive: true });
  forge(copy);
  sumAgain(copy);
  return copy;
}

/** Changes a stored document, gives it a true checksum, and returns its old and new hash. */
function rewrite(pack: string, path: string, change: (text: string) => string): [string, string] {
  const old = textIn(pack, path);
  const text = change(old.replace(/,"checksum":"\w+"\}\n$/, '}'));
  fs.writeFileSync(
    join(pack, path),
    `${text.slice(0, -1)},"checksum":"${sha256(text).slice(0, 32)}"}\n`,
  );
  return [sha256(old), sha256(textIn(pack, path))];
}

/** Changes a record, and computes the chain again from there on, in the index and on the page too. */
function rechain(pack: string, from: number, change: (text: string) => string): void {
  const hashes = [rewrite(pack, recordAt(from), change)];
  for (let number = from + 1; fs.existsSync(join(pack, recordAt(number))); number++)
    hashes.push(
      rewrite(pack, recordAt(number), (text) => text.replace(...hashes[hashes.length - 1])),
    );
  for (const path of ['pack.json', 'evidence.html']) {
    const text = hashes.reduce((all, [old, now]) => all.replaceAll(old, now), textIn(pack, path));
    fs.writeFileSync(join(pack, path), text);
  }
}

it('fails a pack in which any one file was changed, removed or added, and names the file', async () => {
  const copy = await closedCopy();
  const sign = join(copy.folder, 'key');
  fs.writeFileSync(
    sign,
    generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }),
  );
  for (const options of [{}, { sign }]) {
    const { folder } = await copy.evidence('2026-01', options);
    await withEachChange(folder, async (path) => {
      // A hash in the sums that was changed cannot be told from a file that was.
      expect(await problemsOf(folder)).toContain(path === 'SHA256SUMS' ? '' : path);
    });
    expect((await checkPack(folder)).verdict).toBe('intact');
  }
});

it('fails what a forger has summed again', async () => {
  const copy = await closedCopy();
  const { folder } = await copy.evidence();
  const response = filesOf(folder).find(
    (path) => path.endsWith('.1.response') || path.endsWith('.response'),
  ) as string;
  const list = response.replace(/\d+\.response$/, 'hashes');
  const manifest = response.replace(/[^/]+$/, 'manifest.json');
  const [, firstLine, secondLine] = textIn(folder, REPORTED).split('\n');
  const loadOf = (line: string) => line.split(',').slice(5, 7).join();
  const lineOf = (start: string) =>
    `${start},2026-01-15T12:00:00.000000Z,${loadOf(secondLine)},"[""${start[0]}""]"`;
  const forgeries: [RegExp, string, string | RegExp, string][] = [
    [/No sealed response bears out 1 row.*row 3/, REPORTED, ',3.50,', ',3.51,'],
    [/No sealed response bears out/, REPORTED, 'EUR,2026-01-15T12', 'EUR,2026-01-15T13'],
    [/has 5 rows, and 6 were sealed/, REPORTED, `${secondLine}\n`, ''],
    [/the key of an earlier row/, REPORTED, secondLine, `${secondLine}\n${secondLine}`],
    [
      /another total of amount in the group USD/,
      REPORTED,
      firstLine,
      lineOf('1,2026-01-10,1.50,USD'),
    ],
    [/Row 2 .* is not dated in 2026-01/, REPORTED, secondLine, lineOf('8,2026-02-10,8.50,EUR')],
    [/No sealed response bears out/, REPORTED, loadOf(firstLine), loadOf(secondLine)],
    [/names a load in row 1/, REPORTED, loadOf(firstLine), `${loadOf(firstLine)}0`],
    [/other columns than the commit log/, REPORTED, 'amount,currency', 'currency,amount'],
    [/does not fit its column/, REPORTED, ',3.50,', ',three,'],
    [/not well-formed CSV/, REPORTED, ',3.50,', ',"3.50,'],
    [/evidence.html is not what the sealed files give/, 'evidence.html', '110.50', '111.50'],
    [/pack.json is not what the sealed files give/, 'pack.json', '110.50', '111.50'],
    [/totals.csv is not what/, 'reports/invoices/totals.csv', '110.50', '111.50'],
    [/trace.jsonl is not what/, 'reports/invoices/trace.jsonl', '/Amount', '/Id'],
    [/evidence.html is not what/, 'reports/invoices/adjustments.csv', ',1.00,', ',2.00,'],
    [/\.response is not what the commit log sealed/, response, '"status":200', '"status":201'],
    [/\.hashes is not what the commit log sealed/, list, /$/, `${'0'.repeat(64)}\n`],
    [/manifest.json does not match its checksum/, manifest, '"countAfter":12', '"countAfter":13'],
    [/has no close of 2026-02/, 'pack.json', '"period": "2026-01"', '"period": "2026-02"'],
    [/pack.json is not the index/, 'pack.json', '"view": "invoices"', '"view": "../invoices"'],
    [/pack.json is not the index/, 'pack.json', '"record": 4', '"record": 4000000000'],
    [/pack.json is not the index/, 'pack.json', /^\{/, '['],
  ];
  for (const [reason, path, from, to] of forgeries)
    expect(await problemsOf(await forged(folder, (pack) => edit(pack, path, from, to)))).toMatch(
      reason,
    );

  for (const path of [
    'notes.txt',
    'raw/invoices/ledger/99999999.json',
    list.replace('hashes', 'gz'),
  ]) {
    const added = await forged(folder, (pack) => fs.writeFileSync(join(pack, path), gzipSync('')));
    expect(await problemsOf(added)).toBe(`${path} does not belong in the pack.`);
  }
  const regrouped = await forged(folder, (pack) =>
    rechain(pack, 3, (text) =>
      text.replace('"rows":3', '"rows":2').replace('"rows":3', '"rows":4'),
    ),
  );
  expect(await problemsOf(regrouped)).toMatch(/3 rows in the group EUR, and 2 were sealed/);
});

it('needs a kept head to tell a log that was written again', async () => {
  const { folder } = await (await closedCopy()).evidence();
  const [load, atClose, last] = [1, 3, 4].map((number) => sha256(textIn(folder, recordAt(number))));
  expect(indexOf(folder).entities).toMatchObject([
    { close: { hash: atClose }, head: { hash: last } },
  ]);
  for (const head of [atClose, last]) {
    expect(await checkPack(folder, { heads: [head] })).toMatchObject({
      verdict: 'intact',
      entities: [{ isUnderGivenHead: true }],
    });
  }
  expect(await checkPack(folder, { heads: [load] })).toMatchObject({
    verdict: 'inconclusive',
    doubts: [expect.stringContaining('older than the record that sealed the close')],
  });

  const rewritten = await forged(folder, (pack) =>
    rechain(pack, 2, (text) => text.replace('{', '{"x":1,')),
  );
  expect(await checkPack(rewritten)).toMatchObject({
    verdict: 'intact',
    entities: [{ isUnderGivenHead: false }],
  });
  expect(await problemsOf(rewritten, { heads: [atClose] })).toContain(
    'the commit log was rewritten',
  );
});

it('does not let a kept head vouch for what a later record renames or dates again', async () => {
  const { folder } = await (await closedCopy()).evidence();
  const heads = [sha256(textIn(folder, recordAt(3)))];
  const { closedAt } = indexOf(folder).entities[0].close;
  const renamed = await forged(folder, (pack) => {
    rechain(pack, 4, (text) => text.replace('"name":"modified"', '"name":"approved"'));
    edit(pack, REPORTED, ',modified,', ',approved,');
    edit(pack, 'pack.json', '"name": "modified"', '"name": "approved"');
  });
  const redated = await forged(folder, (pack) => {
    const times = `"kind":"rebuilt","timesMs":{"3":${Date.parse(closedAt) + 1}}`;
    rechain(pack, 4, (text) => text.replace('"kind":"merged"', times));
    edit(pack, 'pack.json', closedAt, new Date(Date.parse(closedAt) + 1).toISOString());
  });
  for (const pack of [renamed, redated]) {
    expect(await checkPack(pack, { heads })).toMatchObject({
      verdict: 'inconclusive',
      doubts: [expect.stringContaining('but not record 4')],
    });
  }
});

it('tells whose key signed a pack', async () => {
  const copy = await closedCopy();
  const [ours, theirs] = [0, 1].map(() => generateKeyPairSync('ec', { namedCurve: 'P-256' }));
  const sign = join(copy.folder, 'key');
  fs.writeFileSync(sign, ours.privateKey.export({ type: 'sec1', format: 'pem' }));
  const { folder, fingerprint } = await copy.evidence('2026-01', { sign });
  expect(fingerprint).toBe(sha256(ours.publicKey.export({ type: 'spki', format: 'der' })));
  expect((await checkPack(folder)).signature).toEqual({ fingerprint, isOfGivenKey: false });
  expect((await checkPack(folder, { key: ours.publicKey })).signature).toEqual({
    fingerprint,
    isOfGivenKey: true,
  });
  expect(await problemsOf(folder, { key: theirs.publicKey })).toContain('Another key than yours');
  expect(await problemsOf((await copy.evidence()).folder, { key: ours.publicKey })).toContain(
    'is not signed',
  );
  // No response bears out this file, so only the signature guards it.
  const restated = await forged(folder, (pack) =>
    edit(pack, 'reports/invoices/adjustments.csv', /^2,/m, '4,'),
  );
  expect(await problemsOf(restated)).toContain('is not the signature');
});

it('takes a pack as untrusted, and litter as litter', async () => {
  const copy = await closedCopy();
  const { folder } = await copy.evidence();
  const litter = ['.DS_Store', 'raw/Thumbs.db', 'reports/invoices/._reported.csv'];
  for (const path of litter) fs.writeFileSync(join(folder, path), 'x');
  expect(await checkPack(folder)).toMatchObject({ verdict: 'intact', ignoredFiles: litter });
  for (const path of litter) fs.rmSync(join(folder, path));

  const linked = await forged(folder, () => {});
  fs.rmSync(join(linked, REPORTED));
  fs.symlinkSync(join(folder, REPORTED), join(linked, REPORTED));
  expect(await problemsOf(linked)).toContain(`${REPORTED} is not a plain file`);

  const leaving = await forged(folder, () => {});
  const outside = `../${copy.folder.split('/').at(-1)}/truecopy.yaml`;
  edit(leaving, 'SHA256SUMS', /^/, `${sha256(textIn(leaving, outside))}  ${outside}\n`);
  expect(await problemsOf(leaving)).toBe(`${outside} is missing.`);

  const huge = await forged(folder, () => {});
  fs.truncateSync(join(huge, 'SHA256SUMS'), 257 * 2 ** 20);
  expect(await problemsOf(huge)).toContain('SHA256SUMS is larger than');

  const malformed = await forged(folder, (pack) =>
    rechain(pack, 1, (text) => text.replace('"columns":', '"x":')),
  );
  expect(await problemsOf(malformed)).toContain('does not hold what a pack has there');

  const reworded = await forged(folder, (pack) =>
    edit(pack, 'pack.json', /"version": ".*"/, '"version": "99.0.0"'),
  );
  expect(await checkPack(reworded)).toMatchObject({
    verdict: 'inconclusive',
    doubts: [expect.stringContaining('evidence.html could not be checked')],
  });
  const newer = await forged(folder, (pack) =>
    edit(pack, 'pack.json', '"format": 1', '"format": 2'),
  );
  await expect(checkPack(newer)).rejects.toThrow('Upgrade Truecopy');
});
