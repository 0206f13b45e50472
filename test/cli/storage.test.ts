import { createHash } from 'node:crypto';
import { copyFile, readFile, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, it } from 'vitest';
import { backUp, flipBit, lose } from '../support/accidents.js';
import { BOOKS, loadedBooks } from '../support/books.js';
import { openProject } from '../support/command-line.js';
import { DAY_MS, FakeClock } from '../support/fake-clock.js';
import { intercept } from '../support/intercept.js';
import { ODataServer } from '../support/odata-server.js';
import { expectVerdict, range, settingsFor } from '../support/scenario.js';

const sha256 = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('hex');

describe('the database file', () => {
  async function loadedProject() {
    const server = await ODataServer.start({
      ...BOOKS,
      clock: new FakeClock(new Date().toISOString()),
    });
    const project = await openProject(settingsFor(server, BOOKS));
    const exitOf = async (...args: string[]) => (await project.run(...args)).exitCode;
    expect(await exitOf('sync')).toBe(0);
    return { ...project, server, exitOf, file: join(project.folder, '.truecopy', 'copy.duckdb') };
  }

  it('from before a close is noticed by status and query, and mended by the next sync', async () => {
    const { file, run, exitOf, query } = await loadedProject();
    await copyFile(file, `${file}.old`);
    expect(await exitOf('close', '2026-01', '--force')).toBe(0);
    await copyFile(`${file}.old`, file);

    for (const args of [['status'], ['query', 'SELECT * FROM invoices_reported']]) {
      const { exitCode, stdout, stderr } = await run(...args);
      expect([exitCode, stdout + stderr]).toEqual([1, expect.stringContaining('older file')]);
    }
    expect(await exitOf('sync')).toBe(0);
    expect(await query('SELECT * FROM invoices_reported')).toHaveLength(30);
    expect(await exitOf('status')).toBe(0);
  });

  it('that another program edited is mended by the next sync, but a table of its own is left alone', async () => {
    const { file, run, exitOf, query } = await loadedProject();
    const before = await query('SELECT * FROM invoices ORDER BY id');
    const edit = async (sql: string) => {
      const database = await DuckDBInstance.create(file);
      const connection = await database.connect();
      await connection.run(sql);
      connection.closeSync();
      database.closeSync();
    };
    await edit('CREATE TABLE mine AS SELECT * FROM invoices');
    expect(await run('sync', '--json')).toMatchObject({
      exitCode: 0,
      stdout: expect.not.stringContaining('rebuilt'),
    });
    await edit('UPDATE truecopy_tables.invoices__1 SET amount = 0 WHERE id = 7');
    expect(await exitOf('status')).toBe(1);
    expect(await exitOf('sync')).toBe(0);
    expect(await query('SELECT * FROM invoices ORDER BY id')).toEqual(before);
    expect(await query('SELECT * FROM mine')).toHaveLength(30);
  });

  const damages = {
    'is cut short': async (file: string) => truncate(file, (await readFile(file)).length >> 1),
    'has a flipped bit': async (file: string) => {
      const bytes = await readFile(file);
      for (const { index } of bytes.toString('latin1').matchAll(/\["17"\]/g)) bytes[index + 2] ^= 2;
      await writeFile(file, bytes);
    },
  };
  it.each(Object.keys(damages))('that %s stops sync and status until a rebuild', async (how) => {
    const { file, run, exitOf, query } = await loadedProject();
    const before = await query('SELECT * FROM invoices ORDER BY id');
    await damages[how](file);

    for (const args of [['sync', '--sweep'], ['status']]) {
      const { exitCode, stdout, stderr } = await run(...args);
      expect([exitCode, stdout + stderr]).toEqual([1, expect.stringContaining('truecopy rebuild')]);
    }
    expect(await exitOf('rebuild')).toBe(0);
    expect(await exitOf('sync')).toBe(0);
    expect(await query('SELECT * FROM invoices ORDER BY id')).toEqual(before);
  });
});

describe('the chain', () => {
  it('reaches every byte of raw and of the audits, once a night has passed', async () => {
    const books = await loadedBooks();
    const { home, clock, poll } = books;
    await poll();
    await books.closeAndRestate();
    await poll();
    clock.advance(DAY_MS);
    await poll();

    const reached = new Set<string>();
    let previous = null;
    for (const key of await home.listObjects('raw/invoices/ledger/')) {
      const bytes = await home.objects.get(key);
      const record = JSON.parse(String(bytes));
      expect(record.previous).toBe(previous);
      previous = sha256(bytes);
      reached.add(previous);
      for (const [held, hash] of Object.entries<string>(record.holds ?? {})) {
        reached.add(hash);
        if (!held.endsWith('manifest.json')) continue;
        const { slices, trials } = JSON.parse(String(await home.objects.get(held)));
        for (const each of [trials, ...slices.flatMap(({ segments }) => segments)])
          reached.add(each);
      }
    }
    const keys = [
      ...(await home.listObjects('raw/invoices/')),
      ...(await home.listObjects('audit/')),
    ];
    expect(keys.length).toBeGreaterThan(20);
    for (const key of keys) expect(reached, key).toContain(sha256(await home.objects.get(key)));
  });

  it('shows a record or a manifest that was edited, though its own checksum was made to fit', async () => {
    const books = await loadedBooks();
    const { home } = books;
    await books.closeAndRestate();
    const raw = await home.listObjects('raw/invoices/');
    const whole = await backUp(home, 'raw/');
    for (const key of [raw[raw.findIndex((name) => name.includes('manifest'))], ...raw.slice(-5)]) {
      const { checksum, ...document } = JSON.parse(String(await home.objects.get(key)));
      const edited = { ...document, atMs: 1 };
      const fitting = sha256(Buffer.from(JSON.stringify(edited))).slice(0, 32);
      await home.objects.put(
        key,
        Buffer.from(`${JSON.stringify({ ...edited, checksum: fitting })}\n`),
      );
      const message = expectVerdict(await home.rebuild(), 'failed', 'raw-damaged');
      expect(message).toContain(key);
      expect(message).not.toContain('is damaged');
      await whole.copyOver();
    }
  });

  it('is not forked where the state is old and the next record is lost', async () => {
    const books = await loadedBooks();
    const state = await backUp(books.home, 'state/');
    await books.closeAndRestate();
    await state.copyOver();
    await books.home.removeObject('raw/invoices/ledger/00000002.json');
    expect(expectVerdict(await books.poll(), 'failed', 'raw-damaged')).toContain('00000002.json');
  });
});

