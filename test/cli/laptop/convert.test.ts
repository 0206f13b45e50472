import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openLaptop } from '../../../cli/laptop/open-laptop.js';
import { openSample, readSample } from '../../stored/sample.js';
import { start } from '../support.js';

const formatOf = (file: string) => fs.readFileSync(file).readUInt32LE(12);
const OPEN_LAPTOP = new URL('../../../dist/cli/laptop/open-laptop.js', import.meta.url);

/** Dies when the converted file is about to take the old one's name, or just has. */
const dying = (moment: string) => `
  import fs from 'node:fs';
  import { syncBuiltinESMExports } from 'node:module';
  const { rename } = fs.promises;
  fs.promises.rename = async (...paths) => {
    if (${moment === 'after'}) await rename(...paths);
    process.kill(process.pid, 'SIGKILL');
  };
  syncBuiltinESMExports();
  await (await import('${OPEN_LAPTOP}')).openLaptop({ folder: '.', env: {} });`;

it.each(['before', 'after'])(
  'converts a released database, though killed %s the swap',
  async (moment) => {
    const { site, expectViewsAsStored } = await openSample(readSample('format-1'));
    const file = site.objects.locate('copy.duckdb');
    const folder = join(file, '..');
    expect(formatOf(file)).toBe(999);
    const killed = start(folder, [process.execPath, '--input-type=module', '-e', dying(moment)]);
    expect(await killed.ended).toMatchObject({ code: null, stderr: '' });
    await expectViewsAsStored();

    await (await openLaptop({ folder, env: {} })).close();
    expect(formatOf(file)).toBe(68);
    expect(fs.readdirSync(folder).filter((name) => name.endsWith('.wal'))).toEqual([]);
    await expectViewsAsStored();
  },
);
