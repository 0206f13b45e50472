import { describe, expect, it } from 'vitest';
import {
  byOffset,
  type Dialect,
  serveDeals,
  since,
  stamped,
  stampOf,
} from '../core/setup/dialects.js';
import { HOUR_MS } from '../support/fake-clock.js';
import { openHome } from '../support/home.js';
import { doctor, problemsIn } from '../support/onboarding.js';

const PAGE = { type: 'page', parameter: 'page', first: 1 };
const OFFSET = { type: 'offset', parameter: 'offset' };
const fromZero: Dialect['start'] = (number, size) => number('page', 0) * size;
const byToken =
  (name: string): Dialect['start'] =>
  (_number, _size, query) =>
    Number(query.get(name)?.slice(1) ?? 0);
const past404: Dialect['reply'] = ({ rows }) => rows.length === 0 && { status: 404 };
const TROUBLE = { body: { code: '3001008', data: null } };

const PAGINGS: [string, Dialect, object][] = [
  ['pages from 1', {}, PAGE],
  [
    'pages from 0, and 404 past the end',
    { start: fromZero, reply: past404 },
    { ...PAGE, first: 0, pastEnd: 404 },
  ],
  ['one page, numbered 0', { start: fromZero, length: 4 }, { ...PAGE, first: 0 }],
  [
    'no list past the end',
    { reply: ({ rows }) => !rows[0] && { body: {} } },
    { ...PAGE, pastEnd: 'no-list' },
  ],
  [
    'offsets with a limit',
    { start: byOffset, sizeParameter: 'limit' },
    { ...OFFSET, sizeParameter: 'limit' },
  ],
  [
    'offsets from 1',
    { start: (number) => number('start', 1) - 1 },
    { type: 'offset', parameter: 'start', first: 1 },
  ],
  [
    'an `offset` that numbers pages',
    { start: (number, size) => number('offset', 0) * size },
    { ...PAGE, parameter: 'offset', first: 0 },
  ],
  [
    'offsets that must be round',
    {
      start: byOffset,
      envelope: ({ total, isLast }) => ({ totalResults: total, hasMore: !isLast }),
      reply: ({ start }) => start % 10 > 0 && { status: 400 },
    },
    { ...OFFSET, more: '/hasMore' },
  ],
  [
    'a cursor under another name',
    {
      start: byToken('page_token'),
      envelope: ({ end, isLast }) => ({ meta: { next: isLast ? null : `t${end}` } }),
    },
    { type: 'cursor', parameter: 'page_token', next: '/meta/next' },
  ],
  [
    'a last page that links to itself',
    {
      start: byToken('from'),
      envelope: ({ start, end, isLast }) => ({
        next_page: `/deals?from=t${isLast ? start : end}`,
        end_of_stream: isLast,
      }),
    },
    { type: 'link', next: '/next_page', last: '/end_of_stream' },
  ],
  [
    'a link that only short pages show',
    {
      length: 7,
      start: byToken('from'),
      sizeParameter: '_size',
      reply: ({ rows, end, isLast }) => ({
        body: rows,
        headers: isLast ? {} : { link: `</deals?from=t${end}>; rel="next"` },
      }),
    },
    { type: 'link', sizeParameter: '_size' },
  ],
  [
    'a key to start after',
    {
      start: (number) => number('starting_after', 0),
      envelope: ({ isLast }) => ({ has_more: !isLast, live: true }),
    },
    { type: 'key', parameter: 'starting_after', more: '/has_more' },
  ],
  [
    'flags for the first page and the last',
    {
      length: 15,
      start: fromZero,
      envelope: ({ start, isLast }) => ({ first: start === 0, last: isLast }),
    },
    { ...PAGE, first: 0, last: '/last' },
  ],
  [
    'a key to start after, in a list of one page',
    { length: 4, start: (number) => number('after_id', 0) },
    { type: 'key', parameter: 'after_id' },
  ],
  ['one reply that is all', { length: 23, pageRows: 99, start: () => 0 }, { type: 'none' }],
  [
    'paging only on request',
    {
      length: 100,
      pageRows: 1e6,
      sizeParameter: '_limit',
      start: (number) => number('_start', 0),
      reply: ({ rows, query, total }) => ({
        body: rows,
        headers: query.has('_limit') ? { 'x-total-count': `${total}` } : {},
      }),
    },
    { type: 'none' },
  ],
];

