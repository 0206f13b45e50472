import type { HttpResponse } from '../../base/ports.js';
import type { SourceSettings } from '../../settings/settings.js';
import { splitQuery, withMissingOptions } from '../request/query.js';
import { isWebPage, isXml } from './content.js';

const FORMAT = '%24format=json';
const NOT_ACCEPTABLE = [406, 415];
const BARE_COUNT = /\/(\$|%24)count$/;

/** Some OData services ignore `Accept`, and send JSON only for `$format=json`. This learns which. */
export class JsonFormat {
  readonly #isOData: boolean;
  #isNeeded = false;

  constructor({ protocol }: SourceSettings) {
    this.#isOData = protocol !== 'rest';
  }

  async ask<T extends { response: HttpResponse }>(
    url: string,
    send: (url: string) => Promise<T>,
  ): Promise<T> {
    if (!this.#isOData || BARE_COUNT.test(splitQuery(url)[0])) return send(url);
    const formatted = withMissingOptions(url, FORMAT);
    if (this.#isNeeded || formatted === url) return send(formatted);

    const plain = await send(url);
    const isRefused = NOT_ACCEPTABLE.includes(plain.response.status);
    if (!isRefused && !(plain.response.status < 300 && isXml(plain.response))) return plain;
    const tried = await send(formatted);
    const { status } = tried.response;
    this.#isNeeded ||= status < 300 && !isXml(tried.response) && !isWebPage(tried.response);
    // The request was good without the option, so the XML may be passing trouble.
    return !isRefused && [400, 501, ...NOT_ACCEPTABLE].includes(status) ? plain : tried;
  }
}
