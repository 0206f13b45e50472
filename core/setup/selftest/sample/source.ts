import { dayOf, dayText, isoTime } from '../../../base/clock.js';
import type { Clock, Http } from '../../../base/ports.js';
import { resolveSettings } from '../../../settings/parse.js';
import type { Settings } from '../../../settings/settings.js';
import type { SelftestProgress } from '../bench/progress.js';
import { LIMIT_COLUMNS, LIMIT_ROWS } from './limits.js';

// The source that the selftest copies. It is a function, so no request leaves the process.

/** The books as they are at each point of the selftest. */
export type Edition = 'first' | 'polled' | 'swept' | 'wider';

export const SAMPLE_COMPANY = 'north';
const LONG_AGO = '2020-01-31T08:00:00Z';

function booksAt(edition: Edition, lately: string) {
  const entry = (id: number, day: string, amount: string) => ({
    id,
    posted: `2020-${day}T09:30:00.123456Z`,
    changed: LONG_AGO,
    amount,
    memo: id === 3 ? 'to be cleared' : null,
  });
  const [one, two, three, four] = [
    entry(1, '01-10', '100.00'),
    entry(2, '01-20', '20.00'),
    entry(3, '01-30', '3.00'),
    entry(4, '02-15', '0.40'),
  ];
  const edited = { ...one, amount: '150.00', changed: lately };
  const added = { ...entry(5, '02-20', '5.00'), changed: lately };
  const unstamped = { ...three, memo: null };
  const widened = { ...added, amount: '1234567890123.45', approved: true };
  return {
    first: [one, two, three, four],
    polled: [edited, two, three, four, added],
    swept: [edited, unstamped, four, added],
    wider: [edited, unstamped, widened],
  }[edition];
}

export function sampleSettings(
  { stem, startedAtMs }: SelftestProgress,
  edition: Edition,
): Settings {
  const rest = { rows: '/rows', paging: { type: 'none' }, count: { at: '/count' } };
  const books = {
    view: `${stem}_books`,
    path: '{company}/books',
    companies: [SAMPLE_COMPANY],
    key: 'id',
    columns: {
      ...{ id: 'int', posted: 'timestamp', changed: 'timestamp', amount: 'decimal(10,2)' },
      memo: 'string',
      ...(edition === 'wider' && { amount: 'decimal(18,2)', approved: 'boolean' }),
    },
    stamp: 'changed',
    overlap: '1d',
    // So that no hour of the day turns a poll into a sweep.
    sweepEvery: '7d',
    created: 'posted',
    // The older rows then share one slice.
    createdSince: dayText(dayOf(startedAtMs)),
    allowDeleteRows: 2,
    history: true,
    deletes: 'mark',
    periods: { date: 'posted', amounts: 'amount', alertPercent: 100 },
    rest: {
      since: 'since',
      created: { from: 'from', before: 'before' },
      lookup: { type: 'batch', parameter: 'ids' },
    },
  };
  const limits = {
    view: `${stem}_limits`,
    key: 'id',
    columns: LIMIT_COLUMNS,
    activeCount: { source: 'active=true', copy: 'id > 0' },
    archive: { column: 'timestamp_1', before: '2000-01-01' },
    history: edition === 'wider',
    rest: { lookup: { type: 'batch', parameter: 'ids' } },
  };
  return resolveSettings(
    {
      name: 'selftest',
      source: { url: 'https://selftest.invalid', protocol: 'rest', attempts: 1, rest },
      calendar: { timeZone: 'Europe/Berlin' },
      entities: { books, limits },
    },
    'the selftest',
  );
}

export function sampleHttp(
  { startedAtMs }: SelftestProgress,
  edition: Edition,
  clock: Clock,
): Http {
  return async (request) => {
    const { pathname, searchParams: asked } = new URL(request.url);
    const timeOf = (name: string, otherwise: number) =>
      asked.has(name) ? Date.parse(`${asked.get(name)}`) : otherwise;
    const isAsked = (id: number) => asked.get('ids')?.split(',').includes(`${id}`) ?? true;
    const rows = pathname.endsWith('/limits')
      ? LIMIT_ROWS.slice(edition === 'first' ? 0 : 1).filter(({ id }) => isAsked(id))
      : booksAt(edition, isoTime(startedAtMs)).filter(
          ({ id, posted, changed }) =>
            isAsked(id) &&
            Date.parse(changed) >= timeOf('since', -Infinity) &&
            Date.parse(posted) >= timeOf('from', -Infinity) &&
            Date.parse(posted) < timeOf('before', Infinity),
        );
    const body = Buffer.from(JSON.stringify({ rows, count: rows.length }));
    const date = new Date(clock.nowMs()).toUTCString();
    return { status: 200, headers: { 'content-type': 'application/json', date }, body };
  };
}
