import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { requireCommitRecord } from '../../core/storage/raw/commit-log.js';
import {
  expectRebuildToAgree,
  januaryInvoices,
  loadedInvoices,
  RULE,
} from '../support/archives.js';
import { DAY_MS } from '../support/fake-clock.js';
import { ordersWithLines } from '../support/families.js';
import { invoicesTable } from '../support/finance.js';
import { refusal } from '../support/odata/exchange.js';
import { Verbatim } from '../support/odata/table.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  range,
} from '../support/scenario.js';
import { verifyOne } from '../support/verify.js';

const ruled = { archive: RULE };

describe('archived rows', () => {
  it('cost no lookup, query or count later, and leave the cap to the live rows', async () => {
    const activeCount = { source: "Currency eq 'EUR'", copy: "currency = 'EUR'" };
    const { home, server, Invoices, night, sweep, configure } = await loadedInvoices({
      ...ruled,
      activeCount,
    });
    Invoices.delete(...range(1, 40));
    expectVerdict(await night(), 'ok');
    expect((await requireCommitRecord(home.objects, 'invoices', 2)).entry).toMatchObject({
      kind: 'merged',
      archived: 40,
    });
    expect(await home.listObjects('audit/invoices')).toEqual([]);

    configure(ruled);
    server.requests.length = 0;
    expect((await night()).entities).toMatchObject([{ verdict: 'ok', rows: 60, archivedRows: 40 }]);
    const { statementCount } = home;
    expectVerdict(await sweep(), 'ok');
    expect(home.statementCount).toBe(statementCount);
    expect(server.requestsOf('lookup').filter(({ url }) => /eq\W+1\b/.test(url.search))).toEqual(
      [],
    );

    Invoices.delete(...range(97, 100));
    expect(expectVerdict(await night(), 'refused')).toContain('lacks 4 of 60 rows');
  });

  it('are live again when a poll brings them, and can be archived again', async () => {
    const { home, Invoices, night, poll, clock, archivedIds } = await loadedInvoices({
      ...ruled,
      history: true,
    });
    const loadedAt = async () => (await home.query('SELECT * FROM invoices WHERE id = 1'))[0];
    const [{ Modified, ...first }] = Invoices.delete(1, 2);
    await night();
    const [archived, whileArchivedMs] = [await loadedAt(), clock.nowMs() + 1000];
    expect(archived._archived_at).toBe(archived._loaded_at);

    Invoices.insert(first);
    const { reads } = (await poll()).entities[0];
    expect(reads).toMatchObject([{ kind: 'incremental', updated: 1, returned: 1 }]);
    expect(await archivedIds()).toEqual([2]);
    expect(`${(await loadedAt())._loaded_at}` > `${archived._loaded_at}`).toBe(true);
    const past = 'SELECT count(_archived_at) AS kept FROM invoices';
    expect(await home.queryAsOf(whileArchivedMs, past)).toEqual([{ kept: '2' }]);

    Invoices.delete(1);
    await night();
    expect(await archivedIds()).toEqual([1, 2]);
    await expectRebuildToAgree(home, ['invoices', 'invoices_history']);
  });

  it('keep every cell of a wide, partitioned table, and are live again when a sweep finds them unchanged', async () => {
    const table = januaryInvoices();
    const numbers = range(1, 140);
    for (const number of numbers) {
      const isTime = number > 100;
      table.columns[`Wide${number}`] = isTime ? 'Edm.DateTimeOffset' : 'Edm.Int32';
      for (const row of table.rows ?? [])
        row[`Wide${number}`] = isTime
          ? `2026-01-01T00:00:00.${100_000 + number}Z`
          : row.Id + number;
    }
    const { home, Invoices, night, archivedIds } = await loadedInvoices(
      { archive: RULE, created: 'Posted', history: true },
      { tables: { Invoices: table } },
    );
    const values = async () =>
      (await home.query('SELECT * FROM invoices ORDER BY id')).map(
        ({ _loaded_at, _run_id, _archived_at, ...cells }) => cells,
      );
    const before = await values();

    const [first] = Invoices.delete(...range(1, 30));
    expectVerdict(await night(), 'ok');
    Invoices.rows.push(first);
    const run = await night();
    expect(run.entities[0].reads[0]).toMatchObject({
      updated: 1,
      returned: 1,
      unstampedChanges: 0,
    });
    expect(await archivedIds()).toEqual(range(2, 30));
    expect(await values()).toEqual(before);
    await expectRebuildToAgree(home, ['invoices', 'invoices_history']);
  });

  it('are live again when only a key sweep sees them', async () => {
    const byDay = { created: 'Posted', revisionWindow: '2d', keySweepEvery: '1h', count: 'none' };
    const { Invoices, night, poll, archivedIds } = await loadedInvoices({ ...ruled, ...byDay });
    const [first] = Invoices.delete(1, 2);
    expectVerdict(await night(), 'ok');
    Invoices.rows.push(first);
    const run = await poll();
    expect(run.entities[0].reads.map(({ kind }) => kind)).toContain('keys');
    expect(await archivedIds()).toEqual([2]);
  });

  it('keep the values of a column that was held or dropped, and lose an excluded one', async () => {
    const entity = { ...ruled, history: true };
    const { home, server, Invoices, night, configure } = await loadedInvoices(entity);
    const euros = async () =>
      (await home.query("SELECT id FROM invoices WHERE currency = 'EUR'")).length;
    for (const row of Invoices.rows) row.Currency = null;
    expectVerdict(await night(), 'degraded', 'column-lost');
    Invoices.delete(1);
    await night();
    for (const row of Invoices.rows.slice(1)) row.Currency = 'EUR';
    // Row 2 goes between the sweep that ends the hold and the one that would empty its cell.
    const stop = server.on('page', async (_, answer) => {
      const reply = await answer();
      Invoices.delete(2);
      stop();
      return reply;
    });
    await night();
    Invoices.delete(3);
    await night();
    expect(await euros()).toBe(100);
    await expectRebuildToAgree(home, ['invoices', 'invoices_history']);

    delete Invoices.columns.Currency;
    Invoices.delete(4);
    await night();
    expect(await euros()).toBe(100);
    await expectRebuildToAgree(home, ['invoices', 'invoices_history'], 'degraded');

    configure({ ...entity, exclude: 'Amount' });
    await night();
    const [row] = await home.query('SELECT * FROM invoices WHERE id = 1');
    expect(row).toMatchObject({ posted: '2026-01-01', _archived_at: expect.any(String) });
    expect(row).not.toHaveProperty('amount');
  });

  it('stay when their company is no longer listed, and vouch for no lookup', async () => {
    const table = { ...januaryInvoices(), key: ['Currency', 'Id'] };
    for (const row of table.rows?.slice(0, 4) ?? []) row.Currency = 'USD';
    const entity = { ...ruled, companyColumn: 'Currency', companies: ['EUR', 'USD'] };
    const { Invoices, night, configure, archivedIds, liveIds } = await loadedInvoices(entity, {
      tables: { Invoices: table },
    });
    Invoices.delete(['USD', 1], ['USD', 2]);
    expectVerdict(await night(), 'ok');
    const rest = Invoices.delete(['USD', 3], ['USD', 4]);
    expect(expectVerdict(await night(), 'refused')).toContain('no row is left');
    Invoices.rows.push(...rest);

    configure({ ...entity, companies: ['EUR'] });
    expectVerdict(await night(), 'ok');
    expect([await archivedIds(), await liveIds()]).toEqual([[1, 2], range(5, 100)]);
  });
});

