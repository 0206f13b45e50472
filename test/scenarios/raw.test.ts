import { describe, expect, it } from 'vitest';
import { LINES, ordersWithLines } from '../support/families.js';
import type { Home } from '../support/home.js';
import { Verbatim } from '../support/odata/table.js';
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

const ALL_ROWS = 'SELECT * FROM orders ORDER BY id';

async function rawObjects(home: Home): Promise<Map<string, Buffer>> {
  const keys = await home.listObjects('raw/');
  return new Map(
    await Promise.all(keys.map(async (key) => [key, await readObject(home, key)] as const)),
  );
}

describe('raw', () => {
  it('holds each body byte for byte, and never changes an object', async () => {
    const { server, home, poll, sweep } = await openScenario({
      tables: { Orders: ordersTable(45) },
      source: { pageSize: 20 },
    });
    server.tables.Orders.updateUnstamped(2, {
      Amount: new Verbatim('\r\n\t 2.2500 ', '2.25'),
      Customer: new Verbatim('"\\u00e9 é \\/"', 'é é /'),
    });
    await home.sync();
    const early = await rawObjects(home);
    await poll();
    server.tables.Orders.delete(9);
    expectVerdict(await sweep(), 'ok');

    const raw = await rawObjects(home);
    expect([...early].filter(([key, bytes]) => !raw.get(key)?.equals(bytes))).toEqual([]);
    const everything = Buffer.concat([...raw.values()]);
    expect(new Set(server.requests.map(({ kind }) => kind))).toEqual(
      new Set(['metadata', 'count', 'page', 'lookup']),
    );
    expect(
      server.requests
        .filter(({ served }) => !everything.includes(served))
        .map(({ url }) => url.href),
    ).toEqual([]);
  });

  it('holds each response of a long read once', async () => {
    const parent = { entity: 'Orders', navigation: 'Items' };
    const { server, home } = await openScenario({
      tables: ordersWithLines(120, true),
      source: { pageSize: 1 },
      settings: { entities: { Orders: {}, Lines: { parent } } },
    });
    expectVerdict(await home.sync(LINES), 'ok');
    const files = [...(await rawObjects(home))].filter(([key]) => /lines.*gz$/.test(key));
    expect(files.filter(([key]) => !key.includes('trials'))).toHaveLength(8);
    const held = files.flatMap(
      ([, bytes]) => String(bytes).match(/"purpose":"(page|trial|boundary)"/g) ?? [],
    );
    // One of those that look for a boundary is a count.
    expect(held).toHaveLength(server.requestsOf('page').length + 1);
    expect(await home.query('SELECT * FROM lines')).toHaveLength(360);
  });

  it('closes a segment early when its rows grow manyfold as they are staged', async () => {
    const names = range(1, 60).map((number) => `D${number}`);
    const each = (value: unknown) => Object.fromEntries(names.map((name) => [name, value]));
    const { home } = await loadedScenario({
      tables: {
        Readings: {
          columns: { Id: 'Edm.Int32', ...each('Edm.Double') },
          key: ['Id'],
          rows: range(1, 600).map((Id) => ({ Id, ...each(1e300) })),
        },
      },
      source: { pageSize: 100 },
    });
    const segments = (await home.listObjects('raw/readings/')).filter((key) => key.endsWith('.gz'));
    expect(segments).toHaveLength(2);
    const [{ rows }] = await home.query(
      'SELECT count(*) AS "rows" FROM readings WHERE d60 > 1e299',
    );
    expect(Number(rows)).toBe(600);
  });
});

describe('rebuild', () => {
  it('gives the same table with the source down, down to _run_id and _loaded_at', async () => {
    const { server, home, poll, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(60) },
      source: { pageSize: 25 },
    });
    const { Orders } = server.tables;
    Orders.update(1, { Quantity: 0 });
    Orders.update(6, { Quantity: new Verbatim('"plenty"') });
    Orders.insert(order(61));
    await poll();
    const [comesBack] = Orders.delete(2, 3);
    Orders.updateUnstamped(4, { Quantity: 0 });
    const reveal = server.hide(['page', 'count'], ({ Id }) => Id === 4);
    expect(lastRead(await sweep())).toMatchObject({ deleted: 2, nearMisses: 1 });
    reveal();
    Orders.insert({ ...comesBack, Modified: server.now() });
    await poll();
    Orders.updateUnstamped(5, { Quantity: 0 });
    const revealMany = server.hide(['page', 'count'], ({ Id }) => Id > 40);
    expectVerdict(await sweep(), 'refused');
    const before = await home.query(ALL_ROWS);
    expect(new Set(before.map((row) => row._run_id)).size).toBe(4);

    await server.close();
    expect((await home.rebuild()).verdict).not.toBe('failed');
    expect(await home.query(ALL_ROWS)).toEqual(before);

    await server.listen();
    revealMany();
    Orders.update(6, { Quantity: 6 });
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });

  it('restores a dropped table, which no sync fills with only the newest rows', async () => {
    const { server, home, poll, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(30) },
    });
    const before = await home.query(ALL_ROWS);
    await home.dropTable('orders');
    server.tables.Orders.update(1, { Quantity: 0 });
    expect(expectVerdict(await poll(), 'failed', 'table-missing')).toContain('rebuild');

    expectVerdict(await home.rebuild(), 'ok');
    expect(await home.query(ALL_ROWS)).toEqual(before);
    expectVerdict(await poll(), 'ok');
    await expectAllExact();
  });

  it('leaves the view as it was when raw is damaged', async () => {
    const { server, home, poll } = await loadedScenario({ tables: { Orders: ordersTable(30) } });
    for (const id of range(1, 3)) server.tables.Orders.update(id, { Customer: 'Marked' });
    await poll();
    const before = await home.query(ALL_ROWS);
    const [key] = [...(await rawObjects(home))].find(([, bytes]) =>
      bytes.includes('"Customer":"Marked"'),
    );
    await home.objects.put(key, (await home.objects.get(key)).subarray(0, 60));

    expect(expectVerdict(await home.rebuild(), 'failed', 'raw-damaged')).toContain(key);
    expect(await home.query(ALL_ROWS)).toEqual(before);
  });
});
