import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { messageOf } from '../../core/base/errors.js';
import { withFault } from '../crashes/faulty-ports.js';
import { openCrm } from '../support/crm.js';
import { FakeClock } from '../support/fake-clock.js';
import { ordersWithLines } from '../support/families.js';
import { type Home, openHome } from '../support/home.js';
import { intercept } from '../support/intercept.js';
import { type Hook, refusal } from '../support/odata/exchange.js';
import { SQL_SERVER } from '../support/odata/ordinal.js';
import type { Row } from '../support/odata/table.js';
import type { ODataServer } from '../support/odata-server.js';
import { RestServer } from '../support/rest-server.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  order,
  ordersTable,
  range,
  readObject,
} from '../support/scenario.js';
import { verifyAll } from '../support/verify.js';

/** 100 pages. */
const LONG = { tables: { Orders: ordersTable(200) }, entity: { pageSize: 2 } };

const hex = (id: number) => createHash('md5').update(String(id)).digest('hex');
const keyed = (columns: Record<string, string>, keyOf: (id: number) => Row) => ({
  Orders: {
    columns: { ...columns, Quantity: 'Edm.Int32' },
    key: Object.keys(columns),
    rows: range(1, 200).map((id) => ({ ...keyOf(id), Quantity: id })),
  },
});
const KEYS = {
  text: keyed({ Code: 'Edm.String' }, (id) => ({ Code: `${id % 2 ? 'a' : 'B'}'&${hex(id)}` })),
  GUID: keyed({ Id: 'Edm.Guid' }, (id) => ({
    Id: hex(id).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
  })),
  composite: keyed({ Doc: 'Edm.String', Line: 'Edm.Int32' }, (id) => ({
    Doc: hex(id % 23),
    Line: id,
  })),
};

/** The slices of the newest read, from its manifest. */
async function slicesOf(home: Home): Promise<Row[]> {
  const keys = (await home.listObjects('raw/')).filter((key) => key.includes('manifest'));
  const manifests = await Promise.all(keys.map((key) => readObject(home, key)));
  return manifests
    .map((bytes) => JSON.parse(String(bytes)))
    .sort((a, b) => a.startedAt.localeCompare(b.startedAt))
    .at(-1).slices;
}

const isRanged = ({ options }: Parameters<Hook>[0]) => / le /.test(options.$filter ?? '');
const offsetsAsked = ({ requests }: ODataServer) => requests.filter(({ options }) => options.$skip);