describe('a rule', () => {
  it('does not hide other losses, and only those are listed for approval', async () => {
    const { home, Invoices, night, archivedIds, liveIds } = await loadedInvoices(ruled);
    // Four of 100 would pass.
    Invoices.delete(...range(1, 40), ...range(97, 100));
    expect(expectVerdict(await night(), 'refused')).toMatch(
      /lacks 4 of 60 rows.*--keep.*also lacks 40 rows that the `archive` rule covers/,
    );
    expect(await home.approve('Invoices')).toMatchObject([{ count: 4 }]);
    expectVerdict(await night(), 'ok');
    expect([await archivedIds(), await liveIds()]).toEqual([range(1, 40), range(41, 96)]);
  });

  it('does not let an empty source pass', async () => {
    const archive = { column: 'Posted', olderThan: '1d' };
    const { server, night, archivedIds } = await loadedInvoices({ archive });
    server.hide(['page', 'count', 'lookup'], () => true);
    expect(expectVerdict(await night(), 'refused')).toContain('no row is left');
    expect(await archivedIds()).toEqual([]);
  });

  it('archives nothing that a lookup still finds, or that no lookup answers for', async () => {
    const { home, server, Invoices, night, archivedIds } = await loadedInvoices(ruled);
    const show = server.hide(['page', 'count'], ({ Id }) => Id <= 30);
    await night();
    show();
    Invoices.delete(...range(1, 30));
    server.on('lookup', () => refusal(400, 'No.'));
    for (const _ of range(1, 3)) expectVerdict(await night(), 'degraded', 'deletes-unconfirmed');
    expect(await archivedIds()).toEqual([]);
    await home.approve('Invoices');
    expectVerdict(await night(), 'ok');
    expect(await archivedIds()).toEqual(range(1, 30));
  });

  it('needs an approval over the cap where the source has no lookup', async () => {
    const { home, Invoices, night, archivedIds } = await loadedInvoices({
      ...ruled,
      lookup: 'none',
    });
    Invoices.delete(...range(1, 30), 100);
    expect(expectVerdict(await night(), 'refused')).toMatch(/lacks 31 of 100 rows.*Either way/);
    await home.approve('Invoices');
    expect(lastRead(await night())).toMatchObject({ archived: 30, deleted: 1 });
    expect(await archivedIds()).toEqual(range(1, 30));
  });

  it('does not keep the rows that a change of the settings hides', async () => {
    const { home, server, night, configure, archivedIds } = await loadedInvoices(ruled);
    configure({ ...ruled, query: { years: 'recent' } });
    server.hide(['page', 'count', 'lookup'], ({ Id }) => Id <= 2);
    expect(expectVerdict(await night(), 'refused')).toContain('rule does not apply');
    await home.approve('Invoices');
    expect(lastRead(await night())).toMatchObject({ deleted: 2 });
    expect(await archivedIds()).toEqual([]);
  });

  it('does not keep a row that only left the filter, and the cap counts it', async () => {
    const filter = "Currency eq 'EUR'";
    const { home, Invoices, night, poll, archivedIds } = await loadedInvoices({ ...ruled, filter });
    Invoices.update(1, { Currency: 'Secret' });
    expect(lastRead(await poll())).toMatchObject({ kind: 'outside', deleted: 1 });
    Invoices.updateUnstamped(2, { Currency: 'Secret' });
    Invoices.delete(...range(3, 20));
    expect(lastRead(await night())).toMatchObject({ deleted: 1, archived: 18 });

    for (const id of range(21, 35)) Invoices.updateUnstamped(id, { Currency: 'Secret' });
    Invoices.delete(36);
    expect(expectVerdict(await night(), 'refused')).toContain('lacks 16 of 80 rows');
    await home.approve('Invoices');
    expect(lastRead(await night())).toMatchObject({ deleted: 15, archived: 1 });
    Invoices.delete(...range(37, 40));
    expectVerdict(await night(), 'ok');
    expect(await archivedIds()).toEqual([...range(3, 20), ...range(36, 40)]);
    for (const key of (await home.listObjects('raw/')).filter((each) => each.endsWith('.gz')))
      expect(String(gunzipSync((await home.objects.get(key)) as Uint8Array))).not.toContain(
        'Secret',
      );
  });

  it('waits for a person where the source will not say whether a row only left the filter', async () => {
    const filter = "Currency eq 'EUR'";
    const { server, Invoices, night, archivedIds } = await loadedInvoices({ ...ruled, filter });
    server.on('lookup', ({ options }, answer) =>
      options.$filter?.includes('EUR') ? answer() : refusal(400, 'Name a currency.'),
    );
    Invoices.delete(...range(1, 30));
    expectVerdict(await night(), 'degraded', 'deletes-unconfirmed');
    expect(await archivedIds()).toEqual([]);
  });

  it("counts a time for the business's day, and covers no row without one", async () => {
    const times = ['2026-01-10T22:59:59Z', '2026-01-10T23:00:00Z', null, '2026-02-01T00:00:00Z'];
    const table = invoicesTable(
      times.map((time, at) => [at + 1, time, '1.00']),
      'Edm.DateTimeOffset',
    );
    const { Invoices, night, archivedIds, liveIds } = await loadedInvoices(
      { ...ruled, allowDeleteRows: 2 },
      { tables: { Invoices: table }, settings: { calendar: { timeZone: 'Europe/Berlin' } } },
    );
    Invoices.delete(1, 2, 3);
    expectVerdict(await night(), 'ok');
    expect([await archivedIds(), await liveIds()]).toEqual([[1], [4]]);
  });

  it('gives the views their column when it is added, and is checked at once', async () => {
    const { home, poll, configure, archivedIds } = await loadedInvoices({});
    const [row] = await home.query('SELECT * FROM invoices LIMIT 1');
    expect(row).not.toHaveProperty('_archived_at');
    configure(ruled);
    expect(lastRead(await poll()).kind).toBe('incremental');
    expect(await archivedIds()).toEqual([]);

    const faultOf = async (entity: object) => {
      configure({ ...entity });
      return expectVerdict(await poll(), 'failed', 'bad-settings');
    };
    expect(await faultOf({ archive: { ...RULE, column: 'posted' } })).toMatch(
      /archive.column.*Posted/,
    );
    expect(await faultOf({ archive: { ...RULE, column: 'Amount' } })).toContain('must be a date');
    expect(await faultOf({ ...ruled, exclude: 'Posted' })).toContain('named by `archive`');
    expect(() => configure({ archive: { column: 'Posted' } })).toThrow('either `before` or');
    expect(() => configure({ archive: { ...RULE, olderThan: '1y' } })).toThrow('either `before`');
    expect(() => configure({ archive: { column: 'Posted', olderThan: '24m' } })).toThrow('18mo');
    expect(() => configure({ archive: { ...RULE, before: '31.12.2023' } })).toThrow('2024-01-01');
  });
});

