import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { proxyOptions } from '../../../../core/source/http/network.js';
import { escapedJson, markersIn, SPELLINGS } from '../../../support/echoes.js';
import { failureOf, type Handler, inTurn, realHttp, serve, World } from './world.js';

const MARKER = 'Zq7x4Kv9m2Tw';
const BEARER = { type: 'bearer' };
const OAUTH = { type: 'oauth2-client-credentials', tokenUrl: 'https://erp.test/token' };

function open(auth: object, credentials: object, handler: Handler) {
  const world = new World({ auth });
  Object.assign(world.credentials, credentials);
  const start = () => world.worker(world.inProcess(handler));
  return { world, start, get: start() };
}

const textOf = ({ response }: any) => Buffer.from(response.body).toString();
const optionOf = (url: string, name: string) => new URL(url).searchParams.get(name);

describe('a secret that a reply echoes', () => {
  it('is gone in any spelling, and all around it stays as served', async () => {
    const odd = fc.string({ unit: fc.constantFrom(...'aZ0+/=&%<>"\\ ?#~_-ä€'), maxLength: 6 });
    const spelling = fc.constantFrom(...Object.values(SPELLINGS));
    const json = fc.constantFrom(JSON.stringify, escapedJson);
    const property = fc.asyncProperty(
      odd,
      odd,
      spelling,
      json,
      async (head, tail, spell, write) => {
        const token = head + MARKER + tail;
        const body = write({
          before: 'Müller & 100%25',
          echo: `(${spell(token)})`,
          after: 'a\\u0041',
        });
        expect(markersIn(body, [MARKER])).toEqual([MARKER]);
        const fetched = await open(BEARER, { token }, inTurn({ body })).get();
        expect(markersIn(textOf(fetched), [MARKER])).toEqual([]);
        expect(fetched.value).toMatchObject({ before: 'Müller & 100%25', after: 'a\\u0041' });
      },
    );
    await fc.assert(property, { seed: 13, numRuns: 400 });
  });

  it.each(['utf-16le', 'latin1'] as const)('is gone from a body in %s', async (charset) => {
    const password = `ä${MARKER}`;
    const body = Buffer.from(JSON.stringify({ name: 'Müller', echo: password }), charset);
    const headers = { 'content-type': `application/json; charset=${charset}` };
    const { get } = open({ type: 'basic' }, { password }, inTurn({ body, headers }));
    const parse = (reply: any) => JSON.parse(new TextDecoder(reply.charset).decode(reply.body));
    const { value } = await get('Orders', { parse });
    expect(value).toEqual({ name: 'Müller', echo: 'REDACTED@password_' });
  });

  it.each([
    ['set-cookie', `SAP_SESSIONID_A_100=${MARKER}%3d; path=/`],
    ['x-csrf-token', `${MARKER}=`],
  ])('may be one that it hands out itself, in %s', async (name, value) => {
    const body = { next: `Orders?s=${MARKER}%3D` };
    const { get, world } = open(BEARER, {}, inTurn({ headers: { [name]: value }, body }));
    const fetched = await get();
    expect(textOf(fetched)).not.toContain(MARKER);
    await get(fetched.value.next);
    expect(optionOf(world.sent[1].url, 's')).toBe(`${MARKER}=`);
  });

  it('is gone without the space that was pasted after it', async () => {
    const { get } = open(BEARER, { token: `${MARKER} ` }, inTurn({ body: [MARKER] }));
    expect((await get()).value).toEqual(['REDACTED@token_']);
  });

  it("may be the proxy's password", async () => {
    const proxy = await serve(({ headers }) => ({
      status: 403,
      body: `Denied: ${headers['proxy-authorization']}, which is me:${MARKER}@`,
    }));
    const { url } = await serve(inTurn({}));
    const httpProxy = proxy.url.replace('//', `//me:${MARKER}%40@`);
    const { message } = await failureOf(new World({ url }).worker(realHttp({ httpProxy }))());
    expect(message).toContain('Denied: Basic REDACTED, which is me:REDACTED');
  });

  it('may be a key that is given as the user name', async () => {
    const username = `key_${MARKER}`;
    const { get } = open(
      { type: 'basic' },
      { username, password: 'X' },
      inTurn({ body: [username, 'X'] }),
    );
    expect((await get()).value).toEqual(['REDACTED@user_', 'X']);
  });
});

