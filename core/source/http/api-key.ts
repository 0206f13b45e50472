import type { Auth } from '../../settings/auth.js';
import type { Headers } from './grant.js';
import type { Secrets } from './secrets.js';

/** How an API key joins a request. */
export interface ApiKey {
  readonly headers: Headers;
  addTo(url: string): string;
}

export const NO_API_KEY: ApiKey = { headers: {}, addTo: (url) => url };

export function apiKeyOf(auth: Auth, key: string, secrets: Secrets): ApiKey {
  const place = auth.type === 'none' ? undefined : auth.apiKey;
  if (!place) return NO_API_KEY;
  secrets.remember(key, { sentAs: 'apiKey', ownName: 'query' in place ? place.query : undefined });
  if ('query' in place) return queryKey(encodeURIComponent(place.query), key);
  const value = place.prefix ? `${place.prefix.trim()} ${key}` : key;
  return { ...NO_API_KEY, headers: { [place.header.toLowerCase()]: value } };
}

function queryKey(name: string, key: string): ApiKey {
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
  };
}
