import { describe, expect, it } from 'vitest';
import { numberEachReply, pricesTable, serveAsTemporal } from '../core/setup/services.js';
import { ordersWithLines } from '../support/families.js';
import { openHome } from '../support/home.js';
import { refusal } from '../support/odata/exchange.js';
import { ODataServer } from '../support/odata-server.js';
import { doctor, init, problemsIn } from '../support/onboarding.js';
import { expectVerdict, ordersTable, range } from '../support/scenario.js';

describe('a set that refuses to be listed', () => {
  it('is left out with the reason, and one that only refuses an option or is down is kept', async () => {
    const statuses: Record<string, number> = {
      Hidden: 405,
      Secret: 403,
      Unwritten: 501,
      Down: 503,
    };
    const names = ['Unsorted', ...Object.keys(statuses)];
    const server = await ODataServer.start({
      tables: Object.fromEntries(names.map((name) => [name, ordersTable(3)])),
    });
    server.on('page', ({ set = '', options }, answer) =>
      statuses[set] || options.$orderby ? refusal(statuses[set] ?? 400, 'No.') : answer(),
    );
    const { written, leftOut, doubts } = await init(server.url);

    expect(Object.keys(written.entities)).toEqual(['Unsorted', 'Down']);
    expect(doubts).toEqual([expect.stringContaining('503')]);
    expect(leftOut.map(({ name, reason }) => `${name} ${/\d+/.exec(reason)}`)).toEqual([
      'Hidden 405',
      'Secret 403',
      'Unwritten 501',
    ]);
  });

  it.each(['v4', 'v2'] as const)(
    'is read under its parent where it has one, in %s',
    async (version) => {
      const { Orders, Lines } = ordersWithLines(4, false);
      const rows = Lines.rows?.map(({ OrderId, Number: line }) => ({ Id: OrderId, Line: line }));
      const tables = {
        Orders: { ...Orders, children: { texts: { table: 'Orders_texts', on: { Id: 'Id' } } } },
        Orders_texts: {
          columns: { Id: 'Edm.Int32', Line: 'Edm.Int32' },
          key: ['Line', 'Id'],
          rows,
        },
      };
      const server = await ODataServer.start({ version, tables });
      server.on(['page', 'count'], ({ set }, answer) =>
        set === 'Orders_texts' ? refusal(405, 'No.') : answer(),
      );
      const { written } = await init(server.url, { entities: ['Orders_texts'] });

      expect(written.entities.Orders_texts.parent).toEqual({
        entity: 'Orders',
        navigation: 'texts',
        only: true,
      });
      const home = await openHome(written);
      expectVerdict(await home.sync(), 'ok');
      expect(await home.query('select * from orders_texts')).toHaveLength(rows?.length ?? -1);

      server.use(({ options }, answer) => (options.$expand ? refusal(501, 'No.') : answer()));
      expect((await init(server.url)).leftOut).toEqual([
        {
          name: 'Orders_texts',
          reason: expect.stringContaining('501 for them under their parent'),
        },
      ]);
    },
  );

  it('is looked for among 200 sets at most, and not once the service keeps failing', async () => {
    const tables = Object.fromEntries(range(1, 230).map((at) => [`Set${at}`, ordersTable(0)]));
    const server = await ODataServer.start({ tables });
    expect((await init(server.url)).text).toContain('30 sets could not be tried');
    expect(server.requestsOf('page')).toHaveLength(200);

    server.on('page', () => refusal(500, 'Down.'));
    const { text, settings } = await init(server.url);
    expect(text).toContain('the service kept failing');
    expect(settings.entities).toHaveLength(230);
    expect(server.requestsOf('page').length).toBeLessThan(270);
  });
});

it('init pairs a stamp that can be null with the time of creation, where `or` is taken', async () => {
  const orders = ordersTable(3);
  const tables = {
    Orders: { ...orders, columns: { ...orders.columns, CreationDate: 'Edm.Date' } },
  };
  const server = await ODataServer.start({ tables });
  const proposed = async () => (await init(server.url)).written.entities.Orders;
  expect(await proposed()).toEqual({ stamp: 'Modified', insertStamp: 'CreationDate' });

  const stop = server.use(({ options }, answer) =>
    / or Creation/.test(`${options.$filter}`) ? refusal(501, 'No.') : answer(),
  );
  expect(await proposed()).toEqual({ stamp: 'Modified' });

  stop();
  server.on('metadata', async (_, answer) => {
    const reply = await answer();
    return { ...reply, body: String(reply.body).replace('Name="Modified"', '$& Nullable="false"') };
  });
  expect(await proposed()).toEqual({ stamp: 'Modified' });
});

describe('a temporal entity', () => {
  it.each(['v4', 'v2'] as const)(
    'gets every slice from init, and is named by doctor without, in %s',
    async (version) => {
      const server = await ODataServer.start({ version, tables: { Prices: pricesTable() } });
      serveAsTemporal(server);
      const { written } = await init(server.url);

      expect(written.entities.Prices.key).toEqual(['Id', 'validFrom']);
      expect(problemsIn(await doctor(written))).toEqual([]);
      const home = await openHome(written);
      expectVerdict(await home.sync(), 'ok');
      expect(await home.query('select * from prices')).toHaveLength(12);
      expect(problemsIn(await doctor({ ...written, entities: { Prices: {} } }))).toEqual([
        expect.stringMatching(/^warn time slices: .*sap-valid-from.*`key: \[ Id, validFrom \]`/),
      ]);
    },
  );

  it('is told by its answers, whatever its names and however many slices it has so far', async () => {
    const prices = pricesTable();
    const rows = prices.rows?.filter(({ Amount }) => Number(Amount) % 10 === 1);
    const server = await ODataServer.start({ tables: { Prices: { ...prices, rows } } });
    expect((await init(server.url)).written.entities.Prices).toEqual({});
    serveAsTemporal(server);
    expect((await init(server.url)).written.entities.Prices).toHaveProperty('query');
  });
});

it.each([
  ['from 1 in each reply', () => (place: number) => place],
  [
    'anew with each request',
    (last = 0) =>
      () =>
        ++last,
  ],
])('init and doctor object to a key that counts %s', async (_, counter) => {
  const server = await ODataServer.start({ tables: { Orders: ordersTable(5) } });
  const { written } = await init(server.url);
  numberEachReply(server, counter());

  await expect(init(server.url)).rejects.toThrow('their key only numbers the rows of each reply');
  expect(problemsIn(await doctor(written))).toContainEqual(
    expect.stringMatching(/^warn key: Id only numbers/),
  );
});
