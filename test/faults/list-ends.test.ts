import { describe, expect, it } from 'vitest';
import { refusal } from '../support/odata/exchange.js';
import { expectVerdict, lastRead, openScenario, ordersTable } from '../support/scenario.js';
import { type DealsOptions, deal, deals, loadedDeals, openDeals } from './deals.js';
import type { Hook, Page, Reply } from './deals-api.js';
import {
  expectAlarm,
  expectRightOrAlarm,
  expectSameAfterRebuild,
  expectVerifyToAgree,
} from './expectations.js';

const BY_PAGE = { type: 'page' };
const BY_CURSOR = { type: 'cursor', next: '/cursor' };
const NOT_FOUND = { status: 404, body: { error: { code: 404, message: 'No deal found' } } };

const pastEnd =
  (reply: Reply): Hook =>
  ({ start, rows }, answer) =>
    start >= rows.length ? reply : answer();

const afterFirstPage =
  (reply: Reply): Hook =>
  ({ start }, answer) =>
    start > 0 ? reply : answer();

describe('a reply with status 200 that reports trouble', () => {
  const TROUBLES: [string, object, object, RegExp][] = [
    ['a code and a null list', {}, { code: '3001008', data: null }, /3001008/],
    ['another code than good pages have', { code: 0 }, { code: 429, data: [] }, /429/],
    ['a flag', { success: true }, { success: false, data: [] }, /success/],
    ['a complaint', {}, { errorMessage: 'Wait a minute', data: [] }, /Wait/],
    ['a message about a quota', {}, { message: 'Quota exceeded', data: [] }, /Quota/],
    ['a message unlike the usual one', { message: 'OK' }, { message: 'Later', data: [] }, /Later/],
    ['a lost session', {}, { success: false, message: 'Session not found', data: null }, /Session/],
    ['a lost database', {}, { status: 'error', msg: 'No data source', data: [] }, /source/],
    ['a list of errors', { errors: [] }, { errors: [{ message: 'Slow down' }], data: [] }, /Slow/],
  ];

  it.each(TROUBLES)('does not end the list: %s', async (_, usual, body, reason) => {
    const { api, home } = await openDeals({ paging: BY_PAGE, envelope: () => usual });
    api.on('list', afterFirstPage({ body }));
    expect(expectVerdict(await home.sync(), 'failed')).toMatch(reason);
  });

  it('does not end the list where it also holds a few rows', async () => {
    const { api, home } = await openDeals({ paging: BY_PAGE });
    const body = { data: [deal(11)], errors: [{ message: 'One shard timed out' }] };
    api.on('list', ({ start }, answer) => (start === 10 ? { body } : answer()));
    expect(expectVerdict(await home.sync(), 'failed')).toContain('One shard timed out');
  });

  it('is not taken for an empty list on the very first page', async () => {
    const { api, home } = await openDeals();
    api.on('list', () => ({ body: { code: '3001008', data: [] } }));
    expect(expectVerdict(await home.sync(), 'failed')).toContain('3001008');
  });

  it('is asked again, and the list goes on once the trouble has passed', async () => {
    const { api, home, expectCopy } = await openDeals({ paging: BY_PAGE });
    const stop = api.on('list', ({ start }, answer) => {
      if (start === 0) return answer();
      stop();
      return { body: { code: '3001008', data: null } };
    });
    expectVerdict(await home.sync(), 'ok');
    await expectCopy();
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });

  it('is not seen in a reply that repeats our position, whatever the source calls it', async () => {
    const { api, home, expectCopy } = await openDeals({
      rows: deals(5),
      paging: { parameter: 'skip' },
      envelope: ({ start, served }) => ({ skip: start, data: served.length > 0 ? served : null }),
    });
    api.on('list', ({ query }, answer) => answer({ start: Number(query.skip ?? 0) }));
    expectVerdict(await home.sync(), 'ok');
    await expectCopy();
  });

  it('is not taken for a poll that found nothing', async () => {
    const { api, poll, expectCopy } = await loadedDeals({ envelope: () => ({ code: 0 }) });
    api.update(3, { amount: 1 });
    const stop = api.on('list', () => ({ body: { code: 500100, data: [] } }));
    expect(expectAlarm(await poll())).toContain('500100');
    stop();
    expectVerdict(await poll(), 'ok');
    await expectCopy();
  });

  it.each<[string, (page: Page) => object]>([
    [
      'null in the usual envelope',
      ({ served }) => ({ code: 0, message: 'ok', data: served.length > 0 ? served : null }),
    ],
    [
      'a message that nothing was found',
      ({ served }) =>
        served.length > 0
          ? { success: true, message: 'Deals fetched' }
          : { success: true, message: 'No deals found', data: null },
    ],
    ['a token that is named like a state', ({ url }) => ({ query_state: url.search })],
    [
      'empty error members and an id for each request',
      ({ cursor }) => ({ request_id: `r${cursor}`, error: null, errors: [], success: true }),
    ],
  ])('is not seen in an empty list with %s', async (_, envelope) => {
    const { poll, expectCopy } = await loadedDeals({ paging: BY_PAGE, envelope });
    expectVerdict(await poll(), 'ok');
    await expectCopy();
  });
});

