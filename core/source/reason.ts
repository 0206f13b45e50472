import { isObject } from '../base/json.js';

/** Names, without case or punctuation, of members that hold words for a person. */
const WORDS =
  /^(odata)?(errors?|(error|exception|status|fault)?(messages?|msg|description|details?|reason|text|string)|messagedetail|title|exception|innererror|cause)$/;
const CODE = /^(error|status)?code$/;
const ERROR = /^(odata)?errors?$/;
/** Lists under any other name may be rows, whose titles and descriptions are no reasons. */
const TROUBLE = /error|exception|fault|detail|message|cause/;
/** Validation errors come as lists of words under the name of the field. */
const BY_FIELD = /^(errors|modelstate)$/;
const MAX_DEPTH = 10;
const MAX_REASONS = 6;

type Member = readonly [name: string, value: unknown];

/**
 * The source's own words in a parsed reply, outermost first, or else its error code. They may hold
 * secrets, so they are left whole for redaction.
 */
export function reasonsIn(body: unknown): string[] {
  const texts = textsIn(body, 'errors', 0);
  const named = (pattern: RegExp) => texts.filter(([name]) => pattern.test(name)).map(([, t]) => t);
  const words = named(WORDS);
  const all = [...new Set(words.length > 0 ? words : named(CODE))].slice(0, MAX_REASONS);
  return all.filter((text) => !all.some((other) => other !== text && other.includes(text)));
}

/** As `reasonsIn`, in one line. Undefined where the reply gives none. */
export function reasonIn(body: unknown): string | undefined {
  return reasonsIn(body).join(': ') || undefined;
}

/** Whether a reply that is not a row says that the request failed. */
export function reportsFailure(body: unknown): boolean {
  return membersOf(body).some(([name, value]) => {
    if (ERROR.test(name)) return [value].flat().some(isError);
    if (/^(success|ok)$/.test(name)) return value === false;
    return /^(status|result)$/.test(name) && /^(error|fail(ed|ure)?)$/i.test(textOf(value));
  });
}

/** Some services send `error` with every reply, empty or with code 0 where there is none. */
function isError(value: unknown): boolean {
  if (!isObject(value)) return Boolean(value) && value !== '0';
  return Object.values(value).some(Boolean) && textOf(value.code) !== '0';
}

function textsIn(value: unknown, name: string, depth: number): [name: string, text: string][] {
  if (depth > MAX_DEPTH) return [];
  if (Array.isArray(value)) {
    return TROUBLE.test(name) ? value.flatMap((each) => textsIn(each, name, depth + 1)) : [];
  }
  if (!isObject(value)) {
    const text = typeof value === 'string' || CODE.test(name) ? textOf(value).trim() : '';
    return text ? [[name, text]] : [];
  }
  return Object.entries(value).flatMap(([written, member]) => {
    const own = fold(written);
    if (depth > 0 && BY_FIELD.test(name) && Array.isArray(member) && textOf(member[0])) {
      return [[name.replace(BY_FIELD, 'errors'), `${written}: ${member.map(textOf).join(' ')}`]];
    }
    // OData v2 writes `message: { lang, value }`.
    return textsIn(member, own === 'value' && name === 'message' ? name : own, depth + 1);
  });
}

function membersOf(body: unknown): Member[] {
  return isObject(body) ? Object.entries(body).map(([name, value]) => [fold(name), value]) : [];
}

function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

function fold(name: string): string {
  return name.toLowerCase().replace(/[^a-z]/g, '');
}
