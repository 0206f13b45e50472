import { ENCODINGS } from '../support/marker.js';
import { deals, openDeals } from './deals.js';

const encodings = Object.values(ENCODINGS);

/** An API that repeats an excluded value in its links, headers, bodies and `errors`. */
export async function echoingDeals(seed: number) {
  let state = seed * 7919;
  const random = (below: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
  const marker = `m${Array.from({ length: 14 }, () => random(36).toString(36)).join('')}`;
  const echo = (value = marker) => encodings[random(encodings.length)](value);
  const linkAfter = ({ served, cursor }: any) =>
    `/api/deals?cursor=${cursor}&from=${encodeURIComponent(echo(served.at(-1)?.iban))}`;
  const scenario = await openDeals({
    rows: deals(25, (id) => ({ iban: `${marker}${id}` })),
    isCounted: seed % 2 === 0,
    paging: { type: 'link', next: seed % 3 === 0 ? undefined : '/next' },
    envelope: (page) => ({ next: page.hasMore ? linkAfter(page) : null, debug: echo() }),
    source: { attempts: 2 },
    rest: { lookup: { type: 'path' } },
    entity: seed % 4 === 0 ? { select: ['name', 'amount'] } : { exclude: ['iban'] },
  });
  scenario.api.on(['list', 'lookup'], (_, answer) => {
    const reply = answer();
    const { next } = reply.body;
    const link = `<${next ?? `/api/deals?from=${encodeURIComponent(echo())}`}>; rel="${next ? 'next' : 'prev'}"`;
    const body = reply.status ? { message: `Not found: ${echo()}` } : reply.body;
    return { ...reply, headers: { link }, body };
  });
  const errors = [
    () => ({ status: 400, body: { error: { message: `Bad row ${echo()}` } } }),
    () => ({ status: 503, headers: { 'retry-after': '5' }, body: `<p>${echo()}</p>` }),
    () => ({ status: 401, headers: { 'www-authenticate': `Basic realm="${echo()}"` } }),
    () => ({ body: { error: `Failed at ${echo()}` } }),
    () => ({
      status: 302,
      headers: { location: `/api/deals?from=${encodeURIComponent(echo())}` },
    }),
  ];
  return { ...scenario, marker, errors };
}
