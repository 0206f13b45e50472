import { describe, expect, it } from 'vitest';
import { expectVerdict, openScenario, ordersTable } from '../support/scenario.js';
import { verifyOne } from '../support/verify.js';
import { type DealsOptions, deals, loadedDeals, openDeals } from './deals.js';
import type { Hook } from './deals-api.js';
import {
  expectAlarm,
  expectRightOrAlarm,
  expectVerifyToAgree,
  expectVerifyToDisagree,
} from './expectations.js';

describe('settings that skip the start of an uncounted list', () => {
  const FROM_ZERO: DealsOptions = { firstPage: 0, paging: { type: 'page' } };

  it.each<[string, DealsOptions]>([
    ['pages numbered from 0', FROM_ZERO],
    ['a list of one page, which then looks empty', { ...FROM_ZERO, rows: deals(6) }],
    [
      'a source that fixes the page size',
      { ...FROM_ZERO, maxPageRows: 10, entity: { pageSize: 50 } },
    ],
    ['offsets from 0, where the settings say 1', { paging: { first: 1 } }],
  ])('are neither `ok` nor exact with rows missing: %s', async (_, options) => {
    const { home, expectCopy } = await openDeals(options);
    await expectRightOrAlarm(await home.sync(), expectCopy, /first/);
    if ((await verifyOne(home)).verdict === 'exact') await expectCopy();
  });

  it('are found out where the source demands a page number', async () => {
    const { api, home } = await openDeals(FROM_ZERO);
    api.on('list', ({ query }, answer) => (query.page ? answer() : { status: 400, body: {} }));
    expect(expectVerdict(await home.sync(), 'degraded', 'short-sweep')).toContain('`first`');
  });

  it.each<[string, object]>([
    ['with a page size', {}],
    ['with no page size to vary', { sizeParameter: undefined }],
  ])('do not get `exact` from verify, %s', async (_, paging) => {
    const { api, home } = await openDeals({ ...FROM_ZERO, paging: { type: 'page', ...paging } });
    // The sync cannot tell, so that the copy is sure to lack the first page.
    const stop = api.on('list', ({ start }, answer) => answer({ start: Math.max(start, 10) }));
    await home.sync();
    expect(await home.query('SELECT id FROM deals')).toHaveLength(15);
    stop();
    await expectVerifyToDisagree(home);
  });

  it.each<[string, DealsOptions]>([
    ['pages from 0, as set', { firstPage: 0, paging: { type: 'page', first: 0 } }],
    ['pages from 1, where 0 gives the first too', { paging: { type: 'page' } }],
    ['offsets from 1, as set', { firstOffset: 1, paging: { first: 1 } }],
  ])('are not suspected of %s', async (_, options) => {
    const { home, sweep, expectCopy } = await loadedDeals(options);
    expectVerdict(await sweep(), 'ok');
    await expectCopy();
    await expectVerifyToAgree(home);
  });
});

describe('keys that repeat in an uncounted list', () => {
  const overlapping: Hook = ({ start, rows }, answer) =>
    answer(start === 10 ? { start: 5 } : { rows });
  const unordered: Hook = ({ start, rows }, answer) =>
    answer({ rows: start === 10 ? rows.toReversed() : rows });

  it.each([
    ['pages that overlap', overlapping],
    ['an order that changes between pages', unordered],
  ])('degrade every sweep: %s', async (_, hook) => {
    const { api, home, poll } = await openDeals({ rows: deals(20) });
    api.on('list', hook);
    expect(expectVerdict(await home.sync(), 'degraded')).toMatch(/repeat|more than once|twice/);
    expectVerdict(await poll(), 'degraded');
    await expectVerifyToDisagree(home);
  });

  it('name `first` where the source counts offsets from 1', async () => {
    const { home } = await openDeals({ firstOffset: 1 });
    expect(expectVerdict(await home.sync(), 'degraded')).toContain('`first: 1`');
  });

  it('degrade an OData read by offset too', async () => {
    const { server, home } = await openScenario({
      tables: { Orders: ordersTable(20) },
      source: { pageSize: 10, paging: 'offset', count: 'none' },
    });
    server.on('page', ({ options }, answer) =>
      answer(options.$skip === '10' ? { options: { ...options, $skip: '5' } } : {}),
    );
    expectVerdict(await home.sync(), 'degraded');
  });

  it('raise no alarm where one write moved the pages once', async () => {
    const { api, home, poll, expectCopy } = await openDeals();
    const [first] = api.rows.splice(0, 1);
    const stop = api.on('list', ({ start }, answer) => {
      if (start > 0) return answer();
      stop();
      api.rows.unshift({ ...first, updated: api.now() });
      return answer();
    });
    expectVerdict(await home.sync(), 'ok');
    expectVerdict(await poll(), 'ok');
    await expectCopy();
  });
});