it.each(PAGINGS)('init finds %s, and a run copies every row', async (_, dialect, paging) => {
  const crm = await serveDeals(dialect);
  const { deals, written } = await crm.init();

  expect(deals.rest.paging).toEqual(paging);
  expect(problemsIn(await doctor(written, crm.clock))).toEqual([]);
  expect(await crm.copy(written)).toHaveLength(dialect.length ?? 25);
});

describe('the page size', () => {
  it('is that which is served, where pages are cut but counted on from the size asked for', async () => {
    const crm = await serveDeals({ sizeParameter: 'per_page', maxPageRows: 12 });
    const { deals, written } = await crm.init();
    expect(deals.pageSize).toBe(12);
    expect(await crm.copy(written)).toHaveLength(25);
  });

  it('is one that the source takes', async () => {
    const reply: Dialect['reply'] = ({ query }) =>
      Number(query.get('limit')) > 100 && { status: 400 };
    expect(
      (await (await serveDeals({ sizeParameter: 'limit', reply })).init()).deals.pageSize,
    ).toBe(100);
  });
});

describe('paging that cannot be found out', () => {
  const odd: Dialect['start'] = (number, size) => number('blatt', 0) * size;

  it.each<[string, Dialect, string]>([
    ['a usual page size', { start: odd }, '10 rows may be just one page'],
    [
      'a count',
      { start: odd, pageRows: 7, envelope: ({ total }) => ({ total }) },
      'counts 25 rows and sent 7',
    ],
    [
      'a flag',
      { start: odd, pageRows: 7, envelope: () => ({ has_more: true }) },
      'more rows follow',
    ],
    ['a size parameter', { start: odd, pageRows: 7, sizeParameter: 'limit' }, 'takes ?limit='],
    [
      'an error on page 2',
      { pageRows: 7, reply: ({ start }) => start > 0 && TROUBLE },
      '?page= changes',
    ],
    [
      'a row beyond',
      { start: odd, pageRows: 7, lookup: (row) => (row ? { body: row } : { status: 404 }) },
      'its own address',
    ],
  ])('never syncs a part, given %s', async (_, dialect, sign) => {
    const crm = await serveDeals(dialect);
    const { written, doubts, text } = await crm.init();

    expect(doubts).toEqual([expect.stringContaining(sign)]);
    expect(text).toContain('# Check: Its paging was not found out');
    const run = await (await openHome(written, { clock: crm.clock })).sync();
    expect(run.verdict).toBe('failed');
    expect(run.entities[0].problems[0].message).toContain('rest.paging');
  });
});

describe('a long list', () => {
  it('is searched for its end in few requests, and its last page gives columns too', async () => {
    const item = (id: number) => ({ id, ...(id === 7_654_321 && { late: 'x' }) });
    const crm = await serveDeals({ length: 7_654_321, item, reply: past404 });
    const { deals, doubts } = await crm.init();

    expect(deals).toMatchObject({
      rest: { paging: { pastEnd: 404 } },
      columns: { late: 'string' },
    });
    expect(doubts).toEqual([]);
    expect(crm.seen.length).toBeLessThan(100);
  });

  it('says that its end was not tried, where a cursor allows no jump', async () => {
    const crm = await serveDeals({
      length: 1e6,
      start: byToken('cursor'),
      envelope: ({ end }) => ({ next_cursor: `t${end}` }),
    });
    expect((await crm.init()).doubts).toEqual([
      expect.stringContaining('end of the list was not reached'),
    ]);
    expect(crm.seen.length).toBeLessThan(100);
  });
});

