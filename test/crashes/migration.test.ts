import { writeFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import type { Ports } from '../../core/base/ports.js';
import { readEntityState } from '../../core/storage/state/load.js';
import { openSample, readSample } from '../stored/sample.js';
import { expectVerdict } from '../support/scenario.js';
import { WRITES, withFault } from './faulty-ports.js';

const sample = readSample('format-1');
const rawKeys = Object.keys(sample.files).filter((key) => key.startsWith('raw/'));
const [manifest] = rawKeys.filter((key) => key.endsWith('manifest.json'));

/** The process is gone from the moment that its nth write has taken effect. */
const killedAfter = (nth: number) => (ports: Ports) => {
  let writes = 0;
  return withFault(ports, ({ name }, moment) => {
    if (moment === 'after' && WRITES.test(name)) writes++;
    return writes >= nth ? new Error('Killed.') : undefined;
  });
};

it('moves to format 2 though killed after one write after another, and changes no view or old byte', async () => {
  const { site, run, expectViewsAsStored } = await openSample(sample);
  let kills = 0;
  while ((await run('sync', { wrap: killedAfter(kills + 1) })).verdict === 'failed') {
    expect(++kills).toBeLessThan(40);
    await expectViewsAsStored();
  }
  expect(kills).toBeGreaterThan(3);
  await expectViewsAsStored();
  for (const key of rawKeys) {
    expect(Buffer.from(await site.objects.get(key)).toString('base64')).toBe(sample.files[key]);
  }
  const { table, ledgerHash } = await readEntityState('orders', site);
  expect(ledgerHash).toHaveLength(64);
  const stored = Buffer.from(sample.files['state/entities/orders.json'], 'base64');
  expect(table.name).toBe(JSON.parse(String(stored)).table.name);
});

it.each([
  ['its schema, before it is sealed', '"name":"quantity"', '"name":"quantitx"', false],
  ['any byte, once it is sealed', '"startedAt":"2', '"startedAt":"3', true],
])('stops a rebuild at damage to a manifest: %s', async (_, whole, damaged, isSealed) => {
  const { site, run, expectViewsAsStored } = await openSample(sample);
  if (isSealed) await run('sync');
  const text = String(await site.objects.get(manifest));
  expect(text).toContain(whole);
  await writeFile(site.objects.locate(manifest), text.replace(whole, damaged));
  expect(expectVerdict(await run('rebuild'), 'failed', 'raw-damaged')).toContain(manifest);
  await expectViewsAsStored();
});

it('seals no close that the state does not bear out, and replays none', async () => {
  const misread = readSample('format-1-rest-misread');
  const { site, run, expectViewsAsStored } = await openSample(misread);
  const textOf = (key: string) => String(Buffer.from(misread.files[key], 'base64'));
  const key = Object.keys(misread.files).find((one) => textOf(one).includes('"kind":"closed"'));
  await writeFile(site.objects.locate(key), textOf(key).replace('"endsMs":17', '"endsMs":16'));
  for (const action of ['sync', 'rebuild'] as const) {
    expect(expectVerdict(await run(action), 'failed', 'raw-damaged')).toContain(key);
  }
  await expectViewsAsStored();
});

it('rebuilds a table that is not the one which its state describes', async () => {
  const { site, run, expectViewsAsStored } = await openSample(sample);
  const { table } = await readEntityState('orders', site);
  const sql = `UPDATE truecopy_tables."${table.name}" SET _loaded_at = '2020-01-01'; DELETE FROM truecopy_tables."${table.name}" WHERE id = 1`;
  await site.withPorts(({ engine }) => engine.execute({ sql, token: '' }));
  await run('sync');
  await expectViewsAsStored();
});

it('makes the delete audits of format 1 again from raw alone', async () => {
  const { site, run, keepOnlyRaw } = await openSample(sample);
  const deleted = () =>
    site.query(
      'SELECT run_id, read_id, deleted_at, row_key, row_values FROM _deleted_rows ORDER BY ALL',
    );
  const before = await deleted();
  expect(before).not.toEqual([]);
  await keepOnlyRaw();
  await run('rebuild');
  expect(await deleted()).toEqual(before);
});