describe('a long first load', () => {
  it.each([
    ['text', 'v4'],
    ['GUID', 'v4'],
    ['GUID', 'v2'],
    ['composite', 'v4'],
  ] as const)('cuts itself by a %s key in the order of a %s source', async (kind, version) => {
    const { server, home, expectAllExact } = await openScenario({
      ...LONG,
      tables: KEYS[kind],
      version,
      collation: SQL_SERVER,
    });
    const run = await home.sync();
    expectVerdict(run, 'ok');
    expect(lastRead(run)).toMatchObject({ rowsRead: 200, sourceCount: 200 });
    expect(run.entities[0].completeness).toBe('proven');
    const [first, ...pieces] = await slicesOf(home);
    expect(first).toMatchObject({ rows: 2, countBefore: 200, countAfter: 200 });
    expect(pieces).toHaveLength(6);
    for (const { rows, countBefore, countAfter } of pieces) {
      expect([countBefore, countAfter]).toEqual([rows, rows]);
      expect(rows).toBeGreaterThanOrEqual(32);
    }
    // Beside the pages: a key and two counts for each piece, and a few for the whole.
    expect(server.requests.length).toBeLessThan(100 + 6 * 3 + 10);
    await expectAllExact();
    expectVerdict(await home.rebuild(), 'ok');
    await expectAllExact();
  });

  it('cuts rows that are read under their parents by the keys of the parents', async () => {
    const { home } = await openScenario({
      tables: ordersWithLines(60, true),
      settings: {
        entities: {
          Orders: { stamp: 'Modified' },
          Lines: { pageSize: 10, parent: { entity: 'Orders', navigation: 'Items' } },
        },
      },
    });
    const run = await home.sync({ entities: ['Lines'] });
    expectVerdict(run, 'ok');
    expect((await slicesOf(home)).length).toBeGreaterThan(4);
    const sql = 'SELECT count(*)::int AS n, count(DISTINCT text)::int AS texts FROM lines';
    expect(await home.query(sql)).toEqual([{ n: 180, texts: 180 }]);
  });

  it('keeps a row whose key has a null part beside a cut', async () => {
    const rows = range(1, 100).flatMap((Doc) => [null, 1, 2].map((Line) => ({ Doc, Line })));
    const columns = { Doc: 'Edm.Int32', Line: 'Edm.Int32' };
    const { home, expectAllExact } = await loadedScenario({
      tables: { Orders: { columns, key: [], rows } },
      entity: { pageSize: 3, key: ['Doc', 'Line'], count: 'none' },
    });
    expect((await slicesOf(home)).length).toBeGreaterThan(2);
    await expectAllExact();
  });

  it('finds a later row whose key begins with null', async () => {
    const rows = range(1, 200).map((Doc) => ({ Doc, Line: 1 }));
    const { server, sweep } = await loadedScenario({
      tables: { Orders: { columns: { Doc: 'Edm.Int32', Line: 'Edm.Int32' }, key: [], rows } },
      entity: { pageSize: 2, key: ['Doc', 'Line'], count: 'none' },
    });
    server.tables.Orders.insert({ Doc: null, Line: 1 });
    expect(lastRead(await sweep())).toMatchObject({ rowsRead: 201, inserted: 1 });
  });

  it('goes on telling of a row that has no key', async () => {
    const rows = [null, ...range(1, 200)].map((Doc) => ({ Doc }));
    const { home, sweep } = await openScenario({
      tables: { Orders: { columns: { Doc: 'Edm.Int32' }, key: [], rows } },
      entity: { pageSize: 2, key: 'Doc', count: 'none' },
    });
    await home.sync();
    expectVerdict(await sweep(), 'degraded', 'dead-letters');
  });

  it('is cut with no count too, once it has shown that it is long', async () => {
    const { home, expectAllExact } = await loadedScenario({
      ...LONG,
      entity: { pageSize: 1, count: 'none' },
    });
    const slices = await slicesOf(home);
    expect(slices[0].pages).toBe(40);
    expect(slices.length).toBeGreaterThan(4);
    await expectAllExact();
  });

  it('cuts a piece again that has turned out far longer than the others', async () => {
    const { server, home, expectAllExact } = await openScenario(LONG);
    const stop = server.on('count', (request, answer) => {
      if (!/gt \d+ and Id le/.test(request.options.$filter ?? '')) return answer();
      stop();
      for (const id of range(201, 500)) server.tables.Orders.insert(order(id));
      return answer();
    });
    expectVerdict(await home.sync(), 'ok');
    expect((await slicesOf(home)).filter(({ cutFrom }) => cutFrom === 6).length).toBeGreaterThan(4);
    await expectAllExact();
  });

  it('guesses where to cut a REST list by whole numbers that has no offsets', async () => {
    const { home, expectAllExact } = await openCrm({
      contacts: 200,
      settings: { contacts: { pageSize: 2 } },
    });
    expectVerdict(await home.sync(), 'ok');
    expect((await slicesOf(home)).map(({ rows }) => rows)).toEqual([2, 34, 32, 34, 32, 34, 32]);
    await expectAllExact();
  });

  it.each([
    ['offset', 'by key', 7],
    ['page', 'by key', 7],
    ['offset', 'in another order', 1],
  ])('of a REST list paged by %s and sorted %s has %i slices', async (type, sorted, slices) => {
    const clock = new FakeClock();
    const crm = await RestServer.start(200, clock);
    // Its first page looks as if it were in order.
    if (sorted !== 'by key') crm.contacts.push(...crm.contacts.splice(0, 1));
    const rest = {
      rows: '/data',
      count: { at: '/meta/total' },
      paging: { type, sizeParameter: 'limit' },
      keyRange: { after: 'after', upTo: 'up_to' },
    };
    const source = { url: crm.url, protocol: 'rest', pageSize: 2, rest };
    const entities = { contacts: { key: 'id', columns: { id: 'int' } } };
    const home = await openHome({ name: 'crm', source, entities }, { clock });
    const run = await home.sync();
    expectVerdict(run, 'ok');
    expect(run.entities[0].reads).toMatchObject([{ rowsRead: 200, inserted: 200 }]);
    expect(await slicesOf(home)).toHaveLength(slices);
  });
});