describe('approve --keep', () => {
  it('keeps exactly the listed rows that are gone, whatever is approved after it', async () => {
    const { home, Invoices, night, archivedIds, liveIds } = await loadedInvoices({
      deletes: 'mark',
    });
    const [first] = Invoices.delete(...range(1, 30));
    expect(expectVerdict(await night(), 'refused')).toMatch(/--keep.*`archive` rule/);
    await home.approve('Invoices');
    await home.approve('Invoices', { keep: true });
    Invoices.rows.push(first);
    Invoices.delete(...range(91, 100));
    expectVerdict(await night(), 'degraded', 'deletes-refused');
    await home.approve('Invoices');
    expect(lastRead(await night())).toMatchObject({ archived: 29, deleted: 10 });
    expect([await archivedIds(), await liveIds()]).toEqual([range(2, 30), [1, ...range(31, 90)]]);
    expect(await archivedIds('invoices_all')).toEqual(range(2, 30));
    await expectRebuildToAgree(home, ['invoices', 'invoices_all']);
  });

  it('can be taken back until the sweep', async () => {
    const { home, Invoices, night, archivedIds } = await loadedInvoices({});
    Invoices.delete(...range(1, 30));
    await night();
    for (const keep of [true, false, true, false]) await home.approve('Invoices', { keep });
    const records = range(3, 6).map((number) =>
      requireCommitRecord(home.objects, 'invoices', number),
    );
    const lists = (await Promise.all(records)).map(
      ({ entry }) => 'list' in entry && entry.list.isKept,
    );
    expect(lists).toEqual([true, undefined, true, undefined]);
    expect(lastRead(await night())).toMatchObject({ deleted: 30 });
    expect(await archivedIds()).toEqual([]);
    await expectRebuildToAgree(home, ['invoices']);
  });
});