describe('a link that needs its token', () => {
  const base64 = (token: string) => Buffer.from(`{"t":"${token}","page":2}`).toString('base64');
  const WAYS: Record<string, (token: string) => string> = {
    'in an option': (token) => token,
    'in a link within it': (token) => `/next?access_token=${encodeURIComponent(token)}`,
    'in base64': base64,
    'in hex': (token) => Buffer.from(token).toString('hex'),
  };

  it.each(Object.keys(WAYS))('%s gets the token of a later process', async (way) => {
    const tokens = [`+${MARKER}/=`, '/renewed+7a8b9='];
    let issued = 0;
    const { world, start } = open(OAUTH, {}, ({ method }) => {
      if (method === 'POST') return { body: { access_token: tokens[issued++] } };
      const cursor = WAYS[way](tokens[issued - 1]);
      return { body: escapedJson({ link: `Orders?c=${encodeURIComponent(cursor)}`, cursor }) };
    });
    const first = await start()();
    expect(markersIn(textOf(first), [MARKER])).toEqual([]);
    const later = start();
    for (const path of [first.value.link, `Orders?c=${encodeURIComponent(first.value.cursor)}`]) {
      await later(path);
      expect(optionOf(world.sent.at(-1)?.url ?? '', 'c')).toBe(WAYS[way](tokens[1]));
    }
  });

  it.each(['api_key', 'k'])('gets a key that goes in a header back as %s', async (name) => {
    const link = `Orders?status=REDACTED&${name}=${MARKER}`;
    const { get, world } = open(
      { type: 'api-key' },
      { apiKey: MARKER },
      inTurn({ body: { link } }),
    );
    const { value } = await get();
    expect(value.link).not.toContain(MARKER);
    await get(value.link);
    expect(world.sent[1].url).toBe(`https://erp.test/odata/${link}`);
  });

  it('cannot draw out a secret that only the token server is sent', async () => {
    const { get, world } = open(
      OAUTH,
      { clientSecret: MARKER },
      inTurn({ body: { access_token: 't' } }),
    );
    await get('Orders?a=REDACTED@clientSecret_&b=REDACTED@basic_&c=REDACTED@password_');
    expect(markersIn(world.sent[1].url, [MARKER])).toEqual([]);
  });
});

describe.each(['1', 'true', 'name', 'admin', 'Berlin', 'password', '12345678', 'Summer2024'])(
  'the guessable secret %s',
  (word) => {
    const auth = { type: 'basic', apiKey: { query: 'k' } };
    const credentials = { password: word, apiKey: word };

    it('stays in rows that hold it by chance', async () => {
      const row = { id: 12345678, name: word, key: word, token: word, secret: true, rank: 1 };
      const more = {
        url: `/shop?city=${word}`,
        note: `Basic ${word}, ${word}.`,
        file: btoa(`${word} text`),
      };
      const body = JSON.stringify({ value: [row, more] });
      const headers = { link: `<Orders?page=${word}>; rel=next` };
      const fetched = await open(auth, credentials, inTurn({ body, headers })).get();
      expect([textOf(fetched), fetched.response.headers]).toEqual([body, headers]);
    });

    it('goes where it stands as a credential, and from errors', async () => {
      const echoes = [
        `?k=${word}`,
        `?a=b&pwd=${word}`,
        `https://me:${word}@erp`,
        { password: word },
      ];
      const refusal = { status: 400, body: { message: `Not for ${word}, etl` } };
      const replies = inTurn({ body: escapedJson(echoes) }, refusal);
      const { get } = open(auth, { ...credentials, username: 'etl' }, replies);
      const mark = 'REDACTED@apiKey_';
      expect((await get()).value).toEqual([
        '?k=REDACTED',
        '?a=b&pwd=REDACTED',
        `https://me:${mark}@erp`,
        { password: mark },
      ]);
      expect((await failureOf(get())).message).toContain('(Not for REDACTED, etl)');
    });
  },
);

it("keeps in rows the user's name, and what a login's other cookies say", async () => {
  const employee = '5d1c7a52-9b1e-4c47-8a11-0f3e6b2d9c84';
  const cookies = [
    `SID=${MARKER}`,
    'CompanyDB=PLANT_2B_4C_EUROPE',
    `emp=${employee}`,
    'auth=Employee',
  ];
  const row = ['erp-reader', 'PLANT_2B_4C_EUROPE', employee, 'Employee'];
  const login = { headers: { 'set-cookie': cookies.join('\n') } };
  const replies = inTurn(login, { body: [...row, MARKER] });
  const { get } = open({ type: 'session-cookie' }, { password: 'erp-reader' }, replies);
  expect((await get()).value).toEqual([...row, expect.stringMatching(/^REDACTED@cookie\w+$/)]);
});

it('reaches any loopback address directly, so that no proxy sees its credentials', () => {
  const { source } = new World({ url: 'http://127.0.0.2:8000', auth: BEARER });
  const { noProxy } = proxyOptions(source, { HTTP_PROXY: 'proxy.test:8080' });
  expect(noProxy?.split(',')).toContain('127.0.0.2');
});
