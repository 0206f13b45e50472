import { describe, expect, it } from 'vitest';
import { DAY_MS, FakeClock } from '../../support/fake-clock.js';
import { ordersWithLines } from '../../support/families.js';
import { refusal } from '../../support/odata/exchange.js';
import { ODataServer, type ServerOptions } from '../../support/odata-server.js';
import { doctor, problemsIn } from '../../support/onboarding.js';
import { ordersTable } from '../../support/scenario.js';

async function serve(options: ServerOptions) {
  const clock = new FakeClock();
  const server = await ODataServer.start({ clock, ...options });
  const examine = (entities: object) =>
    doctor({ name: 'erp', source: server.source({ pageSize: 50 }), entities }, clock);
  return { server, examine };
}

describe('rows that follow a parent', () => {
  const withParent = (more: object = {}) => ({
    Lines: { parent: { entity: 'Orders', navigation: 'Items', ...more } },
    Orders: { stamp: 'Modified' },
  });
  const on = { OrderId: 'Id' };

  it.each([
    ['v4', true, 11],
    ['v2', true, 11],
    ['v4', false, 6],
  ] as const)(
    'pass on %s (contained: %s), at %i requests',
    async (version, isContained, requests) => {
      const tables = ordersWithLines(40, isContained);
      const { examine } = await serve({ version, tables, maxExpandedRows: 2 });
      const [lines] = (await examine(withParent(isContained ? {} : { on }))).entities;

      expect(lines.checks.filter(({ status }) => status !== 'ok')).toEqual([]);
      expect(lines.guarantee?.changes).toContain(
        'Changes that move Orders.Modified arrive with each',
      );
      expect(lines.sweep).toMatchObject({ requests });
    },
  );

  it("is told where a delete rests on the parent's list", async () => {
    const { examine } = await serve({ version: 'v2', tables: ordersWithLines(9, true) });
    const findings = await examine({ ...withParent(), Orders: { filter: 'Quantity gt 0' } });
    expect(findings.entities[0].checks.filter(({ status }) => status !== 'ok')).toMatchObject([
      { name: 'parent', message: expect.stringContaining('nothing to poll by') },
      { name: 'lookup', message: expect.stringContaining('would hide live ones') },
    ]);
  });

  it('names the setting at fault', async () => {
    const { examine } = await serve({ tables: ordersWithLines(40, false) });
    const problemsWith = async (more: object) => problemsIn(await examine(withParent(more))).join();

    expect(await problemsWith({})).toMatch(/parent\.on: say which property holds the parent's Id/);
    expect(await problemsWith({ on: { Number: 'Id' } })).toMatch(/^warn parent: .*`parent\.on`/);
    expect(await problemsWith({ on: { OrderID: 'Id' } })).toContain('Did you mean OrderId');
    expect(await problemsWith({ on, navigation: 'items' })).toContain('Did you mean Items');
  });

  it('finds a source that cannot expand, or whose link to more rows fails', async () => {
    const { server, examine } = await serve({
      tables: ordersWithLines(40, false),
      maxExpandedRows: 2,
    });
    server.on('children', () => refusal(404, 'No such route.'));
    expect(problemsIn(await examine(withParent({ on })))).toEqual([
      expect.stringMatching(/^fail parent: The link to more rows/),
    ]);

    server.use(({ options }, answer) => (options.$expand ? refusal(501, 'No $expand.') : answer()));
    const findings = await examine(withParent({ on }));
    expect(problemsIn(findings)).toEqual([
      expect.stringMatching(/^fail parent: .*remove `parent`/),
    ]);
    expect(findings.entities[0].guarantee?.changes).toContain('only with a sweep');
  });
});

describe('a large table', () => {
  const entities = { Orders: { created: 'Modified', keySweepEvery: '6h', keyPageSize: 500 } };

  /** Ten rows a day, for a hundred days. */
  async function serveDays() {
    const served = await serve({ tables: { Orders: ordersTable(999) } });
    for (const row of served.server.tables.Orders.rows) {
      row.Modified = served.server.now(-Math.floor(row.Id / 10) * DAY_MS);
    }
    return served;
  }

  it('is told what a night and a key sweep find, and cost', async () => {
    const findings = await (await serveDays()).examine(entities);

    expect(problemsIn(findings)).toEqual([]);
    expect(findings.entities[0]).toMatchObject({
      guarantee: {
        changes: expect.stringMatching(/^New rows .* last 14 days, .* 7 days .* every 6 hours/),
      },
      // 149 recent rows and a seventh of 850 are six pages.
      night: { requests: 9 },
      sweep: { requests: 23 },
      keySweep: { requests: 5 },
    });
  });

  it('is warned of rows with no creation time, a filter that is ignored, and too long a key page', async () => {
    const { server, examine } = await serveDays();
    server.tables.Orders.get(700).Modified = null;
    expect(problemsIn(await examine(entities))).toEqual([
      expect.stringMatching(/^warn created: 1 row with no Modified/),
    ]);

    server.use(({ options }, answer) => {
      if (Number(options.$top) > 50) return refusal(400, 'At most 50 rows.');
      return answer(/ lt /.test(`${options.$filter}`) ? { filter: undefined } : {});
    });
    expect(problemsIn(await examine(entities))).toEqual([
      expect.stringMatching(/^fail created: The source ignores the filter/),
      expect.stringMatching(/^fail key sweep: .*`keyPageSize`/),
    ]);
  });
});