describe('no request is added', () => {
  const urlsWith = async (rows: number, parallel: number | undefined) => {
    const { server, poll } = await loadedScenario({
      tables: { Orders: ordersTable(rows) },
      entity: { pageSize: 2, parallel },
    });
    const ofLoad = server.requests.splice(0).map(({ url }) => url.search);
    for (const id of range(1, rows)) server.tables.Orders.update(id, { Quantity: 0 });
    expect(lastRead(await poll())).toMatchObject({ kind: 'incremental', updated: rows });
    return { ofLoad, ofPoll: server.requests.map(({ url }) => url.search) };
  };

  it('to a read of 40 pages', async () => {
    expect(await urlsWith(80, undefined)).toEqual(await urlsWith(80, 1));
  });

  it('to a poll of any length, or with `parallel: 1`', async () => {
    const [usual, serial] = [await urlsWith(120, undefined), await urlsWith(120, 1)];
    expect(usual.ofPoll).toEqual(serial.ofPoll);
    expect(usual.ofLoad.join()).toMatch(/skip/);
    expect(serial.ofLoad.join()).not.toMatch(/skip|%20le%20/);
  });
});

describe('a source that cannot be sliced is read in one piece', () => {
  const unranged: Hook = (request, answer) =>
    answer(isRanged(request) ? { filter: undefined } : {});
  const FLAWS: Record<string, Hook> = {
    'refuses an offset': ({ options }, answer) => (options.$skip ? refusal(400, 'No.') : answer()),
    'breaks on an offset': ({ options }, answer) => (options.$skip ? { cutAt: 0 } : answer()),
    'ignores an offset': ({ options }, answer) =>
      answer({ options: { ...options, $skip: undefined } }),
    'refuses a range': (request, answer) => (isRanged(request) ? refusal(400, 'No.') : answer()),
    'ignores a range in pages': (request, answer) =>
      request.kind === 'page' ? unranged(request, answer) : answer(),
    'ignores a range in counts': (request, answer) =>
      request.kind === 'count' ? unranged(request, answer) : answer(),
    'finds nothing in a range': (request, answer) => answer(isRanged(request) ? { rows: [] } : {}),
  };

  it.each(Object.keys(FLAWS))('where it %s', async (flaw) => {
    const { server, home, expectAllExact } = await openScenario({
      ...LONG,
      tables: { Orders: ordersTable(100) },
    });
    server.use(FLAWS[flaw]);
    const run = await home.sync();
    expectVerdict(run, 'ok');
    expect(run.entities[0].reads).toHaveLength(1);
    expect(await slicesOf(home)).toHaveLength(1);
    expect(server.requests.length).toBeLessThan(50 + 16);
    await expectAllExact();
  });

  it('until a sweep has passed keys to cut at, where only offsets are at fault', async () => {
    const { server, home, sweep, expectAllExact } = await openScenario(LONG);
    server.use(FLAWS['refuses an offset']);
    expectVerdict(await home.sync(), 'ok');
    server.requests.length = 0;
    server.tables.Orders.delete(1);
    expect(lastRead(await sweep())).toMatchObject({ rowsRead: 199, sourceCount: 199, deleted: 1 });
    expect((await slicesOf(home)).length).toBeGreaterThan(2);
    await expectAllExact();
  });

  it('only for a while, where it was down just as it was tried', async () => {
    const { server, home, expectAllExact } = await openScenario(LONG);
    const isEarly = () => server.requests.length < 20;
    server.use((request, answer) => (isRanged(request) && isEarly() ? { cutAt: 0 } : answer()));
    expectVerdict(await home.sync(), 'ok');
    const slices = await slicesOf(home);
    expect(slices[0].pages).toBe(22);
    expect(slices.length).toBeGreaterThan(4);
    await expectAllExact();
  });

  it('at later sweeps too, where ranges are at fault', async () => {
    const { server, home, sweep } = await openScenario(LONG);
    server.use(FLAWS['refuses a range']);
    expectVerdict(await home.sync(), 'ok');
    expectVerdict(await sweep(), 'ok');
    expect(await slicesOf(home)).toHaveLength(1);
  });
});

