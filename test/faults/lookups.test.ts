import { describe, expect, it } from 'vitest';
import { expectVerdict, lastRead, loadedScenario, ordersTable } from '../support/scenario.js';
import { found, verifyOne } from '../support/verify.js';
import { type DealsOptions, deal, deals, loadedDeals } from './deals.js';
import type { Reply } from './deals-api.js';
import { expectAlarm, expectSameAfterRebuild, expectVerifyToAgree } from './expectations.js';

function loaded(lookup: object = {}, options: DealsOptions = {}) {
  const rest = { lookup: { type: 'path', ...lookup } };
  return loadedDeals({ rows: deals(30), isCounted: true, rest, ...options });
}

/** Deal 7 is deleted, and its address gives `reply`. */
async function afterDelete(reply: Reply, lookup?: object, options?: DealsOptions) {
  const scenario = await loaded(lookup, options);
  scenario.api.delete(7);
  scenario.api.on('lookup', ({ id }, answer) => (id === 7 ? reply : answer()));
  return scenario;
}

describe('a deleted row leaves at the first sweep', () => {
  it.each<[string, Reply, object?]>([
    ['a stub marked `deleted`', { body: { id: 7, deleted: true } }],
    [
      'the whole row, marked as `gone` says',
      { body: deal(7, { binned: true }) },
      { gone: '/binned' },
    ],
    ['the whole row, marked in letters', { body: deal(7, { deleted: 'Y' }) }],
    ['the survivor of a merge', { body: deal(8) }],
    ['410', { status: 410, body: { message: 'Gone' } }],
    ['null', { body: null }],
  ])('where its address answers with %s', async (_, reply, lookup) => {
    const { api, home, sweep, expectCopy } = await afterDelete(reply, lookup);
    const run = await sweep();
    expectVerdict(run, 'ok');
    expect(lastRead(run)).toMatchObject({ deleted: 1, nearMisses: 0 });
    await expectCopy();
    await expectSameAfterRebuild({ home, source: api }, 'deals');
  });

  it('where a batch answers with a stub for it', async () => {
    const { api, sweep, expectCopy } = await loaded({ type: 'batch', parameter: 'ids' });
    api.delete(7);
    api.on('batch', ({ query, rows }, answer) =>
      answer(
        query.ids?.split(',').includes('7') ? { rows: [...rows, { id: 7, deleted: true }] } : {},
      ),
    );
    expectVerdict(await sweep(), 'ok');
    await expectCopy();
  });

  it('where its OData address answers with the survivor of a merge', async () => {
    const { server, sweep, expectAllExact } = await loadedScenario({
      tables: { Orders: ordersTable(30) },
      source: { lookup: 'key' },
    });
    server.tables.Orders.delete(7);
    server.on('lookup', async (_, answer) => {
      const reply = await answer();
      return reply.status === 404 ? { row: server.tables.Orders.get(8) } : reply;
    });
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
  });

  it('and until then verify calls it extra, whatever its stub says', async () => {
    const { home } = await afterDelete({ body: { id: 7, deleted: true } });
    expect(found(await verifyOne(home))).toEqual(['extra 7']);
  });
});

it('takes a lookup that answers with another company for one that gives no answer', async () => {
  const { columns, rows, stamp } = ordersTable(30);
  const companies = ['north', 'south'];
  const Orders = {
    columns: { Company: 'Edm.String', ...columns },
    key: ['Company', 'Id'],
    stamp,
    rows: companies.flatMap((Company) => rows.map((row) => ({ ...row, Company }))),
  };
  const source = { companyColumn: 'Company', companies, lookup: 'filter' };
  const { server, sweep, expectAllExact } = await loadedScenario({ tables: { Orders }, source });
  server.tables.Orders.delete(['south', 7]);
  server.on('lookup', (_, answer) => answer({ filter: undefined }));
  expect(expectVerdict(await sweep(), 'degraded', 'deletes-unconfirmed')).toContain(
    'another company',
  );
  expectVerdict(await sweep(), 'ok');
  await expectAllExact();
});

it.each([{ deleted: 'N' }, { deleted_at: '0001-01-01T00:00:00Z' }])(
  'trusts a lookup whose live rows carry %j',
  async (mark) => {
    const { api, sweep, expectCopy } = await loaded();
    api.on('lookup', (_, answer) => {
      const reply = answer();
      return reply.status ? reply : { body: { ...reply.body, ...mark } };
    });
    api.delete(7);
    expectVerdict(await sweep(), 'ok');
    await expectCopy();
  },
);

describe('a lookup with no usable answer does no worse than none', () => {
  const DENIED = { status: 403, body: { message: 'No access to this record' } };

  it.each<[string, Reply]>([
    ['403', DENIED],
    ['a page that is no JSON', { body: '<html>Oops</html>' }],
    ['a stub whose mark is unknown', { body: { id: 7, voided: true } }],
    ['an error sent as 200', { body: { code: 'E42', message: 'Cannot load the record' } }],
  ])('so two counted sweeps delete the row: %s', async (_, reply) => {
    const { sweep, expectCopy } = await afterDelete(reply);
    await sweep();
    expectVerdict(await sweep(), 'ok');
    await expectCopy();
  });

  it('so with no count, approval deletes the row', async () => {
    const { home, sweep, expectCopy } = await afterDelete(DENIED, {}, { isCounted: false });
    expectAlarm(await sweep());
    await expectCopy(deals(30));
    await home.approve('deals');
    expectVerdict(await sweep(), 'ok');
    await expectCopy();
  });
});

