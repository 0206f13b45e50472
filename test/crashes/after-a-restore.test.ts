import { expect, it } from 'vitest';
import type { Engine } from '../../core/base/ports.js';
import { backUp, lose } from '../support/accidents.js';
import { BOOKS, loadedBooks } from '../support/books.js';
import type { Home } from '../support/home.js';
import { expectVerdict, openScenario } from '../support/scenario.js';

function wrapEngine(home: Home, wrap: (engine: Engine) => Partial<Engine>) {
  return home.wrapPorts((ports) => {
    const own = wrap(ports.engine);
    const get = (engine: Engine, name: keyof Engine) => {
      const member = own[name] ?? engine[name];
      return typeof member === 'function' ? member.bind(engine) : member;
    };
    return { ...ports, engine: new Proxy(ports.engine, { get }) };
  });
}

it.each([
  ['invoices__1', 'failed'],
  ['invoices__1__history', 'ok'],
])('believes no success that leaves %s as it was', async (table, verdict) => {
  const { home, Invoices, poll, expectAllExact } = await loadedBooks();
  Invoices.update(3, { Amount: '0.03' });
  const undo = wrapEngine(home, (engine) => ({
    merge: async (sql, target) => (target.table === table ? undefined : engine.merge(sql, target)),
  }));
  expect((await poll()).verdict).toBe(verdict);
  undo();
  expectVerdict(await poll(), 'ok');
  await expectAllExact();
  expect(await home.query('SELECT id FROM invoices_history')).toHaveLength(31);
});

it('keeps an old state behind the commit log until its new table stands', async () => {
  const { home, poll, status } = await loadedBooks();
  const state = await backUp(home, 'state/');
  await home.close('2026-01', { force: true });
  await state.copyOver();
  const undo = wrapEngine(home, (engine) => ({
    async columns(table) {
      const records = await home.listObjects('raw/invoices/ledger/');
      if (records.length > 2) throw new Error('The connection was reset.');
      return engine.columns(table);
    },
  }));
  expectVerdict(await poll(), 'failed', 'run-failed');
  undo();
  expectVerdict(await poll(), 'ok');
  expect((await status()).closedPeriods).toHaveLength(1);
});

it('catches up with a merge that a restored state was about to send', async () => {
  const { home, Invoices, poll, views } = await loadedBooks();
  const restoreTables = await home.backUpTables('invoices');
  let state: Awaited<ReturnType<typeof backUp>>;
  const undo = wrapEngine(home, (engine) => ({
    async merge(sql, target) {
      state ??= await backUp(home, 'state/');
      return engine.merge(sql, target);
    },
  }));
  Invoices.update(3, { Amount: '0.03' });
  await poll();
  undo();
  const before = await views();
  await state.copyOver();
  await restoreTables();

  const unwrap = home.wrapPorts((ports) => ({ ...ports, isSoleWriter: false }));
  expectVerdict(await poll(), 'ok');
  unwrap();
  expect(await views()).toEqual(before);
});

it('gives up no merge that a restored state was about to send, where raw is as old', async () => {
  const { home, Invoices, poll } = await loadedBooks();
  let backup: Awaited<ReturnType<typeof backUp>>;
  const undo = wrapEngine(home, (engine) => ({
    async merge(sql, target) {
      backup ??= await backUp(home, 'raw/', 'state/');
      return engine.merge(sql, target);
    },
  }));
  Invoices.update(3, { Amount: '0.03' });
  await poll();
  undo();
  await backup.replace();
  expect(expectVerdict(await poll(), 'failed', 'raw-damaged')).toContain('older than the table');
});

it('tells of a rebuild that raw has lost, where views have no mark', async () => {
  const { home, poll } = await loadedBooks();
  const backup = await backUp(home, 'raw/', 'state/');
  await home.rebuild();
  await backup.replace();
  home.wrapPorts((ports) => {
    const asOnAthena = {
      markOfViews: undefined,
      definitionOf: async (view: string) => (await ports.engine.views()).get(view) ?? null,
    };
    const get = (engine: any, name: string) =>
      name in asOnAthena ? asOnAthena[name] : (engine[name]?.bind?.(engine) ?? engine[name]);
    return { ...ports, engine: new Proxy(ports.engine, { get }) };
  });
  expect(expectVerdict(await poll(), 'failed', 'raw-damaged')).toContain('reads a table');
});

it('lets a rebuild finish a first merge that is not recorded yet', async () => {
  const { home, expectAllExact } = await openScenario(BOOKS);
  const undo = wrapEngine(home, (engine) => ({
    async merge(sql, target) {
      await engine.merge(sql, target);
      throw new Error('The connection was reset.');
    },
  }));
  expectVerdict(await home.sync(), 'failed', 'run-failed');
  undo();
  expectVerdict(await home.rebuild(), 'ok');
  await expectAllExact();
});

it('answers --as-of without the first commit record', async () => {
  const { home, clock } = await loadedBooks();
  await lose(home, 'raw/invoices/ledger/');
  expect(await home.queryAsOf(clock.nowMs(), 'SELECT id FROM invoices')).toHaveLength(30);
});

it('drops a view that leaves the settings while raw and state know of no load', async () => {
  const { home, poll } = await loadedBooks();
  const raw = await backUp(home, 'raw/');
  await lose(home, 'raw/');
  await home.removeObject('state/entities/invoices.json');
  const entities = home.settings.entities.map((entity) => ({ ...entity, history: false }));
  Object.assign(home, { settings: { ...home.settings, entities } });
  expectVerdict(await poll(), 'failed', 'raw-damaged');
  await raw.copyOver();
  expectVerdict(await poll(), 'ok');
  await expect(home.query('SELECT id FROM invoices_history')).rejects.toThrow('invoices_history');
});
