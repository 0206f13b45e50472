import { expect, it } from 'vitest';
import { lose } from '../support/accidents.js';
import { BOOKS, loadedBooks } from '../support/books.js';
import { DAY_MS } from '../support/fake-clock.js';
import { expectVerdict, settingsFor } from '../support/scenario.js';

async function closedBooks(entity: object = BOOKS.entity) {
  const books = await loadedBooks();
  const configure = (name: string, more: object) => {
    const entities = { [name]: { ...entity, path: 'Invoices', stamp: 'Modified', ...more } };
    books.home.configure(settingsFor(books.server, { settings: { entities } }));
  };
  configure('Invoices', {});
  await books.closeAndRestate();
  return { ...books, configure };
}

it.each(['with', 'after'])(
  'takes what is excluded %s a new view out of the former copy',
  async (when) => {
    // A close that is grouped by the currency would keep it from being left out.
    const periods = { ...BOOKS.entity.periods, oneCurrency: true };
    const { home, configure, poll } = await closedBooks({ ...BOOKS.entity, periods });
    const reported = await home.query('SELECT sum(amount) AS total FROM invoices_reported');
    if (when === 'after') {
      configure('Invoices', { view: 'bills' });
      await poll();
      expect(JSON.stringify(await home.query('FROM _deleted_rows'))).toContain('EUR');
    }
    configure('Invoices', { view: 'bills', exclude: ['Currency'] });
    expectVerdict(await poll(), 'ok');

    const tables = await home.query(
      "SELECT schema_name || '.' || table_name AS name FROM duckdb_tables()",
    );
    for (const name of ['_deleted_rows', ...tables.map(({ name }) => name)]) {
      expect(JSON.stringify(await home.query(`FROM ${name}`)), `${name}`).not.toContain('EUR');
    }
    expect(await home.query('FROM _deleted_rows')).toHaveLength(2);
    expect(await home.query('SELECT sum(amount) AS total FROM bills_reported')).toEqual(reported);
    expect((await poll()).entities[0].notices).toEqual([]);
  },
);

it('keeps a period closed though all of the former copy is lost', async () => {
  const { home, configure, poll } = await closedBooks();
  configure('Invoices', { view: 'bills' });
  await poll();
  await lose(home, 'raw/invoices/', 'state/', 'audit/');

  expect(expectVerdict(await poll(), 'degraded', 'raw-damaged')).toContain(
    '2026-01 (30 rows, Amount 465.00 EUR)',
  );
  const again = await home.close('2026-01', { force: true });
  expect(again.entities[0].notices.join()).toContain('closed already');
});

it('closes no period again for an entity whose name and filter changed at once', async () => {
  const { home, configure, poll } = await closedBooks();
  configure('Bills', { filter: 'Id gt 0' });
  await poll();
  expect(expectVerdict(await home.close('2026-01'), 'failed')).toContain('name it Invoices again');

  configure('Invoices', { filter: 'Id gt 0', view: 'bills' });
  await poll();
  expect(await home.query('SELECT sum(amount) AS total FROM bills_reported')).toEqual([
    { total: '465.00' },
  ]);
});

it('knows from raw alone an entity that got a new name, and later a filter', async () => {
  const { home, configure, poll } = await closedBooks();
  for (const more of [{}, { filter: 'Id gt 0' }]) {
    configure('Bills', { view: 'invoices', ...more });
    await poll();
  }
  await lose(home, 'state/');
  expectVerdict(await poll(), 'ok');
  expect(await home.query('FROM invoices_reported')).toHaveLength(30);
});

it('closes no period that has ended by our clock alone', async () => {
  const { home, clock } = await loadedBooks();
  home.wrapPorts((ports) => ({
    ...ports,
    clock: { nowMs: () => clock.nowMs() + 365 * DAY_MS, sleep: (forMs) => clock.sleep(forMs) },
  }));
  await home.sync();
  expect(expectVerdict(await home.close('2026-03'), 'failed')).toContain("the source's clock");
  expectVerdict(await home.close('2026-01'), 'ok');
});
