import { describe, expect, it } from 'vitest';
import { resolveSettings } from '../../core/settings/parse.js';
import type { Version } from '../../eval/odata/subject.js';
import { MINUTE_MS } from '../support/fake-clock.js';
import { LINES, line, ordersWithLines } from '../support/families.js';
import { Expanded } from '../support/odata/expand.js';
import type { Row } from '../support/odata/table.js';
import type { ODataServer } from '../support/odata-server.js';
import { expectVerdict, openScenario, range } from '../support/scenario.js';
import {
  expectSameAfterRebuild,
  expectVerifyToAgree,
  expectVerifyToDisagree,
} from './expectations.js';

const parent = { entity: 'Orders', navigation: 'Items' };

/** `$expand` stops at `maxRows` with no link. A nested count, if it is served, tells the truth. */
function cutExpansions(server: ODataServer, maxRows: number, servesCounts: boolean) {
  return server.use(async ({ options }, answer) => {
    const reply = await answer();
    const isCounted = servesCounts && options.$expand?.includes('$count=true');
    const cut = (row: Row) =>
      row.Items instanceof Expanded
        ? {
            ...row,
            ...(isCounted && { 'Items@odata.count': row.Items.rows.length }),
            Items: new Expanded(row.Items.table, row.Items.rows.slice(0, maxRows)),
          }
        : row;
    return { ...reply, rows: reply.rows?.map(cut), row: reply.row && cut(reply.row) };
  });
}

/** Order 1 has `firstLines` lines, and four more orders have two each. */
async function openFamilies(version: Version, firstLines: number, ofOrders: Row = {}) {
  const tables = ordersWithLines(5, true);
  tables.Lines.rows = range(1, 5).flatMap((id) =>
    range(1, id === 1 ? firstLines : 2).map((number) => line(id, number)),
  );
  const entities = { Orders: { stamp: 'Modified', ...ofOrders }, Lines: { parent } };
  const { server, home, clock } = await openScenario({ version, tables, settings: { entities } });
  return {
    server,
    home,
    async run(sweep = false) {
      clock.advance(30 * MINUTE_MS);
      expectVerdict(await home.sync({ ...LINES, sweep }), 'ok');
    },
    async expectLines() {
      const copied = await home.query('SELECT text FROM lines');
      const texts = server.tables.Lines.rows.map(({ Text }) => Text);
      expect(copied).toHaveLength(texts.length);
      expect(copied.map(({ text }) => text).sort()).toEqual(texts.sort());
    },
  };
}

describe('lines that `$expand` cuts with no link', () => {
  it.each([
    { version: 'v4', maxRows: 100, servesCounts: true },
    { version: 'v4', maxRows: 50, servesCounts: false },
    { version: 'v2', maxRows: 100, servesCounts: false },
    { version: 'v4', maxRows: 7, servesCounts: false },
  ] as const)('are all copied, and rebuilt: %j', async ({ version, maxRows, servesCounts }) => {
    const { server, home, run, expectLines } = await openFamilies(version, 250);
    cutExpansions(server, maxRows, servesCounts);
    await run();
    await expectLines();
    await expectSameAfterRebuild({ home, source: server }, 'lines');
  });

  it.each([
    { version: 'v2', ofOrders: { filter: 'Quantity gt 0' }, sweep: true },
    { version: 'v2', ofOrders: { filter: 'Quantity gt 0' }, sweep: false },
  ] as const)('stay when new ones push them past the cut: %j', async (each) => {
    const { server, run, expectLines } = await openFamilies(each.version, 100, each.ofOrders);
    cutExpansions(server, 100, each.version === 'v4');
    await run();
    server.tables.Lines.rows.unshift(line(1, -1), line(1, 0));
    server.tables.Orders.update(1, {});
    await run(each.sweep);
    await expectLines();
  });

  it('degrade the sweep where their own address stops short of the count too', async () => {
    const { server, home } = await openFamilies('v4', 30);
    cutExpansions(server, 20, true);
    server.hide(['children'], ({ Number: number }) => number > 20);
    expect(expectVerdict(await home.sync(LINES), 'degraded', 'short-sweep')).toContain('1 parent');
  });

  it.each(['v2', 'v4'] as const)('are missed by verify in %s', async (version) => {
    const { server, home, run } = await openFamilies(version, 100);
    cutExpansions(server, 100, version === 'v4');
    await run();
    server.tables.Lines.insert(...range(101, 110).map((number) => line(1, number)));
    await expectVerifyToDisagree(home, 'Lines');
  });
});

describe('whole families', () => {
  it('raise no alarm at a round size, and are not each asked for again', async () => {
    const { server, home, run, expectLines } = await openFamilies('v2', 100);
    await run();
    await expectLines();
    expect(server.requestsOf('children').length).toBeLessThan(5);
    await expectVerifyToAgree(home, 'Lines');
  });

  it('are copied from a service that refuses a nested count', async () => {
    const { server, run, expectLines } = await openFamilies('v4', 3);
    server.use(({ options }, answer) =>
      answer(options.$expand?.includes('$count') ? { fault: 'Not allowed in $expand.' } : {}),
    );
    await run();
    await expectLines();
  });
});

it('refuses `activeCount` on rows that answer only under their parent', () => {
  const activeCount = { source: 'Pieces gt 0', copy: 'pieces > 0' };
  const settingsWith = (only: boolean) => () =>
    resolveSettings(
      {
        name: 'erp',
        source: { url: 'https://erp.example.com/odata', protocol: 'odata-v4' },
        entities: { Orders: {}, Lines: { parent: { ...parent, only }, activeCount } },
      },
      'truecopy.yaml',
    );
  expect(settingsWith(true)).toThrow(/activeCount/);
  expect(settingsWith(false)).not.toThrow();
});