it('does not reopen a period that the views have and an older raw and state lack', async () => {
  const { home, poll, views } = await loadedBooks();
  const older = await backUp(home, 'raw/', 'state/');
  await home.close('2026-01', { force: true });
  const before = await views();
  await older.replace();
  expect(expectVerdict(await poll(), 'failed', 'raw-damaged')).toContain('raw is older');
  expect(await views()).toEqual(before);
  expectVerdict(await home.rebuild(), 'ok');
  expectVerdict(await poll(), 'ok');
});

it('starts a rebuild again where an older state is from the middle of it', async () => {
  const { home, Invoices, poll, sweep, views } = await loadedBooks();
  const revive = home.wrapPorts((ports) => ({
    ...ports,
    state: intercept(ports.state, async (method, args, call) => {
      const result = await call(...args);
      if (method === 'write' && args[1].includes('"pending"')) throw new Error('Killed.');
      return result;
    }),
  }));
  expectVerdict(await home.rebuild(), 'failed');
  revive();
  const halfWay = await backUp(home, 'raw/', 'state/', 'staged/');
  const before = await views();
  expectVerdict(await poll(), 'ok');
  const [deleted] = Invoices.delete(7);
  await sweep();
  await halfWay.replace();
  Invoices.insert(deleted);

  await poll();
  expectVerdict(await home.rebuild(), 'ok');
  expect(await views()).toEqual(before);
});

it('reads again where a staged file was damaged while its run lay dead', async () => {
  const { home, Invoices, poll, expectAllExact } = await loadedBooks();
  Invoices.update(3, { Amount: '777.00' });
  const revive = home.wrapPorts((ports) => ({
    ...ports,
    engine: intercept(ports.engine, (method, args, call) =>
      method === 'merge' ? Promise.reject(new Error('Killed.')) : call(...args),
    ),
  }));
  expectVerdict(await poll(), 'failed');
  revive();
  const [staged] = await home.listObjects('staged/');
  await flipBit(home, staged, '"77');

  expectVerdict(await poll(), 'ok');
  await expectAllExact();
});

it('lists missing keys again where their list is lost or damaged', async () => {
  const { home, Invoices, poll, sweep, expectAllExact } = await loadedBooks();
  Invoices.delete(...range(11, 20));
  expectVerdict(await sweep(), 'refused');
  await flipBit(home, (await home.listObjects('lists/'))[0], '["1');
  await expect(home.approve('Invoices')).rejects.toThrow('checksum');
  expectVerdict(await poll(), 'refused');
  await home.approve('Invoices');
  await lose(home, 'lists/');
  expectVerdict(await poll(), 'refused');
  await home.approve('Invoices');
  expectVerdict(await poll(), 'ok');
  await expectAllExact();
});

it('dates rightly a merge under a clock that was behind, after one that was ahead', async () => {
  const { home, clock, Invoices, poll } = await loadedBooks();
  for (const [id, offsetDays] of [
    [3, 400],
    [4, -150],
  ]) {
    clock.advance(DAY_MS);
    Invoices.update(id, { Amount: '0.03' });
    const setRight = home.wrapPorts((ports) => ({
      ...ports,
      clock: {
        nowMs: () => clock.nowMs() + offsetDays * DAY_MS,
        sleep: (forMs) => clock.sleep(forMs),
      },
    }));
    await home.sync();
    setRight();
  }
  const editedAtMs = clock.nowMs();
  await poll();
  const [{ _loaded_at }] = await home.query('SELECT _loaded_at FROM invoices WHERE id = 4');
  expect(Math.abs(Date.parse(_loaded_at as string) - editedAtMs)).toBeLessThan(2000);
});

it('dates a merge by the source where our clock has fallen behind, and moves no earlier one', async () => {
  const { home, clock, Invoices } = await loadedBooks();
  const LOADS = 'SELECT DISTINCT _loaded_at FROM invoices ORDER BY 1';
  const [first] = await home.query(LOADS);
  clock.advance(DAY_MS);
  Invoices.update(3, { Amount: '0.03' });
  home.wrapPorts((ports) => ({
    ...ports,
    clock: { nowMs: () => clock.nowMs() - 365 * DAY_MS, sleep: (forMs) => clock.sleep(forMs) },
  }));
  expect((await home.sync()).entities[0].notices.join()).toContain('is behind');
  const [kept, second] = await home.query(LOADS);
  expect(kept).toEqual(first);
  expect(Math.abs(Date.parse(second._loaded_at as string) - clock.nowMs())).toBeLessThan(2000);
});
