import { unescape as percentDecode } from 'node:querystring';
import { isObject } from '../../base/json.js';
import { MAX_NESTING } from '../../base/limits.js';

/** A shorter value, or one plain word, stands in links by chance. */
const DISTINCTIVE = /^(?![a-z]{1,9}$).{6,}$/s;
/** Such as JSON in base64 in a URL. */
const MAX_WRAPPINGS = 3;

/** The values in these by which an echo can be told, in lower case. */
export function distinctiveTextsIn(value: unknown, depth = 0): string[] {
  if (Array.isArray(value) || isObject(value)) {
    if (depth > MAX_NESTING) return [];
    return Object.values(value).flatMap((inner) => distinctiveTextsIn(inner, depth + 1));
  }
  const text = String(value ?? '');
  return DISTINCTIVE.test(text) ? [text.toLowerCase()] : [];
}

/** Those of `values` that the text holds, in any of the encodings that links and cursors use. */
export function echoesIn(text: string, values: readonly string[]): string[] {
  const readings = new Set([text]);
  for (let wrappings = 0; wrappings < MAX_WRAPPINGS; wrappings++) {
    for (const reading of [...readings].flatMap(unwrapped)) readings.add(reading);
  }
  const all = [...readings].join('\n').toLowerCase();
  return values.filter((value) => all.includes(value));
}

function unwrapped(text: string): string[] {
  const decoded = (runs: RegExp, encoding: BufferEncoding) =>
    (text.match(runs) ?? []).map((run) => Buffer.from(run, encoding).toString());
  const character = (code: string, radix: number) =>
    String.fromCharCode(Number.parseInt(code, radix));
  return [
    percentDecode(text),
    text.replaceAll('+', ' '),
    text.replaceAll("''", "'"),
    text
      .replace(/\\u([\da-f]{4})|&#x([\da-f]+);/gi, (_, json, xml) => character(json ?? xml, 16))
      .replace(/&#(\d+);/g, (_, code) => character(code, 10))
      .replace(/\\(["/\\])/g, '$1'),
    ...decoded(/[\w-]{8,}/g, 'base64url'),
    ...decoded(/[a-z\d+/]{8,}/gi, 'base64'),
    ...decoded(/[\da-f]{12,}/gi, 'hex'),
  ];
}