describe('the count', () => {
  const cut: Dialect['reply'] = ({ start, total }) => start >= 20 && { body: { data: [], total } };

  it.each<[string, Dialect, object | undefined]>([
    [
      'beside that of the page',
      { envelope: ({ rows, total }) => ({ count: rows.length, meta: { found: total } }) },
      { at: '/meta/found' },
    ],
    ['not that of the page', { envelope: ({ rows }) => ({ totalCount: rows.length }) }, undefined],
    ['not money', { envelope: () => ({ total: 125_000 }) }, undefined],
    ['not the sum of a member', { length: 30, envelope: () => ({ total: 465 }) }, undefined],
    [
      'in a header',
      { reply: ({ rows }) => ({ body: rows, headers: { 'x-total': '25' } }) },
      { header: 'X-Total' },
    ],
    [
      'kept where the list is cut short of it',
      { envelope: ({ total }) => ({ total }), reply: cut },
      { at: '/total' },
    ],
  ])('is %s', async (_, dialect, count) => {
    expect((await (await serveDeals(dialect)).init()).deals.rest.count).toEqual(count);
  });
});

describe('an error sent as 200', () => {
  it.each([[{ code: '3001008', data: null }], [{ errors: [{ code: 'busy' }] }], [{}]])(
    'that passes changes nothing, whichever request meets %j',
    async (body) => {
      const dialect = { start: fromZero, item: stamped, filter: since('updated_since') };
      const { deals } = await (await serveDeals(dialect)).init();
      for (const phase of [0, 1, 2]) {
        let requests = 0;
        const reply = () => requests++ % 3 === phase && { body };
        expect((await (await serveDeals({ ...dialect, reply })).init()).deals).toEqual(deals);
      }
    },
  );

  it.each([[TROUBLE], [{ body: {} }], [{ status: 404 }]])(
    'that lasts is not taken for the end: %j',
    async (answer) => {
      const crm = await serveDeals({ length: 45, reply: ({ start }) => start === 20 && answer });
      const { deals, doubts } = await crm.init();
      expect(deals.rest.paging).toEqual(PAGE);
      expect(doubts).toEqual([expect.stringContaining('broke off after 20 rows')]);
    },
  );
});

describe('the stamp', () => {
  it('is written with the parameter that works, and with how an empty poll is answered', async () => {
    const crm = await serveDeals({
      item: stamped,
      filter: since('updated_at_min'),
      start: byToken('cursor'),
      envelope: ({ end, isLast }) => ({ next_cursor: isLast ? null : `t${end}` }),
      reply: past404,
    });
    expect((await crm.init()).deals).toMatchObject({
      stamp: 'updated_at',
      rest: { since: 'updated_at_min', paging: { type: 'cursor', pastEnd: 404 } },
    });
  });

  it('may be an epoch time', async () => {
    const crm = await serveDeals({
      item: (id) => ({ id, updated: Date.parse(stampOf(id)) / 1000 }),
      filter: (row, query) => row.updated >= Number(query.get('since')),
    });
    const { deals, written } = await crm.init();
    expect(deals).toMatchObject({
      stamp: 'updated',
      rest: { since: 'since', times: 'epoch-seconds' },
    });
    expect((await crm.copy(written))[0].updated).toMatch(/^2026-01-01T00:07:00/);
  });

  const edited = (id: number) => ({ ...stamped(id), created_at: stampOf(id === 3 ? -9000 : id) });

  it.each<[string, Dialect]>([
    ['ignored', {}],
    ['shifted', { filter: since('updated_since', 2 * HOUR_MS) }],
    ['on the time of creation', { item: edited, filter: since('since', 0, 'created_at') }],
  ])('is left out where the filter is %s', async (_, dialect) => {
    const { deals, text } = await (await serveDeals({ item: stamped, ...dialect })).init();
    expect([deals.stamp, deals.rest.since]).toEqual([undefined, undefined]);
    expect(text).toContain('set `stamp: updated_at` and rest.since');
  });
});

