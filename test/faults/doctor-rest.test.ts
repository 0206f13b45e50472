import { describe, expect, it } from 'vitest';
import { formatDiagnosis } from '../../cli/commands/doctor/diagnosis.js';
import { crmSettings } from '../../eval/crm/settings.js';
import { byOffset, type Dialect, serveDeals, since, stamped } from '../core/setup/dialects.js';
import { openCrm } from '../support/crm.js';
import { HOUR_MS } from '../support/fake-clock.js';
import { doctor, notesIn, problemsIn } from '../support/onboarding.js';

const PAGE = { type: 'page' };
const COUNT = { count: { at: '/total' } };
const STAMPED = {
  stamp: 'updated_at',
  columns: { id: 'bigint', name: 'string', updated_at: 'timestamp' },
};
const counting: Dialect['envelope'] = ({ total }) => ({ total });
const past404: Dialect['reply'] = ({ rows }) => rows.length === 0 && { status: 404 };
const polled = { item: stamped, filter: since('since') };
const stream: Dialect = {
  start: (number) => number('from', 0),
  envelope: ({ start, end, isLast }) => ({
    next: `/deals?from=${isLast ? start : end}`,
    end_of_stream: isLast,
  }),
};
const LINK = { type: 'link', next: '/next' };

/** The `rest` and other settings of the entity. */
type Settings = [rest: object, entity?: object];

const FAULTS: [string, Dialect, Settings, RegExp, Settings?][] = [
  [
    'a skipped first page',
    { start: (number, size) => number('page', 0) * size },
    [{}],
    /^warn paging: .*skip the first page.*`first: 0`/,
    [{ paging: { ...PAGE, first: 0 } }],
  ],
  [
    'a first page that is the only one, and skipped',
    { length: 4, start: (number, size) => number('page', 0) * size },
    [{}],
    /^warn paging: .*`first: 0`/,
  ],
  [
    'offsets that count from 1',
    { start: (number) => number('offset', 1) - 1 },
    [{ paging: { type: 'offset' } }],
    /^warn paging: .*`first: 1`/,
    [{ paging: { type: 'offset', first: 1 } }],
  ],
  [
    'a reversed flag',
    stream,
    [{ paging: { ...LINK, more: '/end_of_stream' } }],
    /looks reversed.*`last: \/end_of_stream`/,
    [{ paging: { ...LINK, last: '/end_of_stream' } }],
  ],
  [
    'a last page that links to itself',
    stream,
    [{ paging: LINK }],
    /^fail end of list: .*`last: \/end_of_stream`/,
  ],
  [
    '404 past the end',
    { reply: past404 },
    [{}],
    /^fail end of list: .*`pastEnd: 404`/,
    [{ paging: { ...PAGE, pastEnd: 404 } }],
  ],
  [
    'no list past the end of millions',
    { length: 3e6, reply: ({ rows }) => !rows[0] && { body: {} } },
    [{}],
    /After 3,000,000 rows.*`pastEnd: no-list`/,
    [{ paging: { ...PAGE, pastEnd: 'no-list' } }],
  ],
  [
    'an error sent as page 2',
    { reply: ({ start }) => start === 10 && { body: { code: '3001008', data: null } } },
    [{}],
    /^fail end of list: After 10 rows.*3001008/,
  ],
  [
    'pages that overlap',
    { start: (number) => number('offset', 0) - (number('offset', 0) === 10 ? 5 : 0) },
    [{ paging: { type: 'offset' } }],
    /^warn paging: Pages overlap/,
  ],
  [
    'pages that are cut, but counted on from the size asked for',
    { sizeParameter: 'limit', maxPageRows: 10 },
    [{ paging: { ...PAGE, sizeParameter: 'limit' } }],
    /^warn paging: .*`pageSize: 10`/,
    [{ paging: { ...PAGE, sizeParameter: 'limit' } }, { pageSize: 10 }],
  ],
  [
    'a page size that is refused',
    {
      sizeParameter: 'limit',
      reply: ({ query }) => Number(query.get('limit')) > 50 && { status: 400 },
    },
    [{ paging: { ...PAGE, sizeParameter: 'limit' } }],
    /^fail paging: .*`pageSize: 50`/,
  ],
  [
    'one page that is taken for all',
    { start: byOffset },
    [{ paging: { type: 'none' } }],
    /^warn paging: .*type: offset, parameter: offset/,
  ],
  [
    'a count that answers 403',
    { reply: ({ query }) => query.has('count') && { status: 403 } },
    [{ count: { path: 'deals?count=1' } }],
    /^warn count: .*403/,
    [{}],
  ],
  [
    'a count that has moved',
    { envelope: ({ total }) => ({ meta: { total } }) },
    [COUNT],
    /^warn count: .*at: \/meta\/total/,
    [{ count: { at: '/meta/total' } }],
  ],
  [
    'a stamp filter that is shifted',
    { ...polled, filter: since('since', 2 * HOUR_MS) },
    [{ since: 'since' }, STAMPED],
    /^warn stamp filter: .*2 hours.*`overlap: 3h`/,
    [{ since: 'since' }, { ...STAMPED, overlap: '3h' }],
  ],
  [
    'a filter that leaves out the day that it names',
    {
      item: (id) => ({ id, updated_at: `2026-01-${10 + id}` }),
      length: 9,
      filter: since('since', 1),
    },
    [{ since: 'since' }, { stamp: 'updated_at', columns: { id: 'bigint', updated_at: 'date' } }],
    /^warn stamp filter: .*`overlap: 25h`/,
  ],
  [
    '404 for a poll that finds nothing',
    { ...polled, length: 7, reply: past404 },
    [{ since: 'since', paging: { type: 'none' } }, STAMPED],
    /^fail stamp filter: .*`pastEnd: 404`/,
    [{ since: 'since', paging: { type: 'none', pastEnd: 404 } }, STAMPED],
  ],
  [
    'null stamps and no count',
    {
      ...polled,
      envelope: counting,
      item: (id) => ({ ...stamped(id), ...(id === 24 && { updated_at: null }) }),
    },
    [{ since: 'since' }, STAMPED],
    /^warn stamp filter: Some rows have no updated_at/,
    [{ since: 'since', ...COUNT }, STAMPED],
  ],
  [
    'a key that numbers the reply',
    {
      ...polled,
      length: 6,
      reply: ({ rows }) => ({ body: { data: rows.map((row, at) => ({ ...row, id: at + 1 })) } }),
    },
    [{ since: 'since' }, STAMPED],
    /^warn key: id only numbers/,
    [{ since: 'since' }, { ...STAMPED, key: 'name' }],
  ],
  [
    'a lookup that serves a stub for any key',
    { lookup: (row, id) => ({ body: row ?? { id: Number(id), name: null, voided: true } }) },
    [{ lookup: { type: 'path' } }],
    /^warn lookup: .*`rest.lookup.gone: \/voided`/,
    [{ lookup: { type: 'path', gone: '/voided' } }],
  ],
  [
    'a lookup that fails for a key that does not exist',
    { lookup: (row) => (row ? { body: row } : { status: 500 }) },
    [{ lookup: { type: 'path' } }],
    /^warn lookup: .*500.*`rest.lookup.gone`/,
  ],
  [
    'false for null on a later page',
    { item: (id) => ({ id, name: id !== 22 && 'A' }) },
    [{}],
    /^warn rows: .*nulls/,
    [{}, { nulls: [false] }],
  ],
];

