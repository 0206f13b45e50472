import { describe, expect, it } from 'vitest';
import { UnreadableBody } from '../../../../core/base/exchange.js';
import { parseJson } from '../../../../core/base/json.js';
import { proposeColumns } from '../../../../core/source/protocols/rest/propose.js';
import { open, queryOf, reply, SERVICE } from '../support.js';

function openRest(rest: object, entity: object = {}, company?: string) {
  return open(undefined, {
    source: { rest: { rows: '/data', paging: { type: 'none' } } },
    entity: { key: 'id', columns: { id: 'string', at: 'timestamp' }, rest, ...entity },
    company,
  });
}

const data = [{ id: 'a' }];

describe('settings', () => {
  const composite = { key: ['id', 'at'] };

  it.each([
    [{}, { columns: undefined }, '.columns: a REST source does not describe'],
    [{}, { key: undefined }, 'Set `key`'],
    [{}, { key: 'ID' }, 'Did you mean id?'],
    [{}, { stamp: 'at' }, '.rest.since'],
    [{}, { filter: "status eq 'open'" }, 'write query parameters'],
    [{}, { companies: ['a'], companyColumn: 'id' }, 'Put {company} in'],
    [{ rows: 'data' }, {}, 'JSON pointer'],
    [{ paging: { type: 'key', parameter: 'after' } }, composite, 'a key of one part'],
    [{ lookup: { type: 'path' } }, composite, 'a key of one part'],
    [{ lookup: { type: 'path', path: 'x/{id}' } }, composite, 'put {at}'],
    [{ lookup: { type: 'path', path: 'x/{Id}' } }, {}, 'Did you mean id?'],
  ])('refuses %j with %j', (rest, entity, message) => {
    expect(() => openRest(rest, entity)).toThrow(message);
  });

  it('does not guess that a list has one page', () => {
    const entity = { key: 'id', columns: { id: 'int' } };
    expect(() => open(undefined, { entity })).toThrow('.rest.paging');
  });
});

describe('rows', () => {
  it('reads nested members, epoch times and the members left over', () => {
    const columns = { id: 'string', at: 'timestamp', '/a/b~1c/0': 'int', '*': 'json' };
    const { collection, schema } = openRest({ times: 'epoch-seconds' }, { columns });
    const row = { id: 'x', at: -0.000001, a: { 'b/c': [5] }, 'me@example.com': 1 };
    expect(schema.columns[2].name).toBe('a_b_1c_0');
    expect(collection.parsePage(reply({ data: [row] })).rows[0]).toMatchObject({
      at: '1969-12-31T23:59:59.999999Z',
      '/a/b~1c/0': 5,
      '*': { a: row.a, 'me@example.com': 1 },
    });
  });

  it('takes null and status 204 as no rows', () => {
    const { collection } = openRest({});
    expect(collection.parsePage(reply({ data: null, errors: [] })).rows).toEqual([]);
    expect(collection.parsePage(reply('', { status: 204 })).rows).toEqual([]);
  });

  it.each([
    ['<html>', 'HTML'],
    [{ items: data }, 'rest: { rows: /items }'],
    [{ data: [1] }, 'not objects'],
    [{ data: null, errors: [{ message: 'Down' }] }, 'an error'],
    [{ data: [], error: 'Down' }, 'an error'],
    [{ data, next: { after: 1 } }, 'no cursor or link at /next'],
    [{ data, more: true }, 'says more rows follow'],
  ])('never takes %j for a page', (body, message) => {
    const { collection } = openRest({ paging: { type: 'cursor', next: '/next', more: '/more' } });
    expect(() => collection.parsePage(reply(body))).toThrow(UnreadableBody);
    expect(() => collection.parsePage(reply(body))).toThrow(message);
  });
});

