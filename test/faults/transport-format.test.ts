import { describe, expect, it } from 'vitest';
import { bodyJson } from '../../core/base/json.js';
import { failureOf, inTurn, overHttp, serve } from '../core/source/http/world.js';
import { openHome } from '../support/home.js';
import { doctor, init, problemsIn } from '../support/onboarding.js';
import {
  expectVerdict,
  openScenario,
  ordersTable,
  readObject,
  settingsFor,
} from '../support/scenario.js';

const ATOM = {
  headers: { 'content-type': 'application/atom+xml' },
  body: '<?xml version="1.0"?><feed><title>Orders</title></feed>',
};

describe('a service that sends JSON only for $format=json', () => {
  it.each([
    ['Atom', ATOM, 'inline'],
    ['406', { status: 406, body: '' }, 'path'],
    ['415', { status: 415, body: '' }, 'inline'],
  ])('and otherwise %s is copied with no setting', async (_, reply, count) => {
    const source = { paging: 'link', count };
    const { server, home, clock, sweep, expectAllExact } = await openScenario({
      tables: { Orders: ordersTable(25) },
      version: 'v2',
      maxPageSize: 10,
      source,
    });
    let plain = 0;
    server.use(({ url, options }, answer) => {
      const { $format, ...others } = options;
      expect(url.searchParams.getAll('$format').length).toBeLessThan(2);
      if (/\$(metadata|count)$/.test(url.pathname)) {
        return $format ? { status: 400, body: 'Not as JSON' } : answer();
      }
      if ($format === 'json') return answer({ options: others });
      plain++;
      return reply;
    });
    const startMs = clock.nowMs();
    expectVerdict(await home.sync(), 'ok');
    expect([plain, clock.nowMs()]).toEqual([1, startMs]);
    server.tables.Orders.delete(server.tables.Orders.rows[3]);
    expectVerdict(await sweep(), 'ok');
    await expectAllExact();
    expect(problemsIn(await doctor(settingsFor(server, { source }), clock))).toEqual([]);
    expect(Object.keys((await init(server.url)).written.entities)).toEqual(['Orders']);
    expect(server.requests.filter(({ status }) => status === 400)).toEqual([]);
  });

  it.each([
    '<!DOCTYPE html><form>',
    '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><form/></html>',
  ])('is not suspected behind the sign-in page %s', async (body) => {
    const { get, seen } = await overHttp(inTurn({ body }, {}));
    await get();
    expect(seen.map(({ url }) => url)).toEqual(['/Orders', '/Orders']);
  });

  it('is not remembered where the option is refused, nor tried on REST', async () => {
    const { get, seen } = await overHttp(inTurn(ATOM, { status: 400 }, {}));
    await get();
    expect(seen.map(({ url }) => url)).toEqual(['/Orders', '/Orders?%24format=json', '/Orders']);

    const rest = await overHttp(inTurn(ATOM), () => ({ protocol: 'rest', attempts: 2 }));
    await failureOf(rest.get());
    expect(rest.seen.map(({ url }) => url)).toEqual(['/Orders', '/Orders']);
  });
});

describe('a declared charset', () => {
  const typed = (charset: string) => ({ 'content-type': `application/json; charset=${charset}` });
  const quoted = (...bytes: number[]) => Buffer.from([0x22, ...bytes, 0x22]);
  const read = async (charset: string, body: Buffer) => {
    const served = await overHttp(inTurn({ headers: typed(charset), body }));
    return bodyJson((await served.get('Orders', { parse: () => {} })).response);
  };

  it.each([
    ['ISO-8859-1', quoted(0x4d, 0xfc, 0xc3, 0xa9), 'MüÃ©'],
    ['"windows-1252"', quoted(0x80, 0x92), '€’'],
    ['iso-8859-15', quoted(0xa4), '€'],
    ['windows-1251', quoted(0xd0, 0xb0), 'Р°'],
    ['Shift_JIS', quoted(0x95, 0x5c), '表'],
    ['utf-16', Buffer.from('"a"', 'utf16le'), 'a'],
    ['UTF-16', Buffer.from('\uFEFF"é"', 'utf16le').swap16(), 'é'],
    ['ISO-8859-1', Buffer.from('"Müller 東"'), 'Müller 東'],
    ['utf-16', Buffer.from('"Müller"'), 'Müller'],
    ['binary', Buffer.from('"Müller"'), 'Müller'],
  ])('%s gives the text of case %#', async (charset, body, text) => {
    expect(await read(charset, body)).toBe(text);
  });

  it.each([
    ['utf-8', 'is not UTF-8 text'],
    ['Shift_JIS', 'is not Shift_JIS text'],
    ['cp850', 'unknown charset cp850'],
  ])('%s never has bad bytes replaced', async (charset, message) => {
    await expect(read(charset, quoted(0x81))).rejects.toThrow(message);
  });

  it('is kept with the bytes as served, so that a rebuild reads them alike', async () => {
    const body = Buffer.from('[{"id":1,"name":"Müller"}]', 'latin1');
    const { url } = await serve(inTurn({ headers: typed('ISO-8859-1'), body }));
    const people = { key: 'id', columns: { id: 'int', name: 'string' } };
    const source = { url, protocol: 'rest', rest: { paging: { type: 'none' } } };
    const home = await openHome({ name: 'crm', source, entities: { people } });
    for (const run of [() => home.sync(), () => home.rebuild()]) {
      expectVerdict(await run(), 'ok');
      expect(await home.query('select name from people')).toEqual([{ name: 'Müller' }]);
    }
    const stored = await Promise.all(
      (await home.listObjects('raw/')).map((key) => readObject(home, key)),
    );
    expect(stored.some((bytes) => bytes.includes(body))).toBe(true);
  });
});
