import { expect, it } from 'vitest';
import { drive } from '../../core/run/drive.js';
import { closeSessions } from '../../core/source/http/close-sessions.js';
import { failureOf, inTurn, overHttp } from '../core/source/http/world.js';
import type { DrivenHome } from '../support/driven-home.js';
import { doctor, problemsIn } from '../support/onboarding.js';
import { expectVerdict, openScenario, ordersTable, settingsFor } from '../support/scenario.js';
import { deals, openDeals } from './deals.js';

const companies = ['north', "O'South & Co"];

/** Orders 1 to 6 are the first company's, and 7 to 10 the second's. */
async function twoCompanies(source: object, entity: Record<string, unknown> = {}) {
  const scenario = await openScenario({
    tables: { Orders: ordersTable(10) },
    maxPageSize: 3,
    source: { companies, paging: 'link', ...source },
    entity,
  });
  const rowsOf = (company: unknown, rows: any[]) =>
    rows.filter(({ Id }) => company === companies[Id <= 6 ? 0 : 1]);
  const counts = async () =>
    (await scenario.home.query('select count(*) n from orders group by company order by 1')).map(
      ({ n }) => Number(n),
    );
  return { ...scenario, rowsOf, counts };
}

it("sends each company's header, and the merged Prefer, with every kind of request", async () => {
  const headers = { 'X-Company': '{company}', Prefer: 'odata.include-annotations=*' };
  const { server, home, rowsOf, counts, sweep } = await twoCompanies(
    { headers },
    { overCap: 'confirm' },
  );
  server.use(({ headers, rows }, answer) => answer({ rows: rowsOf(headers['x-company'], rows) }));
  expectVerdict(await home.sync(), 'ok');
  expect(await counts()).toEqual([4, 6]);
  server.tables.Orders.delete(server.tables.Orders.rows[0]);
  expectVerdict(await sweep(), 'ok');
  expect(await counts()).toEqual([4, 5]);

  expect(new Set(server.requests.map(({ kind }) => kind))).toEqual(
    new Set(['metadata', 'count', 'page', 'lookup']),
  );
  expect(new Set(server.requests.map((one) => one.headers['x-company']))).toEqual(
    new Set(companies),
  );
  expect(new Set(server.requestsOf('page').map((one) => one.headers.prefer))).toEqual(
    new Set(['odata.include-annotations=*,odata.maxpagesize=1000']),
  );
});

it("lets an entity's headers and query win over the source's", async () => {
  const { server, home } = await openScenario({
    tables: { Orders: ordersTable(5) },
    source: { headers: { 'X-Book': 'all', 'X-Other': 'kept' }, query: { book: 'all' } },
    entity: { headers: { 'x-book': 'own' }, query: { book: 'own' } },
  });
  expectVerdict(await home.sync(), 'ok');
  for (const { kind, headers, options } of server.requests) {
    const book = kind === 'metadata' ? 'all' : 'own';
    expect([headers['x-book'], options.book, headers['x-other']]).toEqual([book, book, 'kept']);
  }
});

it.each([
  { link: '?cursor=10', stage: 'open' },
  { link: `?cursor=10&state=${'eyJzdGFnZSI6Im9wZW4ifQ'.repeat(2)}`, stage: undefined },
])('puts a filter back into a next link, unless a token may stand for it: %j', async (each) => {
  const { api, home } = await openDeals({
    rows: deals(15, () => ({ stage: 'open' })),
    paging: { type: 'link', next: '/next' },
    entity: { filter: 'stage=open' },
    envelope: ({ hasMore }) => ({ next: hasMore ? each.link : null }),
  });
  expectVerdict(await home.sync(), 'ok');
  expect(api.requests.find(({ start }) => start === 10)?.query.stage).toBe(each.stage);
});

it.each(['/v2/Orders', '/v2/Orders?node=2#top'])(
  'puts back what a redirect to %s drops',
  async (location) => {
    const { get, seen } = await overHttp(inTurn({ status: 307, headers: { location } }, {}));
    await get('Orders?client=100&%24filter=a%20eq%201&id=1&id=2');
    expect(seen[1].url).toMatch(
      /^\/v2\/Orders\?(node=2&)?client=100&%24filter=a%20eq%201&id=1&id=2$/,
    );
  },
);

it('fails where the source insists on dropping an option', async () => {
  const { get } = await overHttp(({ url }) =>
    url === '/Orders' ? {} : { status: 302, headers: { location: '/Orders' } },
  );
  expect((await failureOf(get('Orders?client=100'))).message).toContain('fewer query options');
});

it.each([
  ['a header', { headers: { 'X-Company': '{company}' } }],
  ['a query option', { query: { company: '{company}' } }],
])('opens and closes a session for each company that %s names', async (_, scope) => {
  const { server, home, rowsOf, counts } = await twoCompanies({});
  const auth = {
    type: 'session-cookie',
    fields: { CompanyDB: '{company}' },
    logoutUrl: `${server.origin}/{company}/out`,
  };
  home.configure(settingsFor(server, { source: { companies, auth, ...scope } }));
  const posts: unknown[] = [];
  server.use(({ method, url, headers, options, body, rows }, answer) => {
    // Only the session decides whose rows are served.
    const session = companies[Number(headers.cookie?.at(-1))];
    if (method === 'GET') return answer({ rows: rowsOf(session, rows) });
    const company = JSON.parse(body).CompanyDB ?? session;
    expect(headers['x-company'] ?? options.company).toBe(company);
    posts.push(decodeURIComponent(url.pathname));
    return { headers: { 'set-cookie': `id=${companies.indexOf(company)}` }, body: '{}' };
  });
  await (home as DrivenHome).site.withPorts(async (ports) => {
    expectVerdict(await drive(home.settings, ports, { action: 'sync' }), 'ok');
    expect(posts).toEqual(['/odata/Login', '/odata/Login']);
    await closeSessions(ports);
  });
  expect(await counts()).toEqual([4, 6]);
  expect(posts.slice(2).sort()).toEqual(["/O'South & Co/out", '/north/out']);
});

it.each([
  [{ type: 'session-cookie' }, '/Login'],
  [{ type: 'oauth2-client-credentials', tokenUrl: '/token' }, '/token'],
])('signs in below the address of each company, with %j', async (auth: any, ending) => {
  const { get, seen, url } = await overHttp(
    inTurn({ headers: { 'set-cookie': 'id=1' }, body: { access_token: 'issued' } }),
    (origin) => ({
      url: `${origin}/t('{company}')`,
      companies: ['a', "b'c"],
      auth: { ...auth, ...(auth.tokenUrl && { tokenUrl: `${origin}/t('{company}')/token` }) },
    }),
  );
  for (const company of ['a', "b''c", 'a']) await get(`${url}/t('${company}')/Orders`);
  expect(seen.filter(({ method }) => method === 'POST').map((one) => one.url)).toEqual([
    `/t('a')${ending}`,
    `/t('b''c')${ending}`,
  ]);
});

it('refuses a company that only the sign-in names, and sends nothing', async () => {
  const { server } = await twoCompanies({});
  const auth = { type: 'session-cookie', fields: { CompanyDB: '{company}' } };
  const examine = async () =>
    problemsIn(await doctor(settingsFor(server, { source: { companies, auth } })));
  await expect(examine()).rejects.toThrow('must also stand in source.url');
  expect(server.requests).toEqual([]);
});