describe('requests', () => {
  it('keeps every digit of a cursor, and stops when told that no more follow', () => {
    const { collection } = openRest({ paging: { type: 'cursor', next: '/next', more: '/more' } });
    const { next } = collection.parsePage(reply('{"data":[],"next":9007199254740993}'));
    expect(queryOf(collection.pageRequest({}, { by: 'link', next })).cursor).toBe(
      '9007199254740993',
    );
    expect(collection.parsePage(reply({ data, next: 'x', more: false })).next).toBeUndefined();
    expect(collection.pageRequest({}, { by: 'link', skipRows: 1 })).toBeUndefined();
  });

  it('finds the next link among others in the header, and brings it home', () => {
    const { collection } = openRest({ paging: { type: 'link' } });
    const link = '<?p=1>; rel=prev; title="<a>, b"\n<http://inner/Things?p=a,b>; rel="last next"';
    const { next } = collection.parsePage(reply({ data }, { headers: { link } }));
    expect(next).toBe(`${SERVICE}/Things?p=a,b`);
  });

  it.each([
    ['iso', '2026-01-01T00:00:01Z'],
    ['epoch-seconds', '1767225601'],
    ['epoch-ms', '1767225601000'],
  ])('asks for changes in %s', (times, after) => {
    const { collection } = openRest({ since: 'after', times }, { stamp: 'at' });
    const selection = { stampedFromMs: Date.parse('2026-01-01T00:00:01.900Z') };
    expect(queryOf(collection.pageRequest(selection, { by: 'link' }))).toEqual({ after });
  });

  it("carries the entity's options, filter and company to its count and lookup", () => {
    const { collection } = openRest(
      {
        count: { path: 'count', at: '/n' },
        lookup: { type: 'batch', parameter: 'id', repeat: true },
      },
      { path: 'things?f=a&f=b', filter: 'firm={company}', companies: ['x&y'], countLimit: 9 },
      'x&y',
    );
    const [counter] = collection.counters;
    expect(counter.request({}).url).toBe(`${SERVICE}/count?f=a&f=b&firm=x%26y`);
    expect([8, 9, null].map((n) => counter.parse(reply({ n })))).toEqual([8, undefined, undefined]);
    expect(
      collection.lookups[0].request([
        ['x&y', '1'],
        ['x&y', '2,3'],
      ]).url,
    ).toBe(`${SERVICE}/things?f=a&f=b&firm=x%26y&id=1&id=2%2C3`);
  });

  it('never asks for a key that the route would take for something else', () => {
    const [byPath] = openRest({ lookup: { type: 'path' } }).collection.lookups;
    const [batched] = openRest({ lookup: { type: 'batch', parameter: 'ids' } }).collection.lookups;
    expect(byPath.group([['..'], [''], [null], ['a/b'], ['a#b?{company}']])).toEqual([
      [['a#b?{company}']],
    ]);
    expect(byPath.request([['a#b?{company}']]).url).toBe(`${SERVICE}/Things/a%23b%3F%7Bcompany%7D`);
    expect(() => byPath.parse(reply({ message: 'ok' }))).toThrow(UnreadableBody);
    expect(batched.group([['a,b'], ['c']])).toEqual([[['c']]]);
    expect(batched.canJoin([['c']], ['a,b'])).toBe(false);
  });

  it("offers no lookup by path under a filter, which one row's path cannot apply", () => {
    const { collection } = openRest({ lookup: { type: 'path' } }, { filter: 'status=open' });
    expect(collection.lookups).toEqual([]);
  });

  it('reads a deleted-records route as pages of keys', () => {
    const deleted = { path: 'bin', rows: '/gone', key: '/record/id', since: 'from' };
    const { collection } = openRest({ deleted, paging: { type: 'offset' } });
    const request = collection.deleted?.pageRequest(
      { stampedFromMs: 0 },
      { by: 'offset', skipRows: 2 },
    );
    expect(request?.url).toBe(`${SERVICE}/bin?from=1970-01-01T00%3A00%3A00Z&offset=2`);
    const page = collection.deleted?.parsePage(
      reply({ gone: [{ id: 'log-1', record: { id: 'a' } }, 'b'] }),
    );
    expect(page?.rows.map(({ id }) => id)).toEqual(['a', 'b']);
  });
});

it('proposes the narrowest types that hold a sample exactly', () => {
  const rows = parseJson(`[
    {"id":9007199254740993,"zip":"01234","price":1,"ratio":0.30000000000000004,"on":true,"tags":[],
     "day":"2026-01-01","at":"2026-01-01T00:00:00Z","mixed":1,"unset":null,"long":0.12345678901234567890123},
    {"id":2,"price":2.5,"day":"","at":"2026-01-02","mixed":"a","late":"x"}]`);
  expect(proposeColumns(rows as any)).toEqual({
    id: 'bigint',
    zip: 'string',
    price: 'decimal(38,0)',
    ratio: 'double',
    on: 'boolean',
    tags: 'json',
    day: 'date',
    at: 'timestamp',
    mixed: 'string',
    unset: 'string',
    long: 'decimal(38,0)',
    late: 'string',
  });
});
