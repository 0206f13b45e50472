import { describe, expect, it } from 'vitest';
import { parseEntity, parseFeed } from '../../core/source/protocols/odata/replies.js';
import { CREDENTIALS, failureOf, inTurn, overHttp } from '../core/source/http/world.js';

const WHY = `No rights for ${CREDENTIALS.token}`;
const SHOWN = 'No rights for REDACTED';
const outer = { code: 'X', message: 'An error has occurred.' };
const bearer = () => ({ auth: { type: 'bearer' }, attempts: 1 });

const ODATA_ERRORS = [
  { error: { ...outer, innererror: { message: WHY, stacktrace: 'at Frame' } } },
  { error: { ...outer, innererror: { internalexception: { innererror: { message: WHY } } } } },
  { error: { ...outer, details: [{ code: 'Y', message: WHY }] } },
  { error: { message: { value: 'Failed' }, innererror: { errordetails: [{ message: WHY }] } } },
  { 'odata.error': { message: { lang: 'en', value: WHY } } },
  { errors: [{ title: 'Forbidden', detail: WHY }] },
  { error: WHY },
];
const XML_ERROR = `<?xml version="1.0"?><m:error xmlns:m="m"><m:message xml:lang="en">${'Long. '.repeat(200)}</m:message><m:innererror><m:stacktrace>at Frame</m:stacktrace><m:message>${WHY}</m:message></m:innererror></m:error>`;

describe("the source's own reason", () => {
  it.each(
    [
      ...ODATA_ERRORS,
      { type: 'about:blank', title: 'Bad Request', detail: WHY },
      { title: 'Validation failed', errors: { since: [WHY] } },
      { message: 'An error has occurred.', exceptionMessage: WHY, stackTrace: 'at Frame' },
      { Fault: { Error: [{ Message: 'Failed', Detail: WHY }] } },
      { title: 'Bad Request', 'o:errorDetails': [{ detail: WHY }] },
      { error: { message: 'Server Error', data: { message: WHY, debug: 'at Frame' } } },
      [{ errorCode: 'DENIED', message: WHY }],
      { unheardOf: WHY },
      XML_ERROR,
    ].map((body) => [body]),
  )('is shown from failure %#, with no secret', async (body) => {
    const { get } = await overHttp(inTurn({ status: 400, body }), bearer);
    const { message } = await failureOf(get());
    expect(message).toContain(SHOWN);
    expect(message).not.toContain('at Frame');
  });

  it.each([...ODATA_ERRORS, XML_ERROR])('is shown from success %#', async (body) => {
    const { get } = await overHttp(inTurn({ body }), bearer);
    expect((await failureOf(get('Orders', { parse: parseFeed }))).message).toContain(SHOWN);
  });

  it("is not made of a row's own `error`", async () => {
    const { get } = await overHttp(inTurn({ body: { Id: 1, error: 'Paper jam' } }));
    const { value } = await get('Jobs(1)', { parse: (reply: any) => parseEntity(reply, ['Id']) });
    expect(value).toEqual({ Id: 1, error: 'Paper jam' });
  });

  it('is read in its charset, and hides a secret that XML has escaped', async () => {
    const body = Buffer.from(
      '<error><message>Ungültig: pässword&lt;1&gt;"x</message></error>',
      'latin1',
    );
    const headers = { 'content-type': 'text/xml; charset=iso-8859-1' };
    const { get } = await overHttp(inTurn({ status: 403, headers, body }), () => ({
      auth: { type: 'basic' },
    }));
    expect((await failureOf(get())).message).toContain('(Ungültig: REDACTED)');
  });
});

describe('a sign-in', () => {
  const cookie = { 'set-cookie': 'visitor=anonymous-1' };
  const signingIn = (type: string) => (url: string) => ({
    auth: { type, ...(type !== 'session-cookie' && { tokenUrl: `${url}/token` }) },
  });

  it.each([
    ['oauth2-refresh-token', { body: { error: 'invalid_code' } }, 'invalid_code'],
    [
      'oauth2-client-credentials',
      { body: { error: 'invalid_client', id: 'unknown-token' } },
      'invalid_client',
    ],
    ['session-cookie', { body: { message: 'No such tenant' } }, 'No such tenant'],
    ['session-cookie', { headers: cookie, body: { success: false, msg: 'Expired' } }, 'Expired'],
    [
      'session-cookie',
      { headers: cookie, body: { error: { data: { message: 'Denied' } } } },
      'Denied',
    ],
    [
      'session-cookie',
      { status: 500, body: { exceptionMessage: 'Invalid credentials.' } },
      'Invalid credentials',
    ],
  ])('by %s that meets %j is refused, and tried once', async (type, reply, reason) => {
    const { get, seen } = await overHttp(inTurn(reply), signingIn(type));
    for (const error of [await failureOf(get()), await failureOf(get())]) {
      expect(error).toMatchObject({
        code: 'sign-in-failed',
        message: expect.stringContaining(reason),
      });
      expect(error.message).not.toContain('unknown-token');
    }
    expect(seen).toHaveLength(1);
  });

  it('that is broken is not blamed on the request that waited for it', async () => {
    const { get } = await overHttp(inTurn({ status: 500 }), signingIn('session-cookie'));
    const { message, cause } = await failureOf(get());
    expect([message, cause]).toEqual([expect.stringContaining('the sign-in at'), undefined]);
  });

  it('is tried again where the server asks for that', async () => {
    const replies = [{ error: 'temporarily_unavailable' }, { access_token: 'issued' }];
    const handler = inTurn(...replies.map((body) => ({ body })));
    const { get, seen } = await overHttp(handler, signingIn('oauth2-client-credentials'));
    await get();
    expect(seen).toHaveLength(3);
  });

  it.each([{ error: null }, { errors: [] }, { error: { code: 0, message: 'OK' } }])(
    'that answers %j has worked',
    async (body) => {
      const { get } = await overHttp(
        inTurn({ headers: cookie, body }),
        signingIn('session-cookie'),
      );
      expect((await get()).response.status).toBe(200);
    },
  );
});
