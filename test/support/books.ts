import { statusOf } from '../../core/monitor/health/status.js';
import { invoicesTable } from './finance.js';
import { expectVerdict, loadedScenario, range } from './scenario.js';

export const BOOKS = {
  tables: {
    Invoices: invoicesTable(range(1, 30).map((id) => [id, '2026-01-10', `${id}.00`] as const)),
  },
  entity: { history: true, periods: { date: 'Posted', amounts: 'Amount' }, allowDeleteRows: 5 },
};

const VIEWS = ['', '_history', '_reported', '_adjustments', '_periods'].map(
  (suffix) => `invoices${suffix}`,
);

/** Thirty invoices of January, with their history. */
export async function loadedBooks() {
  const scenario = await loadedScenario(BOOKS);
  const { home, server, poll, sweep } = scenario;
  const { Invoices } = server.tables;
  return {
    ...scenario,
    Invoices,
    /** A close, then a restatement by an edit and a delete. */
    async closeAndRestate() {
      expectVerdict(await home.close('2026-01', { force: true }), 'ok');
      Invoices.update(1, { Amount: '100.00' });
      expectVerdict(await poll(), 'degraded', 'restated');
      Invoices.delete(1, 2);
      expectVerdict(await sweep(), 'degraded', 'restated');
    },
    async views() {
      const sorted = async (view: string) =>
        (await home.query(`SELECT * FROM ${view}`)).map((row) => JSON.stringify(row)).sort();
      return Object.fromEntries(
        await Promise.all(VIEWS.map(async (view) => [view, await sorted(view)])),
      );
    },
    async status() {
      const { objects, state, clock } = home;
      return (await statusOf(home.settings, { objects, state, clock } as any)).entities[0];
    },
  };
}
