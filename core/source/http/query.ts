import { splitQuery } from '../address.js';

/**
 * The address with those options of `query` that it lacks. Both stay byte for byte, since tokens
 * do not survive being encoded again.
 */
export function withMissingOptions(address: string, query: string): string {
  const [url = ''] = address.split('#');
  const present = new Set(optionsOf(splitQuery(url)[1]).map(nameOf));
  const missing = optionsOf(query).filter((option) => !present.has(nameOf(option)));
  return missing.length > 0 ? `${url}${url.includes('?') ? '&' : '?'}${missing.join('&')}` : url;
}

function optionsOf(query: string): string[] {
  return query.split('&').filter(Boolean);
}

function nameOf(option: string): string | undefined {
  return [...new URLSearchParams(option).keys()][0]?.toLowerCase();
}
