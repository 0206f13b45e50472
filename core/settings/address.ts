import type { SourceSettings } from './settings.js';

/** As `URL` writes them. The last is 127.0.0.0/8 within IPv6. */
const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/;

export function isLoopback(url: string): boolean {
  return URL.canParse(url) && LOOPBACK_HOST.test(new URL(url).hostname);
}

/** Each address that is sent a credential, with its field under `source`. */
export function signInAddressesOf({ url, auth }: Partial<Pick<SourceSettings, 'url' | 'auth'>>) {
  const ofAuth = Object.entries(auth ?? {}).filter(([name]) => name.endsWith('Url'));
  return [
    { field: ['url'], url: url ?? '' },
    ...ofAuth.map(([name, address]) => ({ field: ['auth', name], url: String(address) })),
  ];
}

/**
 * Splits an address, as copied from a browser, into the service root and its query options. It works
 * on the text, since `URL` would escape the braces of `{company}`.
 */
export function splitAddress(address: string): { url: string; query: Record<string, string> } {
  const [, base = '', search = ''] = /^([^?#]*)(?:\?([^#]*))?/.exec(address.trim()) ?? [];
  const options = new URLSearchParams(search);
  // A browser needs this one to choose a format. Each of our requests names its own.
  options.delete('$format');
  return {
    url: base.replace(/\/+((\$|%24)metadata\/*)?$/i, '').replace(/%7Bcompany%7D/gi, '{company}'),
    query: Object.fromEntries(options),
  };
}
