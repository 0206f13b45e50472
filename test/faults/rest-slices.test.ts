import { expect, it, onTestFinished } from 'vitest';
import { reply } from '../../eval/erp/messages.js';
import { serveErp } from '../../eval/erp/transports.js';
import { FakeClock, HOUR_MS } from '../support/fake-clock.js';
import { openHome } from '../support/home.js';
import { expectVerdict, range } from '../support/scenario.js';

interface Quirks {
  paging: 'key' | 'page';
  pageSize: number;
  pastEnd?: 400 | 'last page';
  countLimit?: number;
  countIgnoresAfter?: boolean;
}

/** A list of ids that can be asked for a range of them. */
async function openList(ids: number[], quirks: Quirks) {
  const clock = new FakeClock();
  const asked: URLSearchParams[] = [];
  const { origin, close } = await serveErp(({ url }) => {
    const query = new URL(url, 'http://127.0.0.1').searchParams;
    asked.push(query);
    const number = (name: string, otherwise: number) => Number(query.get(name) ?? otherwise);
    const upTo = ids.filter((id) => id <= number('up_to', Infinity));
    const rows = upTo.filter((id) => id > number('after', 0));
    const size = number('limit', 10);
    const from = (number('page', 1) - 1) * size;
    let page = rows.slice(from, from + size);
    if (page.length === 0 && quirks.pastEnd === 400) return reply(400, '{"message":"No page."}');
    if (page.length === 0 && quirks.pastEnd && size === 1) page = upTo.slice(-100);
    const total = Math.min(
      (quirks.countIgnoresAfter ? upTo : rows).length,
      quirks.countLimit ?? 1e9,
    );
    return reply(200, JSON.stringify({ data: page.map((id) => ({ id })), total }));
  });
  onTestFinished(close);
  const rest = {
    rows: '/data',
    count: { at: '/total' },
    paging: {
      type: quirks.paging,
      sizeParameter: 'limit',
      ...(quirks.paging === 'key' && { parameter: 'after' }),
    },
    keyRange: { after: 'after', upTo: 'up_to' },
  };
  const source = { url: origin, protocol: 'rest', pageSize: quirks.pageSize, rest };
  const entities = { contacts: { key: 'id', columns: { id: 'int' } } };
  const home = await openHome({ name: 'crm', source, entities }, { clock });
  return {
    /** Checks that one read brings every row, and resolves to how many ends of ranges it named. */
    async sweepOnce() {
      clock.advance(HOUR_MS);
      asked.length = 0;
      const run = await home.sync({ sweep: true });
      expectVerdict(run, 'ok');
      expect(run.entities[0].reads).toMatchObject([{ rowsRead: ids.length }]);
      return new Set(asked.flatMap((query) => query.get('up_to') ?? [])).size;
    },
  };
}

it('takes a round count of a piece for true, where only the count marks the end', async () => {
  const list = await openList(range(1, 8050), { paging: 'page', pageSize: 100, pastEnd: 400 });
  expect(await list.sweepOnce()).toBeGreaterThan(4);
});

it('does not cut where the count ignores the start of a range', async () => {
  const list = await openList(range(1, 205), {
    paging: 'key',
    pageSize: 2,
    countIgnoresAfter: true,
  });
  expect(await list.sweepOnce()).toBe(1);
});

it('does not hold a piece against a count that stops where that of the whole does', async () => {
  const ids = range(1, 3900).map((id) => id * 2);
  const list = await openList(ids, { paging: 'key', pageSize: 20, countLimit: 1000 });
  await list.sweepOnce();
  ids.push(301, 3001);
  ids.sort((a, b) => a - b);
  expect(await list.sweepOnce()).toBeGreaterThan(1);
});

it('takes no key to cut at from a last page that answers a guess past the end', async () => {
  const ids = [105, ...range(110, 311)];
  const list = await openList(ids, { paging: 'key', pageSize: 2, pastEnd: 'last page' });
  expect(await list.sweepOnce()).toBeGreaterThan(0);
});
