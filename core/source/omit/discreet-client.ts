import { unescape as percentDecode } from 'node:querystring';
import { UnreadableBody } from '../../base/exchange.js';
import type { SourceClient } from '../http/client.js';
import { splitQuery } from '../request/query.js';
import type { PlainWords } from './plain-words.js';

const ADDRESS = /https?:\/\/\S*[^\s.,:;]/g;

/** An address that the source gave, without what may be a value. */
export function shownAddress(url: string, words: PlainWords): string {
  if (words.areAllOf(percentDecode(url))) return url;
  const [path, query] = splitQuery(url);
  const kept = path.split('/').map((step) => (words.areAllOf(percentDecode(step)) ? step : '…'));
  return kept.join('/') + (query && '?…');
}

export function withShownAddresses(
  message: string,
  words: PlainWords,
  isOwn = (_url: string) => false,
): string {
  return message.replace(ADDRESS, (url) => (isOwn(url) ? url : shownAddress(url, words)));
}

/**
 * A client whose errors quote only the source's plain words. An address is quoted as it is only
 * where it is the request's own, and `isShown`.
 */
export function discreetClient(
  client: SourceClient,
  words: PlainWords,
  isShown: boolean,
): SourceClient {
  const quote = (text: string) => words.keptOf(text);
  return {
    async get(request, parse, options) {
      const parseDiscreetly: typeof parse = (response) => {
        try {
          return parse(response);
        } catch (error) {
          if (error instanceof UnreadableBody && error.quoted) {
            const { quoted } = error;
            error.message = error.message.replace(quoted, () => quote(quoted));
          }
          throw error;
        }
      };
      const isOwn = (url: string) => isShown && request.url.startsWith(url.replace(/…$/, ''));
      try {
        return await client.get(request, parseDiscreetly, { ...options, quote });
      } catch (error) {
        if (error instanceof Error) {
          error.message = withShownAddresses(error.message, words, isOwn);
        }
        throw error;
      }
    },
  };
}