it.each(FAULTS)('doctor finds %s', async (_, dialect, settings, found, mended) => {
  const crm = await serveDeals(dialect);
  expect(problemsIn(await crm.doctor(...settings))).toEqual([expect.stringMatching(found)]);
  expect(crm.seen.length).toBeLessThan(100);
  if (mended) expect(problemsIn(await crm.doctor(...mended))).toEqual([]);
});

describe('what runs mend by themselves is a note', () => {
  it.each<[string, Dialect, Settings, RegExp]>([
    [
      '404 past a count that ties',
      { ...polled, envelope: counting, reply: past404 },
      [{ ...COUNT, since: 'since' }, STAMPED],
      /count shows that the list ends there.*`pastEnd: 404`/,
    ],
    [
      'an offset past it that is refused',
      {
        start: byOffset,
        envelope: counting,
        reply: ({ start }) => start % 10 > 0 && { status: 400 },
      },
      [{ ...COUNT, paging: { type: 'offset' } }],
      /refuses to go on.*count shows/,
    ],
    [
      'a member that is no column',
      { item: (id) => ({ id, name: 'A', ...(id > 20 && { late: 1 }) }) },
      [{}],
      /also hold late.*dynamic_properties/,
    ],
    ['a column that no row has', { item: (id) => ({ id }) }, [{}], /No row seen has name/],
    [
      'stamps that lag',
      { ...polled, item: (id) => ({ id, name: 'A', updated_at: '2026-03-02T03:00:00Z' }) },
      [{ since: 'since' }, STAMPED],
      /5 hours behind/,
    ],
  ])('%s', async (_, dialect, settings, note) => {
    const findings = await (await serveDeals(dialect)).doctor(...settings);
    expect(problemsIn(findings)).toEqual([]);
    expect(notesIn(findings)).toContainEqual(expect.stringMatching(note));
  });
});

it('doctor says whether sweeps can be proven, and an unproven one is no problem', async () => {
  const crm = await serveDeals({ envelope: counting });
  const [counted, uncounted] = [await crm.doctor(COUNT), await crm.doctor()];

  expect(counted.entities[0].completeness).toBe('proven');
  expect(formatDiagnosis(counted)).toMatch(/sweeps +Proven.*Ready to sync\.\n$/s);
  expect(uncounted.entities[0].completeness).toBe('unproven');
  expect(formatDiagnosis(uncounted)).toMatch(
    /at: \/total.*sweeps +Unproven.*Ready to sync\. Sweeps will be unproven for deals/s,
  );
  expect(
    (await crm.doctor({ ...COUNT, paging: { ...PAGE, first: 2 } })).entities[0].completeness,
  ).toBe('unproven');
});

it('doctor has no warning for a healthy CRM that is read by day, by key range and with a list of deletes', async () => {
  const { crm, origin, clock } = await openCrm({ accounts: 300, contacts: 700, activities: 900 });
  const findings = await doctor(crmSettings(crm, origin), clock);
  expect(findings.entities).toHaveLength(3);
  expect(problemsIn(findings)).toEqual([]);
});