describe.each([
  { pastEnd: 404, reply: NOT_FOUND },
  { pastEnd: 'no-list', reply: { body: { time: 'now' } } },
])('a source that answers $pastEnd past the end', ({ pastEnd: setting, reply }) => {
  const open = async (options: DealsOptions) => {
    const scenario = await openDeals({ envelope: () => ({ time: 'now' }), ...options });
    scenario.api.on('list', pastEnd(reply));
    return scenario;
  };

  it.each<[string, DealsOptions]>([
    ['with the setting', { paging: { ...BY_PAGE, pastEnd: setting } }],
    ['with a count that ties', { paging: BY_PAGE, isCounted: true }],
  ])('is copied, polled, verified and rebuilt %s', async (_, options) => {
    const { api, home, poll, expectCopy } = await open(options);
    expectVerdict(await home.sync(), 'ok');
    expectVerdict(await poll(), 'ok');
    api.update(3, { amount: 1 });
    expectVerdict(await poll(), 'ok');
    await expectCopy();
    await expectVerifyToAgree(home);
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });

  it('fails with neither, and names the setting', async () => {
    const { home } = await open({ paging: BY_PAGE });
    expect(expectVerdict(await home.sync(), 'failed')).toContain('pastEnd');
  });

  it('is not believed short of its count, even with the setting', async () => {
    const { api, home } = await open({ paging: { ...BY_PAGE, pastEnd: setting }, isCounted: true });
    api.on('list', afterFirstPage(reply));
    expectAlarm(await home.sync());
  });
});

describe('a flag that marks the end', () => {
  const withLinkToItself = ({ url, cursor, hasMore }: Page) => {
    const next = new URL(url);
    if (hasMore) next.searchParams.set('cursor', cursor);
    return { next_page: next.href, end_of_stream: !hasMore };
  };
  const byLink = { type: 'link', next: '/next_page' };

  it.each<[string, DealsOptions]>([
    ['with `last`', { paging: { ...byLink, last: '/end_of_stream' } }],
    ['with a count that ties', { paging: byLink, isCounted: true }],
  ])('ends a list whose last page links to itself, %s', async (_, options) => {
    const { api, home, poll, expectCopy } = await loadedDeals({
      ...options,
      envelope: withLinkToItself,
    });
    api.update(3, { amount: 1 });
    expectVerdict(await poll(), 'ok');
    await expectCopy();
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });

  it.each([
    { ...BY_CURSOR, more: '/end_of_stream' },
    { ...BY_CURSOR, last: '/has_more' },
  ])('is said to look reversed: %j', async (paging) => {
    const { home } = await openDeals({
      paging,
      envelope: ({ cursor, hasMore }) => ({ cursor, end_of_stream: !hasMore, has_more: hasMore }),
    });
    expect(expectAlarm(await home.sync())).toMatch(/reversed/);
  });

  it('does not end the list where the settings point beside it', async () => {
    const { home, expectCopy } = await openDeals({
      paging: { ...BY_CURSOR, more: '/hasMore' },
      envelope: ({ cursor, hasMore }) => ({ cursor, has_more: hasMore }),
    });
    await expectRightOrAlarm(await home.sync(), expectCopy, /hasMore|paging/);
  });

  it('is believed on a full last page that has a cursor too', async () => {
    const { home, expectCopy } = await loadedDeals({
      rows: deals(20),
      paging: { ...BY_CURSOR, more: '/has_more' },
      envelope: ({ cursor, hasMore }) => ({ cursor, has_more: hasMore }),
    });
    await expectCopy();
    await expectVerifyToAgree(home);
  });
});

describe('a source that refuses an offset that is no multiple of the limit', () => {
  const refusesOddOffsets: Hook = ({ start, size }, answer) =>
    start % size === 0 ? answer() : { status: 400, body: { title: 'Invalid offset' } };

  it.each<[string, DealsOptions]>([
    ['a count', { isCounted: true }],
    ['`more`', { paging: { more: '/hasMore' } }],
  ])('is copied, polled and verified with %s', async (_, options) => {
    const { api, home, poll, expectCopy } = await openDeals({
      ...options,
      envelope: ({ hasMore }) => ({ hasMore }),
    });
    api.on('list', refusesOddOffsets);
    expectVerdict(await home.sync(), 'ok');
    api.rows.push(deal(26, { updated: api.now() }));
    expectVerdict(await poll(), 'ok');
    await expectCopy();
    await expectVerifyToAgree(home);
  });
});

describe('where one way to page or count answers 500 and another works', () => {
  const open = () =>
    openScenario({ tables: { Orders: ordersTable(25) }, source: { pageSize: 10 } });

  it.each([
    ['a filter on the key', /Id gt/],
    ['the inline count', /\$count=true/],
    ['every count', /\$count/],
  ])('`auto` goes on from %s, and remembers', async (_, broken) => {
    const { server, home, sweep, expectAllExact } = await open();
    server.use(({ url }, answer) =>
      broken.test(decodeURIComponent(url.href.replaceAll('+', ' ')))
        ? refusal(500, 'An error has occurred.')
        : answer(),
    );
    expectVerdict(await home.sync(), 'ok');
    await expectAllExact();

    server.requests.length = 0;
    const run = await sweep();
    expectVerdict(run, 'ok');
    expect(lastRead(run).rowsRead).toBe(25);
    expect(server.requests.filter(({ status }) => status === 500).length).toBeLessThanOrEqual(1);
  });

  it('one passing failure does not cost the count or the paging by key', async () => {
    const { server, home, sweep } = await open();
    for (const kind of ['page', 'count'] as const) {
      const stop = server.on(kind, () => {
        stop();
        return refusal(500, 'An error has occurred.');
      });
    }
    expectVerdict(await home.sync(), 'ok');
    server.requests.length = 0;
    expect(lastRead(await sweep()).sourceCount).toBe(25);
    expect(server.requestsOf('page').map(({ options }) => options.$filter)).toContain('Id gt 10');
  });
});