describe('lines that can be read only under their order', () => {
  const Lines = { parent: { entity: 'Orders', navigation: 'Items' } };

  it('stay with an order that was kept, and with a covered one that a poll finds empty', async () => {
    const { home, server, clock, sweep } = await loadedScenario({
      tables: ordersWithLines(40, true),
      settings: { entities: { Orders: { stamp: 'Modified' }, Lines } },
    });
    const { Orders, Lines: lines } = server.tables;
    Orders.delete(...range(1, 10));
    lines.rows = lines.rows.filter(({ OrderId }) => OrderId > 10);
    expectVerdict(await sweep(), 'refused');
    await home.approve('Orders', { keep: true });
    await home.sync({ entities: ['Orders'] });
    const run = await sweep();
    expectVerdict(run, 'ok');
    expect(lastRead(run, 'Lines')).toMatchObject({ archived: 30, deleted: 0 });

    clock.advance(DAY_MS);
    const archive = { column: 'Modified', before: '2026-02-01' };
    home.configure({
      name: 'erp',
      source: server.source(),
      entities: { Orders: { stamp: 'Modified', archive }, Lines },
    });
    await sweep();
    lines.rows = lines.rows.filter(({ OrderId }) => OrderId !== 11);
    Orders.update(11, {});
    expect(lastRead(await home.sync({ entities: ['Lines'] }))).toMatchObject({
      kind: 'incremental',
      archived: 3,
      deleted: 0,
    });
  });

  it("are not deleted while the order's copy is not there to ask", async () => {
    const Orders = { stamp: 'Modified', archive: { column: 'Modified', before: '2026-02-01' } };
    const { home, server } = await openScenario({
      tables: ordersWithLines(40, true),
      settings: { entities: { Orders, Lines } },
    });
    const sweep = () => home.sync({ sweep: true, entities: ['Lines'] });
    expectVerdict(await sweep(), 'ok');
    server.tables.Orders.delete(1);
    expect(expectVerdict(await sweep(), 'failed')).toContain('sync --entity orders');
  });
});

