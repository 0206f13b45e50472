import { type SourceRequest, UnreadableBody } from '../../base/exchange.js';
import type { SourceSettings } from '../../settings/settings.js';
import { fillCompany } from './company.js';
import { fixedHeaders, type Headers, withFixedHeaders } from './headers.js';
import { type QueryOptions, splitQuery, withQueryOptions } from './query.js';

/** A value that is no page number or offset, and long enough to hold the question that it goes on with. */
const OPAQUE_TOKEN = /^(?=.*\D).{12,}$/;

/** Encodes a path as typed in the settings, leaving what is already encoded. */
function encodePath(path: string): string {
  return encodeURI(path.toWellFormed())
    .replace(/%25([\da-f]{2})/gi, '%$1')
    .replaceAll('#', '%23');
}

function lastSegment(path: string): string {
  return path.replace(/\/$/, '').split('/').at(-1)?.toLowerCase() ?? '';
}

/** One path of the source, for one company, with the options and headers that every request carries. */
export class Address {
  readonly url: string;
  readonly query: QueryOptions;
  readonly headers: Headers;
  readonly #sourceQuery: readonly [string, string][];
  readonly #ownQuery: readonly [string, string][];
  readonly #company: string | undefined;
  readonly #service: URL;
  readonly #servicePath: string;

  constructor(source: SourceSettings, path: string, company: string | undefined) {
    const [ownPath, ownQuery] = splitQuery(path);
    this.#service = new URL(fillCompany(source.url, company, encodeURIComponent));
    this.#servicePath = this.#service.pathname.replace(/\/*$/, '/');
    const filled = fillCompany(ownPath.replace(/^\/+/, ''), company, encodeURIComponent);
    this.url = this.#service.origin + this.#servicePath + encodePath(filled);
    const fill = (options: Iterable<[string, string]>) =>
      [...options].map(([name, value]): [string, string] => [name, fillCompany(value, company)]);
    this.#sourceQuery = fill(Object.entries(source.query));
    const own = fill(new URLSearchParams(ownQuery));
    this.#ownQuery = own;
    this.#company = company;
    const valuesOf = (name: string) =>
      own.filter(([each]) => each === name).map(([, value]) => value);
    this.query = Object.fromEntries([
      ...this.#sourceQuery,
      ...own.map(([name]) => [name, valuesOf(name)]),
    ]);
    this.headers = fixedHeaders(source.headers, company);
  }

  /** `suffix` follows the path and is already encoded. */
  request(options: QueryOptions, headers: Headers, suffix = ''): SourceRequest {
    return {
      url: withQueryOptions(this.url + suffix, { ...this.query, ...options }),
      headers: withFixedHeaders(headers, this.headers),
    };
  }

  /**
   * Some services leave options out of their links, and then answer for another scope. Others
   * refuse a filter beside a token that stands for it, so only a company is put back there.
   */
  follow(link: string, headers: Headers): SourceRequest {
    const present = new URLSearchParams(splitQuery(link)[1]);
    const hasToken = [...present].some(
      ([name, value]) => !(name in this.query) && OPAQUE_TOKEN.test(value),
    );
    const own = this.#ownQuery.filter(
      ([, value]) => !hasToken || (this.#company !== undefined && value.includes(this.#company)),
    );
    const missing = [...this.#sourceQuery, ...own].filter(([name]) => !present.has(name));
    return {
      url: withQueryOptions(
        link,
        Object.fromEntries(missing.map(([name]) => [name, this.query[name]])),
      ),
      headers: withFixedHeaders(headers, this.headers),
    };
  }

  /**
   * Moves a next link onto the configured origin, and onto the configured path where a proxy hid it.
   * Its query is kept byte for byte, since tokens do not survive being encoded again.
   */
  adopt(link: string): string {
    const [target, query] = splitQuery(link);
    if (!URL.canParse(target, this.url)) {
      throw new UnreadableBody('the next link is not an address');
    }
    const { origin, pathname } = new URL(target, this.url);
    const isRelative = !/^(\w+:)?\//.test(target);
    const isInService =
      this.#servicePath === '/'
        ? origin === this.#service.origin
        : pathname.startsWith(this.#servicePath);
    const isOwnPath =
      (isRelative || !isInService) && lastSegment(pathname) === lastSegment(this.url);
    return (isOwnPath ? this.url : this.#service.origin + pathname) + (query && `?${query}`);
  }
}
