import { describe, expect, it } from 'vitest';
import { expectExact } from '../../../support/exact.js';
import { MINUTE_MS } from '../../../support/fake-clock.js';
import {
  expectLinesToFollow,
  LINES,
  line,
  loadedFamilies,
  ordersWithLines,
} from '../../../support/families.js';
import { refusal } from '../../../support/odata/exchange.js';
import { Expanded } from '../../../support/odata/expand.js';
import type { ODataServer } from '../../../support/odata-server.js';
import { expectVerdict, lastRead, openScenario, range } from '../../../support/scenario.js';

/** Serves no more than `most` rows under a parent, and no link to the rest. */
function cutSilently(server: ODataServer, most: number) {
  return server.use(async (_, answer) => {
    const reply = await answer();
    for (const row of reply.rows ?? (reply.row ? [reply.row] : [])) {
      if (row.Items) row.Items = new Expanded(row.Items.table, row.Items.rows.slice(0, most));
    }
    return reply;
  });
}

it('has rows with a set of their own follow their parent, in v4', () =>
  expectLinesToFollow('v4', false));

it('has rows reached only through their parent follow it, in v2', () =>
  expectLinesToFollow('v2', true));

describe.each(['v4', 'v2'] as const)('OData %s', (version) => {
  it('deletes no row that a parent silently cuts off', async () => {
    const { server, Orders, Lines, run, expectLines } = await loadedFamilies(version, true);
    Lines.rows.unshift(line(7, 0));
    Orders.update(7, {});
    cutSilently(server, 3);
    expect(await run()).toMatchObject({ inserted: 1, deleted: 0, nearMisses: 0 });
    await expectLines();
  });

  it("keeps to the parent's filter, and never asks for an excluded column", async () => {
    const { server, Orders, Lines, run, expectLines } = await loadedFamilies(version, true, {
      Orders: { filter: 'Quantity gt 0' },
      Lines: { exclude: 'Text' },
    });
    Orders.update(8, { Quantity: 0 });
    expect(await run(true)).toMatchObject({ deleted: 3 });
    await expectLines(
      Lines.rows.filter(({ OrderId }) => OrderId !== 8),
      'Text',
    );
    const replies = server.requests.filter(({ kind }) => kind !== 'metadata');
    expect(replies.map(({ served }) => `${served}`).join()).not.toContain('Text');
  });
});

it('runs no SQL for a parent that is served again with the same rows', async () => {
  const { home, Orders, Lines, run, expectLines } = await loadedFamilies('v4', false);
  Orders.update(1, {});
  await run();
  const { statementCount } = home;
  expect(await run()).toMatchObject({ rowsRead: 3, unchanged: 3 });
  expect(home.statementCount).toBe(statementCount);

  Lines.delete([1, 1], [1, 2], [1, 3]);
  expect(await run()).toMatchObject({ rowsRead: 0, deleted: 3 });
  await expectLines();
});

it("keeps to each company's parents, and to its own filter", async () => {
  const tables = ordersWithLines(20, false);
  for (const table of Object.values(tables)) {
    table.columns = { Company: 'Edm.String', ...table.columns };
    table.key = ['Company', ...table.key];
    table.identity = undefined;
    table.rows = table.rows?.flatMap((row) => ['a', 'b'].map((Company) => ({ ...row, Company })));
  }
  tables.Orders.children = { Items: { table: 'Lines', on: { Company: 'Company', OrderId: 'Id' } } };
  const parent = { entity: 'Orders', navigation: 'Items', on: { OrderId: 'Id' }, only: true };
  const { server, home, clock } = await openScenario({
    tables,
    source: { companyColumn: 'Company', companies: ['a', 'b'] },
    settings: {
      entities: { Orders: { stamp: 'Modified' }, Lines: { parent, filter: "Text ne 'Void'" } },
    },
  });
  expectVerdict(await home.sync(LINES), 'ok');

  const { Orders, Lines } = server.tables;
  Lines.update(['b', 1, 1], { Text: 'Void' });
  Orders.update(['b', 1], {});
  clock.advance(MINUTE_MS);
  const run = await home.sync(LINES);
  expectVerdict(run, 'ok');
  expect(lastRead(run)).toMatchObject({ company: 'b', kind: 'incremental', deleted: 1 });
  await expectExact(home, server, 'Lines', {
    rows: Lines.rows.filter(({ Text }) => Text !== 'Void'),
  });
});

it('deletes nothing when the parents come without their rows, or with empty lists', async () => {
  const { server, home, Lines, expectLines } = await loadedFamilies('v4', true, {
    Lines: { overCap: 'confirm' },
  });
  const restore = server.use(({ options }, answer) =>
    answer({ options: { ...options, $expand: undefined } }),
  );
  const ignored = await home.sync({ ...LINES, sweep: true });
  expect(expectVerdict(ignored, 'failed')).toContain('no list of rows under Items');
  restore();

  const { rows } = Lines;
  Lines.rows = [];
  expectVerdict(await home.sync({ ...LINES, sweep: true }), 'refused');
  await expectLines(rows);
});

it('merges no part of a family whose next link fails, and keeps the old version of a poison row', async () => {
  const { server, home, Orders, Lines, run, expectLines } = await loadedFamilies('v4', true);
  const before = structuredClone(Lines.rows);
  Lines.rows.unshift(...range(4, 8).map((number) => line(1, number)));
  Orders.update(1, {});
  const mend = server.on('children', () => refusal(404, 'The link has expired.'));
  expectVerdict(await home.sync(LINES), 'failed');
  await expectLines(before);
  mend();
  expect(await run()).toMatchObject({ inserted: 5, deleted: 0 });

  const whole = structuredClone(Lines.rows);
  Lines.update([1, 2], { Pieces: 'many' });
  const poisoned = await home.sync(LINES);
  expectVerdict(poisoned, 'degraded', 'dead-letters');
  await expectLines(whole);
  Lines.update([1, 2], { Pieces: 7 });
  await run();
  await expectLines();
});
