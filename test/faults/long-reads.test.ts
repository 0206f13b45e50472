import { expect, it } from 'vitest';
import type { HttpRequest, Ports } from '../../core/base/ports.js';
import type { FakeCrm } from '../../eval/crm/crm.js';
import { crmSettings } from '../../eval/crm/settings.js';
import { loadedCrm, openCrm } from '../support/crm.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../support/fake-clock.js';
import { expectVerdict, lastRead } from '../support/scenario.js';

/** 100 pages, which take 31 seconds at the limit. */
const CONTACTS = { contacts: 200, settings: { contacts: { pageSize: 2 } } };

const pagesServed = ({ requests }: FakeCrm) =>
  requests.filter(({ url, status }) => status === 200 && /limit=/.test(url)).map(({ url }) => url);

const repeatsIn = (urls: string[]) => urls.filter((url, at) => urls.indexOf(url) < at);

/** The source as it is when it does not know a query parameter. */
const ignoring = (parameter: string) => (ports: Ports) => {
  const source = ports.source as NonNullable<Ports['source']>;
  const http = (request: HttpRequest) =>
    source.http({ ...request, url: request.url.replace(`${parameter}=`, 'unknown=') });
  return { ...ports, source: { ...source, http } };
};

it('sits out a 40-minute outage in a long sweep, and asks for no page twice', async () => {
  const { clock, crm, home, expectAllExact } = await openCrm(CONTACTS);
  crm.outage(clock.nowMs() + 20_000, 40 * MINUTE_MS);
  expectVerdict(await home.sync(), 'ok');
  expect(repeatsIn(pagesServed(crm))).toEqual([]);
  await expectAllExact();
});

it('gives up on a longer one, and resumes in a later run, even at another pace', async () => {
  const serial = { ...CONTACTS, settings: { ...CONTACTS.settings, source: { parallel: 1 } } };
  const { clock, crm, origin, home, expectAllExact } = await openCrm(serial);
  const startMs = clock.nowMs();
  crm.outage(startMs + 20_000, 3 * HOUR_MS);
  expect(expectVerdict(await home.sync(), 'failed')).toMatch(/503.*next run resumes/);
  expect((clock.nowMs() - startMs) / HOUR_MS).toBeCloseTo(1, 0);

  const secondMs = clock.nowMs();
  expectVerdict(await home.sync(), 'failed');
  expect(clock.nowMs() - secondMs).toBeLessThan(2 * MINUTE_MS);

  clock.advance(3 * HOUR_MS);
  const slower = { requestsPerMinute: 100, parallel: 2, timeout: '10m' };
  home.configure(crmSettings(crm, origin, { ...CONTACTS.settings, source: slower }));
  expectVerdict(await home.sync(), 'ok');
  expect(repeatsIn(pagesServed(crm))).toEqual([]);
  await expectAllExact();
});

it('slices a sweep at keys that the last one passed, and keeps them through an outage', async () => {
  const { clock, crm, contacts, night, poll, expectAllExact } = await loadedCrm(CONTACTS);
  crm.outage(clock.nowMs() + HOUR_MS, DAY_MS - 30 * MINUTE_MS);
  expectVerdict(await night(), 'failed');

  contacts.delete(1);
  contacts.insert();
  crm.requests.length = 0;
  expectVerdict(await poll(), 'ok');
  const ends = pagesServed(crm).map((url) => new URL(url).searchParams.get('up_to'));
  expect(new Set(ends.slice(0, 2)).size).toBe(2);
  await expectAllExact();
});

it('names the setting when the source ignores the end of a key range', async () => {
  const { home } = await openCrm({ contacts: 20, settings: { contacts: { splitAt: [10] } } });
  home.wrapPorts(ignoring('up_to'));
  expect(expectVerdict(await home.sync(), 'failed')).toMatch(/up to 10.*rest\.keyRange\.upTo/);
});

it.each(['created_from', 'created_before'])(
  'names the setting when the source ignores %s',
  async (parameter) => {
    const { home } = await openCrm({ activities: 20, historyDays: 10 });
    home.wrapPorts(ignoring(parameter));
    expect(expectVerdict(await home.sync(), 'failed')).toMatch(/activities\.created: asked for/);
  },
);

it.each([
  [{ splitAt: [10, 9] }, /each above the last/],
  [{ splitAt: ['ten'] }, /list whole numbers/],
  [{ splitAt: [10], rest: { keyRange: undefined } }, /cannot be asked for a range/],
])('refuses %j before it asks for anything', async (contacts, message) => {
  const { crm, origin, home } = await openCrm({ contacts: 20 });
  const settings = crmSettings(crm, origin, { contacts });
  if ('rest' in contacts) Reflect.deleteProperty(settings.source.rest, 'keyRange');
  home.configure(settings);
  expect(expectVerdict(await home.sync(), 'failed')).toMatch(message);
  expect(crm.requests).toEqual([]);
});

it('is not ok while a row has no creation time, or an old one cannot be typed', async () => {
  const { activities, night, expectAllExact } = await loadedCrm({
    activities: 50,
    historyDays: 10,
    settings: { activities: { revisionWindow: '2d', reconcile: { every: '2d' } } },
  });
  const undated = activities.insert({ created_at: null });
  activities.poison(3, 'amount');
  const messages = expectVerdict(await night(), 'degraded', 'counts-differ', 'dead-letters');
  expect(messages).toMatch(/no created_at/);

  activities.delete(undated.id);
  activities.restore(3);
  // This night reads the later half of the days, which says nothing about that row.
  expectVerdict(await night(), 'degraded', 'dead-letters');
  expectVerdict(await night(), 'ok');
  await expectAllExact();
});

it('widens the window by the nights it missed', async () => {
  const { clock, activities, night } = await loadedCrm({
    activities: 25,
    historyDays: 5,
    settings: { activities: { revisionWindow: '3d', reconcile: { spread: false } } },
  });
  activities.edit(15, { note: 'Two days late' });
  clock.advance(4 * DAY_MS);
  expect(lastRead(await night())).toMatchObject({ rowsRead: 15, updated: 1 });
});

it('spreads the reconciliation evenly over rows far older than createdSince says', async () => {
  const { night } = await loadedCrm({
    activities: 500,
    historyDays: 50,
    settings: { activities: { createdSince: '2026-02-20', revisionWindow: '1d' } },
  });
  expect(lastRead(await night()).rowsRead).toBeLessThan(130);
});
