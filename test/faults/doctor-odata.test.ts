import { describe, expect, it } from 'vitest';
import { HOUR_MS } from '../support/fake-clock.js';
import { line, ordersWithLines } from '../support/families.js';
import { refusal } from '../support/odata/exchange.js';
import type { Expanded } from '../support/odata/expand.js';
import { ODataServer } from '../support/odata-server.js';
import { doctor, notesIn, problemsIn } from '../support/onboarding.js';
import { ordersTable, range, settingsFor } from '../support/scenario.js';

async function serve() {
  const server = await ODataServer.start({ tables: { Orders: ordersTable(45) } });
  const examine = (entity = {}) =>
    doctor(settingsFor(server, { entity: { pageSize: 20, ...entity } }));
  return { server, examine };
}

describe('a way that answers 500', () => {
  it.each([
    ['to page', '$filter', /Id gt/, { paging: 'key' }, /^fail paging/],
    ['to count', '$count', /true/, { count: 'inline' }, /^warn count: .*`count: path`/],
  ])(
    '%s is passed over, unless the settings name it',
    async (_, option, pattern, named, problem) => {
      const { server, examine } = await serve();
      server.use(({ options }, answer) =>
        pattern.test(options[option] ?? '') ? refusal(500, 'Broken.') : answer(),
      );
      const findings = await examine();

      expect(problemsIn(findings)).toEqual([]);
      expect(notesIn(findings).join()).toContain('Broken.');
      expect(findings.entities[0].completeness).toBe('proven');
      expect(problemsIn(await examine(named))).toEqual([expect.stringMatching(problem)]);
    },
  );
});

it('doctor finds offset pages that overlap', async () => {
  const { server, examine } = await serve();
  server.on('page', ({ options }, answer) =>
    answer(options.$skip === '20' ? { options: { ...options, $skip: '15' } } : {}),
  );
  const findings = await examine({ paging: 'offset' });
  expect(problemsIn(findings)).toEqual([
    expect.stringMatching(/^warn paging: Pages overlap: 5 rows/),
  ]);
  expect(findings.entities[0].completeness).toBe('unproven');
});

it('doctor finds a stamp filter that the source shifts', async () => {
  const { server, examine } = await serve();
  server.use(({ options, rows }, answer) => {
    const fromMs = Date.parse(/Modified ge (\S+)/.exec(`${options.$filter}`)?.[1] ?? '1970');
    return answer({
      rows: rows.filter((row) => Date.parse(`${row.Modified}`) >= fromMs + 2 * HOUR_MS),
    });
  });
  expect(problemsIn(await examine())).toEqual([
    expect.stringMatching(/^warn stamp filter: .*`overlap: 3h`/),
  ]);
});

it('doctor finds a null stamp beyond the pages that it reads', async () => {
  const { server, examine } = await serve();
  server.tables.Orders.get(45).Modified = null;
  expect(notesIn(await examine())).toEqual([expect.stringContaining('`insertStamp`')]);
  expect(problemsIn(await examine({ count: 'none' }))).toEqual([
    expect.stringContaining('`insertStamp`'),
  ]);
});

it('doctor finds a property that is sent only when named, and one that is not declared', async () => {
  const { server, examine } = await serve();
  server.on('page', async ({ options }, answer) => {
    const reply = await answer();
    if (options.$select || !reply.rows) return reply;
    const value = reply.rows.map(({ Amount, ...row }) => ({ ...row, Colour: 'red' }));
    return { body: JSON.stringify({ value }) };
  });
  expect(notesIn(await examine())).toEqual([
    expect.stringContaining('sends Amount only when asked by name'),
    expect.stringContaining('also hold Colour'),
  ]);
});

it.each(['v4', 'v2'] as const)(
  'doctor finds rows under a parent that are cut with no link, in %s',
  async (version) => {
    const tables = ordersWithLines(2, true);
    tables.Lines.rows = [1, 2].flatMap((id) => range(1, 60).map((number) => line(id, number)));
    const server = await ODataServer.start({ version, tables });
    const entities = {
      Lines: { parent: { entity: 'Orders', navigation: 'Items' } },
      Orders: { stamp: 'Modified', allowDeleteRows: 1 },
    };
    const examine = () => doctor({ name: 'erp', source: server.source(), entities });
    server.on('page', async ({ options }, answer) => {
      const reply = await answer();
      const count = options.$expand?.includes('$count') && { 'Items@odata.count': 60 };
      return { ...reply, rows: reply.rows?.map((row) => ({ ...row, ...count })) };
    });
    const whole = await examine();
    expect(notesIn(whole)).toEqual([]);
    expect(whole.entities[0].completeness).toBe(version === 'v4' ? 'proven' : 'unproven');

    server.on('page', async (_, answer) => {
      const reply = await answer();
      for (const { Items } of reply.rows ?? []) (Items as Expanded | undefined)?.rows.splice(50);
      return reply;
    });
    const cut = await examine();
    expect(problemsIn(cut)).toEqual([]);
    expect(notesIn(cut)).toEqual([expect.stringMatching(/stop at 50.*own address/)]);

    server.on('children', () => refusal(404, 'No such route.'));
    expect(problemsIn(await examine())).toEqual([
      expect.stringMatching(/^warn parent: .*stop at 50/),
    ]);
  },
);

it('doctor tries the stamp by itself, and then with `insertStamp`', async () => {
  const { server, examine } = await serve();
  server.tables.Orders.columns.Made = 'Edm.DateTimeOffset';
  for (const row of server.tables.Orders.rows) row.Made = server.now(-HOUR_MS);
  expect(problemsIn(await examine({ insertStamp: 'Made' }))).toEqual([]);

  server.use(({ options }, answer) =>
    /or Made/.test(`${options.$filter}`) ? refusal(501, 'No.') : answer(),
  );
  expect(problemsIn(await examine({ insertStamp: 'Made' }))).toEqual([
    expect.stringMatching(/^fail stamp filter: .*Remove `insertStamp`/),
  ]);
});

it('doctor does not take a value that is spelt another way for another row', async () => {
  const { server, examine } = await serve();
  server.on('page', async ({ options }, answer) => {
    const reply = await answer();
    if (!options.$filter) return reply;
    const padded = reply.rows?.map((row) => ({
      ...row,
      Modified: '2026-01-15T12:00:00.000+00:00',
    }));
    return { ...reply, rows: padded };
  });
  expect(problemsIn(await examine({ stamp: 'Modified' }))).toEqual([]);
});
