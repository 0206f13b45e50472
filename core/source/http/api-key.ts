import type { Auth } from '../../settings/auth.js';
import type { ApiKey } from '../request/outgoing.js';
import { withOptionReplaced } from '../request/query.js';
import type { Secrets } from './secrets.js';

export const NO_API_KEY: ApiKey = { headers: {}, addTo: (url) => url };

export function apiKeyOf(auth: Auth, key: string, secrets: Secrets): ApiKey {
  const place = auth.type === 'none' ? undefined : auth.apiKey;
  if (!place) return NO_API_KEY;
  secrets.remember(key, { sentAs: 'apiKey', ownName: 'query' in place ? place.query : undefined });
  if ('query' in place)
    return { headers: {}, addTo: (url) => withOptionReplaced(url, place.query, key) };
  const value = place.prefix ? `${place.prefix.trim()} ${key}` : key;
  return { ...NO_API_KEY, headers: { [place.header.toLowerCase()]: value } };
}
