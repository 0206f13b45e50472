import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { checkPack } from '../../../cli/pack/check-pack.js';
import { readPrivateKey, readPublicKey } from '../../../cli/pack/signature.js';
import { scratchFolder, truecopy } from '../support.js';
import { invoices } from './shapes.js';
import { edit, filesOf, loadedCopy, PERIODS } from './support.js';

const saying = (text: RegExp) => expect.stringMatching(text);

/** Invoices and Credits have closed January, and Bills has not. */
async function closedCopy() {
  const tables = { Invoices: invoices(), Credits: invoices(2), Bills: invoices(2) };
  const copy = await loadedCopy({ tables, entity: { periods: PERIODS } });
  const { settings } = copy.home;
  Object.assign(copy.home, { settings: { ...settings, entities: settings.entities.slice(0, 2) } });
  await copy.close();
  return copy;
}

it('writes a signed pack that another machine checks with no settings and no source', async () => {
  const { folder, server } = await closedCopy();
  await server.close();
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const pem = privateKey.export({
    type: 'pkcs8',
    format: 'pem',
    cipher: 'aes-256-cbc',
    passphrase: 'open sesame',
  });
  fs.writeFileSync(join(folder, 'finance.key'), pem);
  fs.mkdirSync(join(folder, 'the pack'));
  const env = { TRUECOPY_SIGNING_PASSPHRASE: 'open sesame' };
  const written = await truecopy(
    folder,
    ['evidence', '2026-01', '--out', 'the pack', '--sign', 'finance.key'],
    { env },
  );
  expect(written).toMatchObject({
    code: 0,
    stdout: saying(
      /invoices.*EUR.*amount.* 13\.50.*credits.*Wrote and checked the pack of 2026-01, with 8 reported rows/s,
    ),
    stderr: saying(/^2026-01 is not closed in Bills, which the pack leaves out/),
  });

  const elsewhere = await scratchFolder();
  fs.cpSync(join(folder, 'the pack'), join(elsewhere, 'pack'), { recursive: true });
  fs.writeFileSync(
    join(elsewhere, 'finance.pem'),
    publicKey.export({ type: 'spki', format: 'pem' }),
  );
  const check = (...args: string[]) => truecopy(elsewhere, ['integrity', 'pack', ...args]);
  const heads = written.stdout.match(/(?<=its head is )\w+/g) as string[];
  expect(await check('--key', 'finance.pem', '--head', heads.join().toUpperCase())).toMatchObject({
    code: 0,
    stdout: saying(
      /13\.50.*under the head that you gave.*key that you gave has signed.*\nintact: /s,
    ),
  });
  expect(await check('--head', heads[0])).toMatchObject({
    code: 3,
    stdout: saying(
      /shows no identity.*credits: none of your heads is of this entity.*\ninconclusive: /s,
    ),
  });
  edit(join(elsewhere, 'pack'), 'reports/credits/reported.csv', '1.50', '1.55');
  expect(await check()).toMatchObject({
    code: 1,
    stdout: saying(/^reports\/credits\/reported.csv does not match its hash.*\ndamaged: /),
  });
  expect(await check('--aws')).toMatchObject({ code: 2, stderr: saying(/Leave out --aws/) });
  expect(await truecopy(elsewhere, ['integrity', '--key', 'finance.pem'])).toMatchObject({
    code: 2,
    stderr: saying(/--key is for an evidence pack/),
  });
});

it("names the cause of bad input, and touches nothing of the user's", async () => {
  const { folder, data, evidence } = await closedCopy();
  const mine = join(folder, 'mine');
  fs.mkdirSync(mine);
  fs.writeFileSync(join(mine, 'notes.txt'), 'Mine');
  fs.symlinkSync(data, join(folder, 'link'));
  const before = filesOf(folder);
  const refusals: [string, object, RegExp][] = [
    [
      '2026-02',
      {},
      /2026-02 is not closed in Invoices, Credits, Bills.* These are closed: 2026-01/,
    ],
    ['January', {}, /January is not a month/],
    ['2026-01', { entity: ['Invoices', 'Bills'] }, /not closed in Bills,/],
    ['2026-01', { entity: ['Invoice'] }, /Did you mean Invoices/],
    ['2026-01', { out: mine }, /is there already/],
    ['2026-01', { out: join(mine, 'notes.txt') }, /is there already/],
    ['2026-01', { out: join(mine, 'notes.txt', 'pack') }, /Could not write/],
    ['2026-01', { out: join(folder, 'link', 'raw', 'pack') }, /lies in the copy's data folder/],
    ['2026-01', { out: 's3://bucket/pack' }, /a folder on this machine/],
    ['2026-01', { sign: join(mine, 'notes.txt') }, /is not a private key in PEM/],
    ['2026-01', { sign: join(mine, 'none') }, /cannot be read \(ENOENT\)/],
  ];
  for (const [period, options, cause] of refusals)
    await expect(evidence(period, options)).rejects.toThrow(cause);
  expect(filesOf(folder)).toEqual(before);
  expect((await evidence('2026-01', { entity: ['credits'] })).entities).toMatchObject([
    { entity: 'Credits' },
  ]);

  await expect(checkPack(mine)).rejects.toThrow('is not an evidence pack');
  await expect(checkPack(join(mine, 'notes.txt'))).rejects.toThrow('unpack it first');
  await expect(checkPack(join(mine, 'none'))).rejects.toThrow('There is no folder');
});

it('says what is wrong with a key, and never shows one', async () => {
  const file = join(await scratchFolder(), 'key');
  const plain = { type: 'pkcs8', format: 'pem' } as const;
  const locked = generateKeyPairSync('ed25519').privateKey.export({
    ...plain,
    cipher: 'aes-256-cbc',
    passphrase: 'right',
  });
  fs.writeFileSync(file, locked);
  await expect(readPrivateKey(file)).rejects.toThrow('Set TRUECOPY_SIGNING_PASSPHRASE');
  await expect(readPrivateKey(file, 'wrong')).rejects.toThrow('does not open with the passphrase');
  await expect(readPublicKey(file)).rejects.toThrow('is not a public key');
  await expect(readPrivateKey(String(locked))).rejects.toThrow(
    /^--sign: it takes the name of a file\.$/,
  );
  for (const { privateKey } of [
    generateKeyPairSync('rsa', { modulusLength: 1024 }),
    generateKeyPairSync('x25519'),
  ]) {
    fs.writeFileSync(file, privateKey.export(plain));
    await expect(readPrivateKey(file)).rejects.toThrow('must be an Ed25519 key');
  }
});
