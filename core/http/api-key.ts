import type { HttpResponse } from '../ports.js';
import type { Auth } from '../settings/auth.js';
import type { Headers } from './grant.js';
import { HIDDEN, spellingsOf } from './secrets.js';

/** A shorter key is hidden under its own name alone, since it could equal some other value. */
const UNMISTAKABLE_LENGTH = 16;

/** How an API key joins a request, and is kept out of what comes back. */
export interface ApiKey {
  readonly headers: Headers;
  addTo(url: string): string;
  removeFrom(response: HttpResponse): HttpResponse;
}

export const NO_API_KEY: ApiKey = {
  headers: {},
  addTo: (url) => url,
  removeFrom: (response) => response,
};

export function apiKeyOf(auth: Auth, key: string): ApiKey {
  const place = auth.type === 'none' ? undefined : auth.apiKey;
  if (!place) return NO_API_KEY;
  if ('query' in place) return queryKey(encodeURIComponent(place.query), key);
  const value = place.prefix ? `${place.prefix.trim()} ${key}` : key;
  return { ...NO_API_KEY, headers: { [place.header.toLowerCase()]: value } };
}

/** Services copy the key into next links and links in rows, which would carry it into the copy. */
function queryKey(name: string, key: string): ApiKey {
  const before = key.length >= UNMISTAKABLE_LENGTH ? '=' : `${name}=`;
  const echoes = spellingsOf(key).map((spelling) => before + spelling);
  const hide = (text: string) =>
    echoes.reduce((rest, echo) => rest.replaceAll(echo, before + HIDDEN), text);

  return {
    headers: {},
    addTo(address) {
      const url = new URL(address);
      // Not through URLSearchParams, which would respell the other options.
      const others = url.search
        .slice(1)
        .split('&')
        .filter((option) => option && !option.startsWith(`${name}=`));
      url.search = [...others, `${name}=${encodeURIComponent(key)}`].join('&');
      return url.href;
    },
    removeFrom({ status, headers, body }) {
      const bytes = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
      const isEchoed = echoes.some((echo) => bytes.includes(echo));
      return {
        status,
        headers: Object.fromEntries(
          Object.entries(headers).map(([header, value]) => [header, value && hide(value)]),
        ),
        // Latin-1 maps each byte to itself, so the rest stays as served.
        body: isEchoed ? Buffer.from(hide(bytes.toString('latin1')), 'latin1') : body,
      };
    },
  };
}