it('keeps the lines of an order that is archived halfway through their sweep', async () => {
  const entities = {
    Orders: { stamp: 'Modified', archive: { column: 'Modified', before: '2026-02-01' } },
    Lines: {
      parent: { entity: 'Orders', navigation: 'Items', on: { OrderId: 'Id' } },
      pageSize: 10,
    },
  };
  const tables = ordersWithLines(40, false);
  const { home, server } = await loadedScenario({ tables, settings: { entities } });
  const { Lines } = server.tables;
  server.on('page', async (_, answer) => {
    const reply = await answer();
    // The page ends with the first of its three lines.
    if (reply.rows?.at(-1)?.OrderId === 4)
      Lines.rows = Lines.rows.filter(({ OrderId }) => OrderId !== 4);
    return reply;
  });
  const sweep = async () => lastRead(await home.sync({ sweep: true, entities: ['Lines'] }));
  expect(await sweep()).toMatchObject({ archived: 2, deleted: 0 });
  expect(await sweep()).toMatchObject({ archived: 1, deleted: 0 });
});

describe('a certificate', () => {
  it('is refused for any covered row that the copy lacks, and for no other', async () => {
    const { home, Invoices, night, clock } = await loadedInvoices(ruled);
    const certify = async () => (await verifyOne(home, { archive: true })).archive;
    const spoilers = [
      () => Invoices.updateUnstamped(1, { Amount: '9.99' }),
      () => Invoices.update(2, { Amount: '9.99' }),
      () => Invoices.rows.push({ ...Invoices.get(3), Id: 101 }),
      () => Invoices.update(99, { Posted: '2026-01-01' }),
      () => Invoices.update(4, { Posted: '2026-02-01' }),
    ];
    for (const spoil of spoilers) {
      clock.advance(DAY_MS);
      spoil();
      expect(await certify()).toMatchObject({
        isCertified: false,
        obstacles: [expect.stringContaining('1 covered row')],
      });
      await night();
    }
    Invoices.updateUnstamped(90, { Amount: '9.99' });
    Invoices.update(91, { Amount: '9.99' });
    Invoices.delete(5, 92);
    expect(await certify()).toMatchObject({ isCertified: true, coveredRows: 40, obstacles: [] });

    Invoices.insert({ Id: 102, Posted: '2026-01-01', Amount: new Verbatim('"much"') });
    await night();
    expect(await certify()).toMatchObject({ isCertified: false });
  });

  it.each([
    [{ exclude: 'Currency' }, '`exclude`'],
    [{ select: ['Posted'] }, '`select`'],
    [{ filter: 'Id gt 0' }, '`filter`'],
    [{ count: 'none' }, 'Nothing proves'],
  ])('is refused with %o', async (more, cause) => {
    const { home } = await loadedInvoices({ ...ruled, ...more });
    expect(await verifyOne(home, { archive: true })).toMatchObject({
      verdict: 'exact',
      archive: { isCertified: false, obstacles: [expect.stringContaining(cause)] },
    });
  });

  it('is refused while the copy lacks a column, for a sample, and with no rule', async () => {
    const { home, Invoices, configure } = await loadedInvoices(ruled);
    Invoices.columns.Note = 'Edm.String';
    Invoices.updateUnstamped(1, { Note: 'New' });
    expect((await verifyOne(home, { archive: true })).archive?.isCertified).toBe(false);
    await expect(verifyOne(home, { archive: true, sample: 5 })).rejects.toThrow('--sample');
    configure({});
    await expect(verifyOne(home, { archive: true })).rejects.toThrow('No entity has an `archive`');
  });
});