describe('short pages of a quiet, uncounted source whose stamps are ahead of its clock', () => {
  const TWO_HOURS_AHEAD = '2026-03-02T10:00:00.000Z';

  it('do not end the list', async () => {
    const { api, home, expectCopy } = await openDeals({
      rows: deals(200, () => ({ updated: TWO_HOURS_AHEAD })),
      entity: { pageSize: 20 },
    });
    api.on('list', ({ start, size }, answer) =>
      answer({ size: start === 0 ? size : Math.min(size, 10) }),
    );
    expectVerdict(await home.sync(), 'ok');
    await expectCopy();
    expect(await verifyOne(home)).toMatchObject({ verdict: 'exact', sourceRows: 200 });
  });
});

describe('a count that the settings name', () => {
  const ON_ITS_OWN_ROUTE = { count: { path: 'deals/count', at: '/total' } };

  it.each<[string, DealsOptions, Hook?]>([
    ['answers 403', { rest: ON_ITS_OWN_ROUTE }, () => ({ status: 403, body: { error: 'Denied' } })],
    ['has moved in the reply', { isCounted: true, rest: { count: { at: '/meta/total' } } }],
    ['is a header that is not sent', { rest: { count: { header: 'X-Total-Count' } } }],
  ])('degrades the run if it %s', async (_, options, hook) => {
    const { api, home, poll, expectCopy } = await openDeals(options);
    if (hook) api.on('count', hook);
    expect(expectVerdict(await home.sync(), 'degraded')).toMatch(/count/);
    await expectCopy();
    expectVerdict(await poll(), 'degraded');
  });

  it('degrades a copy that it once proved, until it answers again', async () => {
    const { api, sweep } = await loadedDeals({ rest: ON_ITS_OWN_ROUTE });
    const stop = api.on('count', () => ({ status: 403, body: { error: 'Denied' } }));
    expect(expectVerdict(await sweep(), 'degraded')).toMatch(/count/);
    stop();
    expectVerdict(await sweep(), 'ok');
  });

  it('degrades an OData run too, where `auto` would do without', async () => {
    const { server, home } = await openScenario({
      tables: { Orders: ordersTable(25) },
      source: { count: 'inline' },
    });
    server.use(async (_, answer) => ({ ...(await answer()), count: undefined }));
    expect(expectAlarm(await home.sync())).toMatch(/count/);
  });
});

describe('a last page that says more follow, by a way that the settings do not follow', () => {
  it.each<[string, DealsOptions]>([
    [
      'a flag, with no paging set',
      {
        paging: { type: 'none', sizeParameter: undefined },
        envelope: (page) => ({ has_more: page.hasMore }),
      },
    ],
    [
      'a cursor under another name',
      {
        paging: { type: 'cursor', next: '/cursor' },
        envelope: ({ cursor, hasMore }) => ({ next_cursor: hasMore ? cursor : null }),
      },
    ],
  ])('is not `ok`, nor exact: %s', async (_, options) => {
    const { home } = await openDeals(options);
    expect(expectVerdict(await home.sync(), 'degraded')).toMatch(/has_more|next_cursor/);
    await expectVerifyToDisagree(home);
  });
});

it('lets verify see that a row is lost at each page boundary', async () => {
  const { api, home } = await openDeals({ paging: { type: 'page' } });
  api.on('list', ({ start }, answer) => {
    const { body } = answer();
    return { body: { data: body.data.slice(start > 0 ? 1 : 0) } };
  });
  await home.sync();
  await expectVerifyToDisagree(home);
});