describe('a live row that the list lacks', () => {
  it.each<[string, Reply]>([
    ['is down', { status: 503, body: { message: 'Try later' } }],
    ['calls every row deleted', { body: { deleted: true } }],
  ])('stays through two sweeps where the lookup %s', async (_, reply) => {
    const { api, sweep, expectCopy } = await loaded();
    api.unlist(7);
    api.on('lookup', () => reply);
    expectAlarm(await sweep());
    expectAlarm(await sweep());
    await expectCopy();
  });

  it.each<[string, object]>([
    ['fewer members', { id: 7, name: 'Deal 7' }],
    ['its values one level down', { id: 7, properties: deal(7) }],
    ['a deleted flag that is false', deal(7, { deleted: false })],
  ])('keeps its values where the lookup has %s', async (_, body) => {
    const { api, home, sweep, expectCopy } = await loaded();
    const stop = api.unlist(7);
    api.on('lookup', ({ id }, answer) => (id === 7 ? { body } : answer()));
    await sweep();
    await expectCopy();
    await expectSameAfterRebuild({ home, source: api }, 'deals');
    stop();
    expectVerdict(await sweep(), 'ok');
    await expectVerifyToAgree(home);
  });

  it('keeps its values where the lookup shows every row in other units', async () => {
    const { api, sweep, expectCopy } = await loaded();
    api.unlist(7);
    api.on('lookup', ({ rows }, answer) =>
      answer({ rows: rows.map((row) => ({ ...row, amount: row.amount * 100 })) }),
    );
    expectAlarm(await sweep());
    await expectCopy();
  });

  it('stays with no lookup, through busy sweeps that each fall a row short of both counts', async () => {
    const { api, home, sweep } = await loadedDeals({ rows: deals(30), isCounted: true });
    let hasGrown = false;
    api.on('list', ({ rows, start }, answer) => {
      const { body } = answer({ rows: rows.filter(({ id }) => id !== 7) });
      const total = rows.length + Number(hasGrown);
      hasGrown ||= start >= 20;
      return { body: { ...body, total } };
    });
    for (let sweeps = 0; sweeps < 3; sweeps++) {
      hasGrown = false;
      expectAlarm(await sweep());
    }
    expect(await home.query('SELECT id FROM deals WHERE id = 7')).toHaveLength(1);
  });

  it('is not taken for deleted where what was not found is the backend', async () => {
    const { api, sweep, expectCopy } = await loaded();
    const body = { success: false, message: 'Backend shard not found' };
    api.unlist(7);
    api.on('lookup', ({ id }, answer) => (id === 7 ? { body } : answer()));
    expectVerdict(await sweep(), 'degraded', 'deletes-unconfirmed');
    await expectCopy();
  });

  it('stays where the lookup answers every key with the same row', async () => {
    const { api, sweep, expectCopy } = await loaded({}, { isCounted: false });
    api.unlist(7);
    api.on('lookup', () => ({ body: deal(1) }));
    expectAlarm(await sweep());
    await expectCopy();
  });

  it.each([
    ['no lookup', {}],
    ['a lookup that is refused', { lookup: { type: 'path' } }],
  ])('stays while sweeps fall short of their count, with %s', async (_, rest) => {
    const { api, sweep, expectCopy } = await loaded({}, { rest, entity: { pageSize: 100 } });
    api.on('lookup', ({ id }, answer) => (id === 30 ? { status: 403, body: {} } : answer()));
    api.on('list', (_, answer) => {
      const { body } = answer();
      return { body: { ...body, data: body.data.filter(({ id }) => id !== 30) } };
    });
    for (const _ of [1, 2, 3]) expect(expectAlarm(await sweep())).not.toContain('approve');
    await expectCopy();
  });

  it('is not called right by verify where the lookup shows only part of it', async () => {
    const { api, home } = await loaded();
    api.unlist(7);
    api.on('lookup', ({ id }) => ({ body: { id, name: `Deal ${id}` } }));
    expect(await verifyOne(home)).toMatchObject({
      verdict: 'inconclusive',
      completeness: 'unproven',
      undecided: 1,
    });
  });

  it('degrades the run at once where a refused sweep lacked it too', async () => {
    const { api, home, sweep, expectCopy } = await loaded();
    for (const id of [7, 8, 9]) api.unlist(id);
    expectVerdict(await sweep(), 'refused');
    await home.approve('deals');
    expect(expectVerdict(await sweep(), 'degraded', 'short-sweep')).toContain('gone');
    await expectCopy();
  });

  it('is a near miss once, and degrades the run when it comes back', async () => {
    const { api, sweep, expectCopy } = await loaded();
    api.unlist(7);
    const first = await sweep();
    expectVerdict(first, 'ok');
    expect(lastRead(first).nearMisses).toBe(1);
    expectVerdict(await sweep(), 'degraded');
    await expectCopy();
  });
});
