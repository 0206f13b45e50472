import { describe, expect, it } from 'vitest';
import { LimitExceeded } from '../../../../core/base/errors.js';
import { UnreadableBody } from '../../../../core/base/exchange.js';
import { open, reply, SERVICE, things } from '../support.js';

const { collection } = open(things(), { entity: { countLimit: 5000 } });
const rows = [{ Id: 1 }];
const next = `${SERVICE}/Things?$skiptoken=1`;

describe('pages', () => {
  it.each([
    { value: rows, '@odata.nextLink': next },
    { value: rows, '@nextLink': next },
    { value: rows, 'odata.nextLink': next },
    { d: { results: rows, __next: next } },
    { d: rows, __next: next },
  ])('reads %j', (body) => {
    expect(collection.parsePage(reply(body))).toEqual({ rows, next });
  });

  it.each([
    ['HTML', '<html>Sign in</html>'],
    ['nothing', ''],
    ['half a page', '{"value":[{"Id":1},{"Id'],
    ['half a page of long numbers', '{"value":[{"Id":9007199254740993},'],
    ['an error', { error: { code: '1', message: 'Down' } }],
    ['an error after rows', { value: rows, error: { message: { value: 'Down' } } }],
    ['rows that are not objects', { value: [1] }],
    ['a long number as a row', '{"value":[9007199254740993]}'],
    ['no rows', { value: null }],
    ['a bare list', []],
    ['a link that is no text', { value: rows, '@odata.nextLink': {} }],
    ['a link that is no address', { value: rows, '@odata.nextLink': 'http://[' }],
    ['Latin-1', Buffer.from('{"value":[{"Name":"é"}]}', 'latin1')],
  ])('never takes %s for a page', (_, body) => {
    expect(() => collection.parsePage(reply(body))).toThrow(UnreadableBody);
  });

  it('refuses nesting that would overflow the parser', () => {
    const deep = `${'['.repeat(200_000)}9007199254740993${']'.repeat(200_000)}`;
    expect(() => collection.parsePage(reply(`{"value":[{"Id":${deep}}]}`))).toThrow(LimitExceeded);
  });
});

describe('next links', () => {
  const token = "?$skiptoken=%3Ca%20b=%2522'x'%2f+|";

  it.each([
    [`${SERVICE}/Things`, 'Things', 'Things'],
    ['http://internal:8080/odata/Things', 'Things', 'Things'],
    ['http://internal/sap/hidden/Things', 'Things', 'Things'],
    ['https://erp.example.com/hidden/Things', 'Things', 'Things'],
    ['https://user:secret@internal/odata/Things', 'Things', 'Things'],
    ['//internal/odata/Things', 'Things', 'Things'],
    ['/odata/Things', 'Things', 'Things'],
    ['Things', 'Things', 'Things'],
    ['', 'Things', 'Things'],
    ['http://internal/odata/snapshots/7/Things', 'Things', 'snapshots/7/Things'],
  ])('moves %s onto the service and leaves its query alone', (target, path, expected) => {
    const page = reply({ value: rows, '@odata.nextLink': target + token });
    const moved = open(things(), { entity: { path } }).collection.parsePage(page).next;
    expect(moved).toBe(`${SERVICE}/${expected}${token}`);
    expect(collection.pageRequest({}, { by: 'link', next: moved })?.url).toBe(moved);
  });

  it('adds a fixed option that a link dropped, and only then', () => {
    const scoped = open(things(), { source: { query: { 'cross-company': 'true' } } }).collection;
    for (const link of [next, `${next}&cross-company=true`]) {
      expect(scoped.pageRequest({}, { by: 'link', next: link })?.url).toBe(
        `${next}&cross-company=true`,
      );
    }
  });
});

describe('counts', () => {
  const [inline, byPath] = collection.counters;
  const capped = { '@Microsoft.Dynamics.CRM.totalrecordcountlimitexceeded': true };

  it.each([
    [{ value: rows, '@odata.count': 4999 }, 4999],
    [{ value: [], '@odata.count': '0' }, 0],
    [{ value: rows, 'odata.count': '7' }, 7],
    [{ d: { results: rows, __count: '7' } }, 7],
    [{ value: rows }, undefined],
    [{ value: rows, '@odata.count': 5000 }, undefined],
    [{ value: rows, '@odata.count': 500, ...capped }, undefined],
    [{ value: rows, '@odata.count': -1 }, undefined],
    [{ value: rows, '@odata.count': 0 }, undefined],
  ])('reads %j as %s', (body, count) => {
    expect(inline.parse(reply(body))).toBe(count);
  });

  it('reads a bare count, and tells a missing route from a broken reply', () => {
    const counts = ['\uFEFF830\r\n', '5000', { value: rows }].map((body) =>
      byPath.parse(reply(body)),
    );
    expect(counts).toEqual([830, undefined, undefined]);
    for (const body of ['', '<html>', { error: { message: 'Down' } }]) {
      expect(() => byPath.parse(reply(body))).toThrow(UnreadableBody);
    }
  });
});
