import { describe, expect, it } from 'vitest';
import { backUp, flipBit, lose } from '../support/accidents.js';
import { loadedBooks } from '../support/books.js';
import { DAY_MS, HOUR_MS } from '../support/fake-clock.js';
import { expectVerdict, lastRead, readObject } from '../support/scenario.js';

const STATE = 'state/entities/invoices.json';

describe('a restore of a part', () => {
  it('of older tables is noticed, and mended from raw', async () => {
    const { home, Invoices, poll, sweep, views } = await loadedBooks();
    const restoreTables = await home.backUpTables('invoices');
    Invoices.update(3, { Amount: '0.03' });
    await poll();
    const before = await views();
    await restoreTables();

    const mending = await sweep();
    expectVerdict(mending, 'ok');
    expect(mending.entities[0].notices.join()).toContain('rebuilt from raw');
    expect(await views()).toEqual(before);
    expect((await poll()).entities[0].notices).toEqual([]);
  });

  it('of an older state and tables is caught up from raw, and no period reopens', async () => {
    const books = await loadedBooks();
    const { home, Invoices, poll, views, status, expectAllExact } = books;
    const [state, restoreTables] = [
      await backUp(home, 'state/'),
      await home.backUpTables('invoices'),
    ];
    await books.closeAndRestate();
    Invoices.columns.Note = 'Edm.String';
    Invoices.updateUnstamped(5, { Note: 'A newer column' });
    expectVerdict(await poll(), 'ok');
    const [before, { closedPeriods }] = [await views(), await status()];
    await state.copyOver();
    await restoreTables();

    expect(await status()).toMatchObject({ verdict: 'failed', open: [{ code: 'raw-damaged' }] });
    await expect(home.approve('Invoices')).rejects.toThrow('older than raw');
    expectVerdict(await poll(), 'ok');
    expect(await views()).toEqual(before);
    await expectAllExact();
    expect((await home.close('2026-01')).entities[0].notices.join()).toContain('closed already');
    expect(await status()).toMatchObject({ verdict: 'ok', closedPeriods });
  });

  it('of raw alone gives the same audits, and tells no restatement again', async () => {
    const books = await loadedBooks();
    const { home, Invoices, poll, sweep, views, status } = books;
    await books.closeAndRestate();
    Invoices.insert({ Id: 2, Posted: '2026-03-01', Amount: '2.22', Currency: 'USD' });
    await poll();
    Invoices.columns.Note = 'Edm.String';
    Invoices.updateUnstamped(2, { Note: 'Comes and goes' });
    await poll();
    Invoices.delete(2);
    await sweep();
    const audits = async () => {
      const keys = await home.listObjects('audit/');
      return Promise.all(keys.map(async (key) => `${key} ${await readObject(home, key)}`));
    };
    const before = [await views(), await audits(), (await status()).closedPeriods];
    expect(before[1]).toHaveLength(2);
    await lose(home, 'state/', 'audit/', 'lists/', 'runs/');
    await home.dropTable('invoices');

    expectVerdict(await home.rebuild(), 'ok');
    expectVerdict(await poll(), 'ok');
    expect([await views(), await audits(), (await status()).closedPeriods]).toEqual(before);
  });

  it('of an older raw stops the entity, until a person gives up what came after', async () => {
    const { home, Invoices, poll, views, expectAllExact } = await loadedBooks();
    const raw = await backUp(home, 'raw/');
    Invoices.update(3, { Amount: '0.03' });
    await poll();
    const before = await views();
    await raw.replace();

    for (const run of [await poll(), await home.rebuild()]) {
      expect(expectVerdict(run, 'failed', 'raw-damaged')).toContain('raw is older than the state');
    }
    await home.removeObject(STATE);
    for (const run of [await poll(), await poll()]) {
      expect(expectVerdict(run, 'failed', 'raw-damaged')).toContain('raw is older than the table');
    }
    expect(await views()).toEqual(before);
    expectVerdict(await home.rebuild(), 'ok');
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });
});

describe('damage', () => {
  it('to a state is told, and the state is made again from raw', async () => {
    const books = await loadedBooks();
    const { home, poll, views, status } = books;
    await books.closeAndRestate();
    const before = await views();
    const put = (text: string) => () => home.objects.put(STATE, Buffer.from(text));
    for (const damage of [put(''), put('{"format": 1}'), () => flipBit(home, STATE, '"rows":')]) {
      await damage();
      const { verdict, open } = await status();
      expect([verdict, open[0].message]).toEqual(['failed', expect.stringContaining(STATE)]);
      expectVerdict(await poll(), 'ok');
    }
    expect(await views()).toEqual(before);
  });

  it('or a gap in anything that a rebuild reads stops it, with the table unchanged', async () => {
    const books = await loadedBooks();
    const { home, views } = books;
    await books.closeAndRestate();
    const before = await views();
    const raw = await home.listObjects('raw/invoices/');
    const lastOf = (part: string) => raw.findLast((key) => key.includes(part));
    const expectStopped = async (key: string) =>
      expect(expectVerdict(await home.rebuild(), 'failed', 'raw-damaged')).toContain(key);
    const flips = [
      [lastOf('manifest'), '"source":"A'],
      [lastOf('confirm')],
      [lastOf('ledger/00000002'), '"Amount":"'],
    ];
    for (const [key, after] of flips) {
      const undo = await flipBit(home, key, after);
      await expectStopped(key);
      await undo();
    }
    await home.removeObject(STATE);
    await home.removeObject(lastOf('ledger/00000002'));
    await expectStopped(lastOf('ledger/00000002'));
    expect(await views()).toEqual(before);
  });
});

it('sweeps and dates rows rightly again, after a sync whose clock was a year ahead', async () => {
  const { home, clock, Invoices, poll, status, expectAllExact } = await loadedBooks();
  const amountAt = async (asOfMs: number) =>
    (await home.queryAsOf(asOfMs, 'SELECT amount FROM invoices WHERE id = 3'))[0]?.amount;
  const loadedAtMs = clock.nowMs();
  clock.advance(HOUR_MS);
  Invoices.update(3, { Amount: '0.03' });
  const setRight = home.wrapPorts((ports) => ({
    ...ports,
    clock: { nowMs: () => clock.nowMs() + 365 * DAY_MS, sleep: (forMs) => clock.sleep(forMs) },
  }));
  expectVerdict(await home.sync(), 'ok');
  expectVerdict(await home.close('2026-01', { force: true }), 'ok');
  setRight();
  const editedAtMs = clock.nowMs();
  expect((await status()).verdict).toBe('degraded');
  await expect(amountAt(editedAtMs)).rejects.toThrow('still to come');

  Invoices.updateUnstamped(4, { Currency: 'USD' });
  expectVerdict(await poll(), 'degraded', 'restated');
  await expectAllExact();
  expectVerdict(await poll(), 'ok');
  expect(await status()).toMatchObject({ verdict: 'ok' });
  clock.advance(DAY_MS);
  expect(lastRead(await poll()).kind).toBe('sweep');
  const reported = "SELECT sum(amount) AS total FROM invoices_reported WHERE currency = 'EUR'";
  for (const step of [async () => {}, () => home.rebuild()]) {
    await step();
    expect([await amountAt(loadedAtMs + 1000), await amountAt(editedAtMs + 1000)]).toEqual([
      '3.00',
      '0.03',
    ]);
    expect(await home.query(reported)).toEqual([{ total: '462.03' }]);
  }
});
