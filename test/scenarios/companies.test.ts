import { describe, expect, it } from 'vitest';
import { expectExact } from '../support/exact.js';
import { type Hook, refusal } from '../support/odata/exchange.js';
import type { Row, TableSpec } from '../support/odata/table.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  ordersTable,
  range,
} from '../support/scenario.js';

/** South is 3% of the table, so a cap over all companies together would let it go. */
function ordersOfTwoCompanies(): TableSpec {
  const { columns, rows = [], stamp } = ordersTable(97);
  const of = (Company: string) => (row: Row) => ({ ...row, Company });
  return {
    columns: { Company: 'Edm.String', ...columns },
    key: ['Company', 'Id'],
    stamp,
    rows: [...rows.map(of('north')), ...rows.slice(0, 3).map(of('south'))],
  };
}

const hidesSouth: Hook = ({ rows }, answer) =>
  answer({ rows: rows.filter(({ Company }) => Company !== 'south') });

describe("a company that drops out of the user's rights", () => {
  it('loses no rows where rows name their company, listed or not', async () => {
    const entities = {
      Listed: { path: 'Orders', stamp: 'Modified', companies: ['north', 'south'] },
      Unlisted: { path: 'Orders', stamp: 'Modified' },
    };
    const { server, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersOfTwoCompanies() },
      source: { companyColumn: 'Company' },
      settings: { entities },
    });
    const { Orders } = server.tables;

    const restoreRights = server.use(hidesSouth);
    const refused = await sweep();
    expectVerdict(refused, 'refused');
    for (const { problems } of refused.entities) {
      expect(problems).toMatchObject([
        { message: expect.stringContaining('(company south) lacks 3 of 3 rows') },
      ]);
    }
    Orders.update(['north', 1], { Quantity: 0 });
    expect((await sweep()).entities.map(({ verdict }) => verdict)).not.toContain('ok');
    await expectAllExact();

    restoreRights();
    Orders.delete(['north', 2]);
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });

  it('loses no rows where each has its own address, and holds up no other', async () => {
    const { server, home, poll, sweep } = await openScenario({
      tables: { Orders: ordersOfTwoCompanies() },
      source: { query: { company: '{company}' }, companies: ['south', 'north'] },
    });
    const { Orders } = server.tables;
    const copied = { tables: { Orders: { columns: Orders.columns, rows: Orders.rows } } };
    Orders.columns = ordersTable(0).columns;
    Orders.key = ['Id'];
    server.use(({ rows, options }, answer) =>
      answer({
        rows: rows.flatMap(({ Company, ...row }) => (Company === options.company ? [row] : [])),
      }),
    );
    const north = (id: number) => Orders.rows[id - 1];
    expectVerdict(await home.sync(), 'ok');

    const stopRefusing = server.on(['page', 'count', 'lookup'], ({ options }, answer) =>
      options.company === 'south' ? refusal(403, 'No access to this company.') : answer(),
    );
    Object.assign(north(1), { Quantity: 0, Modified: server.now() });
    expect(expectVerdict(await poll(), 'failed', 'source-failed')).toMatch(/Company south.*403/);
    await expectExact(home, copied, 'Orders');
    stopRefusing();

    const restoreRights = server.use(hidesSouth);
    Orders.rows.splice(1, 1);
    const silent = await sweep();
    expect(expectVerdict(silent, 'refused', 'deletes-refused')).toContain('(company south)');
    expect(lastRead(silent)).toMatchObject({ company: 'north', deleted: 1 });
    await expectExact(home, copied, 'Orders');

    // South's watermark is its own, so what it changed meanwhile is not passed over.
    Object.assign(Orders.rows.at(-1) as Row, { Quantity: 0, Modified: server.now() });
    restoreRights();
    expectVerdict(await poll(), 'ok');
    await expectExact(home, copied, 'Orders');
  });
});

it("holds each company to its own cap over a day's sweeps", async () => {
  const { server, sweep } = await loadedScenario({
    tables: { Orders: ordersOfTwoCompanies() },
    source: { companyColumn: 'Company' },
    entity: { allowDeleteRows: 1 },
  });
  server.tables.Orders.delete(...range(1, 4).map((id) => ['north', id]));
  expectVerdict(await sweep(), 'ok');
  server.tables.Orders.delete(['south', 1]);
  expectVerdict(await sweep(), 'ok');
  server.tables.Orders.delete(['south', 2]);
  expect(expectVerdict(await sweep(), 'refused')).toContain('(company south)');
});

describe('a count capped at 5,000, on 12,000 rows', () => {
  it.each([
    ['with `countLimit`', { countLimit: 5000 }],
    ['with no setting', {}],
  ])('%s, is neither trusted nor a lasting alarm', async (_, limit) => {
    const rows = range(1, 12_000).map((Id) => ({ Id }));
    const { server, home, sweep, expectAllExact } = await openScenario({
      tables: { Notes: { columns: { Id: 'Edm.Int32' }, key: ['Id'], rows } },
      source: { pageSize: 5000, paging: 'link', count: 'inline', ...limit },
    });
    server.on('count', async (_request, answer) => {
      const reply = await answer({ options: { $count: 'true', $top: '1' } });
      return { ...reply, count: Math.min(reply.count ?? 0, 5000) };
    });
    const first = await home.sync();
    expectVerdict(first, 'ok');
    expect(lastRead(first)).toMatchObject({ sourceCount: null, inserted: 12_000 });

    // A read that stops at 5,000 rows ties with the count, and still proves nothing.
    const lift = server.hide('page', ({ Id }) => Id > 5000);
    expectVerdict(await sweep(), 'refused', 'deletes-refused');
    lift();

    server.tables.Notes.delete(9000);
    const healed = await sweep();
    expectVerdict(healed, 'ok');
    expect(lastRead(healed)).toMatchObject({ sourceCount: null, deleted: 1 });
    await expectAllExact();
  });
});
