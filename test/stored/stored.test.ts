import { readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { FORMAT_VERSION } from '../../core/layout.js';
import { approveRefusals, openRefusals } from '../../core/plan/approve.js';
import { expectExact } from '../support/exact.js';
import { expectVerdict, lastRead } from '../support/scenario.js';
import { makeSample, openSample, type Sample } from './sample.js';

const RELEASED_FORMATS = [1];

const fileOf = (format: number) => new URL(`format-${format}.json.gz`, import.meta.url);

// A sample is written once, when its format is released, and never again.
if (process.env.TRUECOPY_WRITE_SAMPLE) {
  it('writes the sample of this format', async () => {
    const content = gzipSync(JSON.stringify(await makeSample()));
    writeFileSync(fileOf(FORMAT_VERSION), content, { flag: 'wx' });
  });
}

describe.each(RELEASED_FORMATS)('a copy stored in format %i', (format) => {
  async function open() {
    const sample: Sample = JSON.parse(gunzipSync(readFileSync(fileOf(format))).toString());
    const opened = await openSample(sample);
    const expectViewsAsStored = async () => {
      for (const [view, rows] of Object.entries(sample.views)) {
        expect(rows).not.toEqual([]);
        expect(await opened.rowsOf(view), view).toMatchObject(rows);
      }
    };
    return { ...opened, expectViewsAsStored };
  }

  it('shows the same views, and goes on from its state and hashes', async () => {
    const { site, server, settings, run, expectViewsAsStored } = await open();
    await expectViewsAsStored();

    const [entity] = settings.entities;
    await site.withPorts(async (ports) => {
      const refusals = await openRefusals(entity, ports);
      expect(refusals).toHaveLength(1);
      await approveRefusals(entity, ports, refusals);
    });
    server.tables.Orders.update(3, { Quantity: 3 });
    const outcome = await run('sweep');
    expectVerdict(outcome, 'ok');
    expect(lastRead(outcome)).toMatchObject({ inserted: 0, updated: 1, deleted: 5 });
    await expectExact({ settings, query: site.query }, server, 'Orders');
  });

  it('is rebuilt from raw alone', async () => {
    const { site, run, expectViewsAsStored } = await open();
    for (const key of await site.listObjects('')) {
      if (!key.startsWith('raw/')) await rm(site.objects.locate(key));
    }
    await run('rebuild');
    await expectViewsAsStored();
  });
});

it('refuses a copy that a later release stored', async () => {
  const sample: Sample = JSON.parse(gunzipSync(readFileSync(fileOf(1))).toString());
  const later = JSON.stringify({ format: FORMAT_VERSION + 1 });
  sample.files['state/entities/orders.json'] = Buffer.from(later).toString('base64');
  const { run } = await openSample(sample);
  expect(expectVerdict(await run('sync'), 'failed')).toContain('Upgrade Truecopy');
});
