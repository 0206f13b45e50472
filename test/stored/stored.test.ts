import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { approveRefusals, openRefusals } from '../../core/monitor/health/approve.js';
import { FORMAT_VERSION } from '../../core/storage/layout.js';
import { expectExact } from '../support/exact.js';
import { expectVerdict, lastRead } from '../support/scenario.js';
import { RECIPES } from './recipes.js';
import { fileOf, openSample, readSample } from './sample.js';

const RELEASED_FORMATS = [1];

// A sample is written once, by the release whose format it holds, and never again.
const toWrite = process.env.TRUECOPY_WRITE_SAMPLE;
if (toWrite) {
  it(`writes the sample ${toWrite}`, async () => {
    expect(Object.keys(RECIPES)).toContain(toWrite);
    expect(toWrite.split('-')[1], 'the format of this release').toBe(String(FORMAT_VERSION));
    const content = gzipSync(JSON.stringify(await RECIPES[toWrite]()));
    writeFileSync(fileOf(toWrite), content, { flag: 'wx' });
  });
}

describe.each(RELEASED_FORMATS)('a copy stored in format %i', (format) => {
  const open = () => openSample(readSample(`format-${format}`));

  it('shows the same views, and goes on from its state and hashes', async () => {
    const { site, server, settings, run, expectViewsAsStored } = await open();
    await expectViewsAsStored();

    const [entity] = settings.entities;
    await site.withPorts(async (ports) => {
      const refusals = await openRefusals(entity, ports);
      expect(refusals).toHaveLength(1);
      await approveRefusals(entity, ports, refusals, { by: 'ada@test' });
    });
    server.tables.Orders.update(3, { Quantity: 3 });
    const outcome = await run('sweep');
    expectVerdict(outcome, 'ok');
    expect(lastRead(outcome)).toMatchObject({ inserted: 0, updated: 1, deleted: 5 });
    await expectExact({ settings, query: site.query }, server, 'Orders');
  });

  it('is rebuilt from raw alone', async () => {
    const { run, keepOnlyRaw, expectViewsAsStored } = await open();
    await keepOnlyRaw();
    await run('rebuild');
    await expectViewsAsStored();
  });
});

it('refuses a copy that a later release stored', async () => {
  const sample = readSample('format-1');
  const later = JSON.stringify({ format: FORMAT_VERSION + 1 });
  sample.files['state/entities/orders.json'] = Buffer.from(later).toString('base64');
  const { run } = await openSample(sample);
  expect(expectVerdict(await run('sync'), 'failed')).toContain('Upgrade Truecopy');
});
