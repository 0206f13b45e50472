import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { echoingDeals } from '../faults/echoing-deals.js';
import { openProject } from '../support/command-line.js';
import { ordersWithLines } from '../support/families.js';
import { placesOf, textOfFile } from '../support/marker.js';
import { ODataServer } from '../support/odata-server.js';

it.each([2, 3])(
  'keeps an echoed value out of every file and output, with seed %i',
  async (seed) => {
    const { api, written, marker, errors } = await echoingDeals(seed);
    const { folder, run } = await openProject({
      ...written,
      source: { ...written.source, attempts: 1 },
    });
    const contents: Record<string, string> = {};
    const note = async (exitCode: number, ...args: string[]) => {
      const ended = await run(...args);
      expect(ended.exitCode, ended.stderr).toBe(exitCode);
      contents[`${Object.keys(contents).length} ${args}`] = ended.stdout + ended.stderr;
    };
    await note(0, 'sync');
    api.delete(3);
    await note(0, 'sync', '--sweep', '--json');
    await note(0, 'verify');
    api.on('list', ({ start }, answer) => (start > 0 ? errors[seed]() : answer()));
    await note(1, 'sync', '--sweep');
    await note(0, 'query', 'select * from deals, _deleted_rows, _runs', '--format', 'json');
    await run('report');
    for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
      const file = join(entry.parentPath, entry.name);
      if (entry.isFile()) contents[file] = textOfFile(file, await readFile(file));
    }
    expect(Object.keys(contents)).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/copy\.duckdb$/),
        expect.stringMatching(/\.html$/),
      ]),
    );
    expect(placesOf(marker, contents)).toEqual([]);
  },
);

it("leaves out of a child's scope the filter that it does not have", async () => {
  const server = await ODataServer.start({ tables: ordersWithLines(2, true) });
  const entities = { Orders: {}, Lines: { parent: { entity: 'Orders', navigation: 'Items' } } };
  const { run } = await openProject({ name: 'erp', source: server.source(), entities });
  await run('sync');
  const { stdout } = await run('verify', '--entity', 'Lines');
  expect(stdout).toContain('navigation Items');
  expect(stdout).not.toContain('undefined');
});
