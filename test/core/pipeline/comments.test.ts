import { expect, it } from 'vitest';
import { labelOrders } from '../../support/labelled.js';
import { expectVerdict, openScenario, ordersTable } from '../../support/scenario.js';

const HOSTILE = `x'; DROP VIEW orders; -- {{view}} \\ "y"`;

it('puts labels on every view, and follows a new label with no new version', async () => {
  const periods = { date: 'Modified', amounts: 'Amount', groupBy: 'Customer' };
  const { home, server, poll, sweep } = await openScenario({
    tables: { Orders: ordersTable(5) },
    entity: { history: true, deletes: 'mark', periods },
  });
  const comments = async () => {
    const sql =
      'SELECT table_name, column_name, comment FROM duckdb_columns() WHERE comment IS NOT NULL';
    return (await home.query(sql)).map((row) => Object.values(row).join(' ')).sort();
  };
  const everywhere = (text: string) =>
    ['', '_adjustments', '_all', '_current', '_history', '_periods', '_reported'].map(
      (suffix) => `orders${suffix} customer ${text}`,
    );
  labelOrders(server, { Customer: 'Sold-to\nparty' });
  expectVerdict(await home.sync(), 'ok');
  expect(await comments()).toEqual(everywhere('Sold-to party'));

  const versions = await home.snapshot('orders_history');
  labelOrders(server, { Customer: HOSTILE });
  expectVerdict(await sweep(), 'ok');
  expect(await home.snapshot('orders_history')).toBe(versions);
  expect(await comments()).toEqual(everywhere(HOSTILE));
  const { statementCount } = home;
  expectVerdict(await poll(), 'ok');
  expect(home.statementCount).toBe(statementCount);

  expectVerdict(await home.rebuild(), 'ok');
  expect(await comments()).toEqual(everywhere(HOSTILE));
  labelOrders(server, {});
  expectVerdict(await sweep(), 'ok');
  expect(await comments()).toEqual([]);
});
