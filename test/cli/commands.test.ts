import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { systemClock } from '../../core/base/clock.js';
import { ODataServer } from '../support/odata-server.js';
import { MAIN, scratchFolder, start, truecopy } from './support.js';

async function project(orders = 40) {
  const rows = Array.from({ length: orders }, (_, at) => ({ Id: at + 1, Amount: `-${at}.25` }));
  const server = await ODataServer.start({
    clock: systemClock,
    tables: {
      Orders: { columns: { Id: 'Edm.Int32', Amount: 'Edm.Decimal(19,2)' }, key: ['Id'], rows },
      Notes: { columns: { Id: 'Edm.Int32' }, key: ['Id'], rows: [{ Id: 1 }] },
    },
  });
  const folder = await scratchFolder();
  const settings = { name: 'erp', source: server.source(), entities: { Orders: {}, Notes: {} } };
  await writeFile(join(folder, 'truecopy.yaml'), stringify(settings));
  const run = (...args: string[]) => truecopy(folder, args);
  const counts = async () => {
    const sql = 'select (select count(*) from orders) o, (select count(*) from notes) n';
    return Object.values(JSON.parse((await run('query', sql, '--json')).stdout)[0]).map(Number);
  };
  return { server, folder, run, counts, database: join(folder, '.truecopy', 'copy.duckdb') };
}

describe('the command line', () => {
  it('gives help without loading DuckDB, zod or anything of AWS', async () => {
    const env = { NODE_DEBUG: 'esm' };
    const { code, stdout, stderr } = await truecopy('.', ['sync', '--help'], { env });
    expect(code).toBe(0);
    expect(stdout).toContain('truecopy sync --sweep --entity Orders');
    // Each part of the bundle names the files that it was made from.
    const parts = new Set(stderr.match(/file:\S+\/dist\/cli\/\S+\.js\b/g));
    const texts = [stderr, ...[...parts].map((url) => readFileSync(new URL(url), 'utf8'))];
    const packages = [...new Set(texts.join().match(/node_modules\/[@\w-]+|\("@duckdb/g))].join();
    expect(packages).toContain('node_modules/commander');
    expect(packages).not.toMatch(/@duckdb|zod|@aws|aws-cdk/);
  });

  it('exits 2 for bad usage or settings, with the cause on stderr', async () => {
    const { run } = await project();
    for (const [args, message] of [
      [['snyc'], 'Did you mean sync?'],
      [['sync', '--entity', 'Ordrs'], 'Did you mean Orders?'],
      [['sync', '--config', 'other.yaml'], 'There is no other.yaml.'],
    ] as const) {
      const stderr = expect.stringContaining(message);
      expect(await run(...args)).toEqual({ code: 2, stdout: '', stderr });
    }
  });

  it('syncs, refuses a mass delete, and applies it once approved', async () => {
    const { server, folder, run, counts } = await project();
    const first = await run('sync');
    expect(first.code).toBe(0);
    expect(first.stdout).toMatch(/orders +│ ok +│ sweep +│ +40 │ +40 │/);
    const csv = await run('query', 'select id, amount from orders where id = 2', '--format', 'csv');
    expect(csv).toEqual({ code: 0, stdout: 'id,amount\n2,-1.25\n', stderr: '' });

    server.tables.Orders.delete(31, 32, 33, 34, 35);
    const refused = await run('sync', '--sweep', '--entity', 'Orders', '--json');
    expect(refused.code).toBe(1);
    expect(JSON.parse(refused.stdout).entities).toMatchObject([{ verdict: 'refused' }]);
    expect(refused.stderr).toContain('Orders: [deletes-refused]');

    const declined = await run('approve', 'Orders');
    expect(declined).toMatchObject({ code: 1, stdout: expect.stringMatching(/5 rows.*│ +33 │/s) });
    expect((await truecopy(folder, ['approve', 'Orders'], { input: 'y\n' })).code).toBe(0);
    expect((await run('sync', '--sweep')).code).toBe(0);
    expect(await counts()).toEqual([35, 1]);
  });

  it('answers queries during a read, skips a second sync, and frees the lock when killed', async () => {
    const { server, folder, run, counts } = await project();
    await run('sync');
    let stopStalling;
    const stalled = new Promise((resolve) => {
      stopStalling = server.on('page', () => new Promise(() => resolve(undefined)));
    });
    const reading = start(folder, [process.execPath, MAIN, 'sync']);
    await stalled;

    expect(await counts()).toEqual([40, 1]);
    const second = await run('sync', '--json');
    expect(second.code).toBe(3);
    expect(JSON.parse(second.stdout).entities).toMatchObject([
      { entity: 'Orders', verdict: 'skipped' },
      { entity: 'Notes', verdict: 'skipped' },
    ]);
    expect(second.stderr).toContain(`process ${reading.child.pid}`);

    reading.child.kill('SIGKILL');
    await reading.ended;
    stopStalling();
    expect((await run('sync')).code).toBe(0);
  });

  it("says when a query waits for DuckDB's lock, and survives a closed pipe", async () => {
    const { folder, run, database } = await project();
    await run('sync');
    const writer = await DuckDBInstance.create(database);
    const script = '"$0" "$1" query "from range(200000)" -f csv | head -1; exit $PIPESTATUS';
    const query = start(folder, ['/bin/bash', '--norc', '-c', script, process.execPath, MAIN], {
      env: { PATH: process.env.PATH },
    });
    await once(query.child.stderr, 'readable');
    writer.closeSync();
    expect(await query.ended).toEqual({
      code: 0,
      stdout: 'range\n',
      stderr: "Waiting for DuckDB's lock: a run is writing to the copy.\n",
    });
  });

  it('fails when the database is gone, and rebuilds it, or a damaged one, without the source', async () => {
    const { server, folder, run, counts, database } = await project();
    await run('sync');
    await server.close();
    await rm(database);
    const lost = await run('sync');
    expect(lost).toMatchObject({ code: 1, stderr: expect.stringContaining('`truecopy rebuild`') });
    expect((await run('rebuild', '--entity', 'Notes')).code).toBe(0);
    expect(await counts()).toEqual([40, 1]);

    await writeFile(database, (await readFile(database)).fill(7, 20_000));
    const rebuilt = await run('rebuild');
    expect(rebuilt).toMatchObject({ code: 0, stderr: expect.stringContaining('set aside') });
    expect(await readdir(join(folder, '.truecopy'))).toContainEqual(
      expect.stringMatching(/^copy.duckdb.damaged-/),
    );
    expect(await counts()).toEqual([40, 1]);
  });

  it('loses nothing when files cannot grow', async () => {
    const { server, folder, run, counts } = await project();
    await run('sync');
    server.tables.Orders.insert({ Id: 41, Amount: '1' });
    const script = 'trap "" XFSZ; ulimit -f 0; exec "$0" "$1" sync';
    const full = await start(folder, ['/bin/bash', '--norc', '-c', script, process.execPath, MAIN])
      .ended;
    expect(full).toMatchObject({ code: 1, stderr: expect.stringContaining('The disk is full') });
    expect((await run('sync')).code).toBe(0);
    expect(await counts()).toEqual([41, 1]);
  });
});