describe('the lookup', () => {
  const answering = (absent: (id: string) => object) =>
    serveDeals({ lookup: (row, id) => (row ? { body: row } : absent(id)) });

  it('names the flag of a row that is gone', async () => {
    const crm = await answering((id) => ({ body: { id: Number(id), purged: true } }));
    expect((await crm.init()).deals.rest.lookup).toEqual({ type: 'path', gone: '/purged' });
  });

  it('takes no flag that listed rows have for that of a row that is gone', async () => {
    const item = (id: number) => ({ id: id * 2, archived: id === 3 });
    const lookup: Dialect['lookup'] = (row, id) =>
      row || id === '3' ? { body: row ?? { id: 3, archived: true } } : { status: 404 };
    expect((await (await serveDeals({ item, lookup })).init()).deals.rest.lookup).toEqual({
      type: 'path',
    });
  });

  it('is in doubt only where it says nothing usable of a key that does not exist', async () => {
    expect((await (await answering(() => ({ status: 404 }))).init()).doubts).toEqual([]);
    expect((await (await answering(() => ({ status: 500 }))).init()).doubts).toEqual([
      expect.stringContaining('does not say plainly'),
    ]);
  });
});

describe('a key that only numbers the reply', () => {
  const renumbered: Dialect['reply'] = ({ rows }) => ({
    body: rows.map((row, at) => ({ ...row, id: at + 1 })),
  });

  it('gives way to one that identifies a row', async () => {
    const crm = await serveDeals({ item: (id) => ({ id, code: `D${id * 3}` }), reply: renumbered });
    expect((await crm.init()).deals).toMatchObject({ key: 'code', rest: { paging: PAGE } });
  });

  it('is objected to where only a filter shows it', async () => {
    const crm = await serveDeals({
      length: 6,
      start: () => 0,
      item: stamped,
      filter: since('since'),
      reply: renumbered,
    });
    await expect(crm.init()).rejects.toThrow('their key only numbers the rows of each reply');
  });

  it('is not seen where the company is part of the key', async () => {
    const crm = await serveDeals({ lookup: (row) => (row ? { body: row } : { status: 404 }) });
    const { deals, doubts } = await crm.init({
      query: { company: '{company}' },
      companies: ['north'],
    });
    expect(deals).toMatchObject({ key: 'id', rest: { lookup: { type: 'path' } } });
    expect(doubts).toEqual([]);
  });

  it('is not seen in rows that carry something new each time', async () => {
    let requests = 0;
    const crm = await serveDeals({
      item: (id) => ({ id, name: `Deal ${id}`, link: `signed-${requests++}` }),
    });
    expect((await crm.init()).deals.key).toBe('id');
  });
});

it('init takes columns from every page, with null markers, .NET dates and room for decimals', async () => {
  const item = (id: number) => ({
    id,
    amount: id,
    owner_id: 7,
    won: false,
    note: id === 1 ? false : 'text',
    due: id < 15 ? false : '2026-02-01',
    at: '/Date(1198908717056-0700)/',
    ...(id > 20 && { late: 'x' }),
  });
  const crm = await serveDeals({ item });
  const { deals, written } = await crm.init();

  expect(deals.nulls).toEqual([false]);
  expect(deals.columns).toEqual({
    id: 'bigint',
    amount: 'decimal',
    owner_id: 'bigint',
    won: 'boolean',
    note: 'string',
    due: 'date',
    at: 'timestamp',
    late: 'string',
  });
  expect((await crm.copy(written))[0]).toMatchObject({
    won: false,
    note: null,
    due: null,
    at: expect.stringContaining('06:11:57.056'),
  });
});
