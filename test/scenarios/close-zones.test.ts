import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { invoicesTable } from '../support/finance.js';
import { Verbatim } from '../support/odata/table.js';
import { expectVerdict, loadedScenario, settingsFor } from '../support/scenario.js';

const periods = { date: 'Posted', amounts: 'Amount' };
const BERLIN = { timeZone: 'Europe/Berlin' };
const AMOUNTS = ['100.00', '10.00', '5000.00'];
const LOCAL_MIDNIGHTS = ['01-01', '01-15', '02-01'].map((day) => `2026-${day}T00:00:00+01:00`);
const BARE = ['2026-01-31T23:30:00', '2026-01-15T10:00:00', '2026-02-01T08:00:00'];

interface Books {
  /** Of the postings of 100, 10 and 5,000, as the source writes them. */
  times: string[];
  isV2?: boolean;
  calendar?: object;
  entity?: object;
}

async function openBooks({ times, isV2, calendar, entity }: Books) {
  const rows = times.map((time, at): any => [
    at + 1,
    isV2 ? `${time}Z` : new Verbatim(`"${time}"`),
    AMOUNTS[at],
  ]);
  const { home, server } = await loadedScenario({
    tables: { Invoices: invoicesTable(rows, isV2 ? 'Edm.DateTime' : 'Edm.DateTimeOffset') },
    version: isV2 ? 'v2' : 'v4',
    entity: { periods, ...entity },
    settings: { calendar },
  });
  return {
    home,
    add({ calendar: zone = calendar, ...more }: Record<string, any>) {
      const settings = { calendar: zone };
      home.configure(settingsFor(server, { entity: { periods, ...entity, ...more }, settings }));
    },
    refusal: async () =>
      expectVerdict(await home.close('2026-01', { force: true }), 'failed', 'close-refused'),
    async january() {
      expectVerdict(await home.close('2026-01'), 'ok');
      const sql = "SELECT sum(amount) AS total FROM invoices_reported WHERE _period = '2026-01'";
      return (await home.query(sql))[0].total;
    },
  };
}

it.each<[string, Books, string]>([
  ['offsets and no calendar', { times: LOCAL_MIDNIGHTS }, 'calendar: { timeZone: Europe/Berlin }'],
  [
    'offsets west of UTC',
    { times: ['2026-01-31T20:00:00-06:00', '2026-01-15T09:00:00-06:00'] },
    'calendar: { timeZone: America/Chicago }',
  ],
  [
    'offsets where stamps are local',
    { times: LOCAL_MIDNIGHTS, calendar: BERLIN, entity: { stampTimeZone: 'Europe/Berlin' } },
    'timesAreLocal: false',
  ],
  ['no offset and a calendar', { times: BARE, calendar: BERLIN }, 'timesAreLocal: true'],
  ['Edm.DateTime', { times: BARE, calendar: BERLIN, isV2: true }, 'timesAreLocal: true'],
  [
    'local midnights written in UTC',
    { times: ['2025-12-31T18:30:00Z', '2026-01-14T18:30:00Z', '2026-01-31T18:30:00Z'] },
    'calendar: { timeZone: Asia/Kolkata }',
  ],
])(
  'refuses to close on %s, and the line that it names gives the right total',
  async (_, books, line) => {
    const { add, refusal, january } = await openBooks(books);
    expect(/`(.*?)`/.exec(await refusal())?.[1]).toBe(line);
    add(parse(line));
    expect(await january()).toBe('110.00');
  },
);

it.each<[string, Books]>([
  [
    'plain UTC',
    { times: ['2026-01-31T23:30:00Z', '2026-01-01T00:00:00Z', '2026-02-01T00:00:00Z'] },
  ],
  ['no offset and no calendar', { times: BARE }],
  ['offsets far from a bound', { times: ['2026-01-02T00:00:00+01:00', LOCAL_MIDNIGHTS[1]] }],
])('closes on %s with no setting', async (_, books) => {
  expect(await (await openBooks(books)).january()).toBe('110.00');
});

it('closes in UTC where that was chosen, and keeps that close when the zone changes', async () => {
  const { home, add, january } = await openBooks({
    times: LOCAL_MIDNIGHTS,
    calendar: { timeZone: 'UTC' },
  });
  expect(await january()).toBe('5010.00');
  add({ calendar: BERLIN });
  expectVerdict(await home.rebuild(), 'ok');
  expect(await january()).toBe('5010.00');
});

it('asks for a sweep where no read has shown how the times are written', async () => {
  const { home, refusal } = await openBooks({ times: LOCAL_MIDNIGHTS });
  const key = 'state/entities/invoices.json';
  const { text, version } = await home.state.read(key);
  await home.state.write(key, JSON.stringify({ ...JSON.parse(text), seenValues: {} }), version);
  expect(await refusal()).toContain('sync --sweep');
  expectVerdict(await home.sync({ sweep: true }), 'ok');
  expect(await refusal()).toContain('such as +01:00');
});

it('does not take noon in UTC for the midnight of a winter in New Zealand', async () => {
  const { home } = await openBooks({ times: ['2025-07-31T12:00:00Z', '2025-07-01T12:00:00Z'] });
  expectVerdict(await home.close('2025-07'), 'ok');
});