describe('the proof of a read that was cut', () => {
  it('finds rows that lie in no slice, and reads again in one piece', async () => {
    const { server, home, sweep, expectAllExact } = await openScenario(LONG);
    server.use((request, answer) =>
      answer(isRanged(request) ? { rows: request.rows.filter(({ Id }) => Id !== 90) } : {}),
    );
    const run = await home.sync();
    expectVerdict(run, 'ok');
    expect(run.entities[0].reads.map(({ rowsRead }) => rowsRead)).toEqual([199, 200]);
    await expectAllExact();
    // After the second time, it no longer tries.
    expect((await sweep()).entities[0].reads).toHaveLength(2);
    expect((await sweep()).entities[0].reads).toHaveLength(1);
  });

  it('deletes nothing after a short slice, though new rows elsewhere make up the total', async () => {
    const { server, sweep } = await loadedScenario({ ...LONG, entity: { pageSize: 2 } });
    server.tables.Orders.delete(150);
    server.hide('page', ({ Id }) => Id > 40 && Id < 46);
    const stop = server.on('page', (_, answer) => {
      stop();
      for (const id of range(201, 210)) server.tables.Orders.insert(order(id));
      return answer();
    });
    const run = await sweep();
    expect(expectVerdict(run, 'degraded', 'short-sweep')).toMatch(/One slice had \d+ rows and a/);
    expect(lastRead(run).deleted).toBe(0);
  });

  it('allows a slice the slack that the moving count of the whole allows, and proves nothing by it', async () => {
    const { server, home } = await openScenario({ ...LONG, entity: { pageSize: 4 } });
    const { Orders } = server.tables;
    Orders.delete(6);
    const stop = server.on('page', ({ options }, answer) => {
      if (!/gt 13\b/.test(options.$filter ?? '')) return answer();
      stop();
      // One row comes behind the slice's position, and one goes ahead of it.
      for (const id of [6, 201]) Orders.insert(order(id));
      Orders.delete(30);
      return answer();
    });
    const run = await home.sync();
    expect((await slicesOf(home))[1]).toMatchObject({ rows: 51, countBefore: 52, countAfter: 52 });
    expectVerdict(run, 'ok');
    expect(run.entities[0].completeness).toBe('unproven');
  });

  it('serves verify too, with cuts of its own', async () => {
    const { server, home } = await loadedScenario(LONG);
    server.tables.Orders.updateUnstamped(120, { Quantity: 0 });
    server.requests.length = 0;
    expect(await verifyAll(home)).toMatchObject([{ sourceRows: 200, wrongRows: 1 }]);
    expect(offsetsAsked(server).length).toBeGreaterThan(1);
  });
});

it.each([
  ['objects.putIfAbsent', 'after', 2],
  ['state.write', 'before', 3],
  ['state.write', 'after', 3],
  ['objects.putIfAbsent', 'after', 7],
  ['objects.putIfAbsent', 'after', 9],
])('keeps its cuts when it dies at %s (%s, call %i)', async (name, moment, nth) => {
  const { server, home, clock, expectAllExact } = await openScenario(LONG);
  let calls = 0;
  let isDead = false;
  const revive = home.wrapPorts((ports) =>
    withFault(ports, (call, when) => {
      isDead ||= call.name === name && when === moment && ++calls === nth;
      return isDead ? new Error('Killed.') : undefined;
    }),
  );
  await home.sync().catch(messageOf);
  revive();
  expect(offsetsAsked(server)).toHaveLength(5);
  clock.advance(30 * 60_000);
  const run = await home.sync();
  expectVerdict(run, 'ok');
  expect(run.entities[0].reads[0]).toMatchObject({ rowsRead: 200, inserted: 200 });
  expect(offsetsAsked(server)).toHaveLength(5);
  await expectAllExact();
});

it('stores nothing under the number of a slice that the stored state does not name', async () => {
  const { home } = await openScenario(LONG);
  let namedSlices = 0;
  const unnamed: string[] = [];
  home.wrapPorts((ports) => ({
    ...ports,
    state: intercept(ports.state, async (method, args, call) => {
      const result = await call(...args);
      if (method === 'write') namedSlices = JSON.parse(args[1]).read?.slices.length ?? 0;
      return result;
    }),
    objects: intercept(ports.objects, (method, [key, ...rest], call) => {
      const slice = /^raw\/.*\/(\d+)-\d+\.gz$/.exec(key)?.[1];
      if (method === 'putIfAbsent' && Number(slice) >= namedSlices) unnamed.push(key);
      return call(key, ...rest);
    }),
  }));
  expectVerdict(await home.sync(), 'ok');
  expect(await slicesOf(home)).toHaveLength(7);
  expect(unnamed).toEqual([]);
});
