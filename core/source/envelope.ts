import type { Envelope, Remark } from '../base/exchange.js';
import { isObject } from '../base/json.js';
import { pointerTo } from '../base/pointer.js';
import { snakeCase } from '../schema/naming.js';

const MAX_DEPTH = 3;
const MAX_MEMBERS = 60;

const ERROR_NAME = /(^|_)(errors?|faults?|exception|err)$|^(err|error)_?(code|no|num|number)$/;
const COMPLAINT_NAME =
  /^(err|error|exception|fault)_?(message|msg|description|text|details?|reason)s?$/;
const SUCCESS_NAME = /^(is_)?(ok|success|successful|succeeded)$/;
const PARTIAL_NAME = /^(is_)?(timed_out|partial|incomplete(_results)?)$/;
const CODE_NAME = /(^|_)(code|status)$|^(state|ret|retcode|result|stat|outcome)$/;
const MESSAGE_NAME = /(^|_)(message|messages|msg|reason|detail|description|warnings?)$/;
/** These differ from page to page, and from the last page to what follows it. */
const PAGING_NAME = /prev|next|page|offset|cursor|link|url|count|total|limit|first|last|time|date/;

const NO_ERROR = /^(0+|false|none|null|ok|success)$/i;
const SUCCESS_CODE = /^(0+|20[04]|ok|success|successful|true|done|completed?)$/i;
const FAILURE_CODE = /^([45]\d\d|error|fail|failed|failure|false|timeout)$/i;
/** Such as 1, 10000 or 2000, which one API or another gives for success. */
const ROUND_CODE = /^[12]0*$/;
const TROUBLE_WORDS =
  /error|fail|limit|quota|exceed|too (many|frequent)|overload|time[d ]*out|unavailable|denied|expired|invalid|try again|retry|unauthori|forbidden|throttl|busy|maintenance/i;
const NOTHING_FOUND =
  /\bno\b.{0,40}\b(found|data|records?|results?|rows?|items?|entries)\b|not[ _]?found|does not exist|no such|\bempty\b/i;
/** With these, what was not found is not a row. */
const ABOUT_THE_SERVICE =
  /^(40[138]|429|5\d\d)$|\b(session|token|credentials?|backend|shard|data ?source|database|server|route|endpoint|try again|retry)\b/i;

/** The members around the rows at `rowsPointer`, each with its pointer and its name in snake_case. */
export function* membersAround(
  value: unknown,
  rowsPointer: string,
  parent = '',
): Generator<{ pointer: string; name: string; value: unknown }> {
  if (!isObject(value) || parent === rowsPointer) return;
  for (const [member, inner] of Object.entries(value).slice(0, MAX_MEMBERS)) {
    const pointer = pointerTo(parent, member);
    if (pointer === rowsPointer) continue;
    const name = snakeCase(member);
    const goesOn =
      isObject(inner) && !ERROR_NAME.test(name) && pointer.split('/').length <= MAX_DEPTH;
    if (goesOn) yield* membersAround(inner, rowsPointer, pointer);
    else yield { pointer, name, value: inner };
  }
}

/** A member that repeats the request's `pagingParameter` says nothing, whatever that is called. */
export function envelopeOf(
  body: unknown,
  rowsPointer: string,
  hasList: boolean,
  pagingParameter?: string,
): Envelope {
  const echoed = pagingParameter && snakeCase(pagingParameter);
  const remarks = [...membersAround(body, rowsPointer)].flatMap(({ pointer, name, value }) => {
    // Left whole, since a secret that is cut can no longer be redacted.
    const holdsWords = [ERROR_NAME, COMPLAINT_NAME, MESSAGE_NAME].some((names) => names.test(name));
    const text = holdsWords || typeof value !== 'object' ? textOf(value) : '';
    const kind = text === '' ? undefined : kindOf(name, value, text);
    return !kind || (kind === 'other' && name === echoed) ? [] : [{ kind, pointer, text }];
  });
  return { hasList, remarks };
}

function textOf(value: unknown, depth = 0): string {
  if (value === null || depth > MAX_DEPTH) return '';
  if (!isObject(value) && !Array.isArray(value)) return String(value);
  const parts = Object.values(value).slice(0, MAX_MEMBERS);
  return parts
    .map((part) => textOf(part, depth + 1))
    .filter(Boolean)
    .join(' ');
}

function kindOf(name: string, value: unknown, text: string): Remark['kind'] | undefined {
  if (ERROR_NAME.test(name)) {
    return text.split(' ').every((word) => NO_ERROR.test(word)) ? undefined : 'failure';
  }
  if (SUCCESS_NAME.test(name)) return /^(false|0)$/i.test(text) ? 'failure' : 'success';
  if (PARTIAL_NAME.test(name)) return value === true ? 'failure' : undefined;
  if (CODE_NAME.test(name)) {
    if (SUCCESS_CODE.test(text)) return 'success';
    return FAILURE_CODE.test(text) ? 'failure' : 'code';
  }
  if (COMPLAINT_NAME.test(name)) return NO_ERROR.test(text) ? undefined : 'complaint';
  if (MESSAGE_NAME.test(name)) return NO_ERROR.test(text) ? undefined : 'message';
  return PAGING_NAME.test(name) || NO_ERROR.test(text) ? undefined : 'other';
}

/** The same for two remarks that say the same. A message may count its rows. */
export function gistOf({ kind, pointer, text }: Remark): string {
  if (kind === 'other') return pointer;
  return `${pointer} ${kind === 'message' ? text.replace(/\d+/g, '') : text}`;
}

export function saysNothingFound({ remarks }: Envelope): boolean {
  const texts = remarks.flatMap(({ kind, text }) => (kind === 'other' ? [] : text));
  const says = (words: RegExp) => texts.some((text) => words.test(text));
  return says(NOTHING_FOUND) && !says(ABOUT_THE_SERVICE);
}

/**
 * What a reply with no rows reports, if that is trouble. No list of codes could cover every API, so
 * `isUsual` tells what replies with rows have said; it is undefined until there has been one.
 */
export function troubleIn(
  envelope: Envelope,
  isUsual?: (remark: Remark) => boolean,
): string | undefined {
  const { hasList, remarks } = envelope;
  if (saysNothingFound(envelope)) return undefined;
  const isKnown = isUsual !== undefined;
  const claimsSuccess = remarks.some(({ kind }) => kind === 'success');
  const isTrouble = (remark: Remark) => {
    const { kind, text } = remark;
    if (kind === 'failure') return true;
    if (kind === 'success' || isUsual?.(remark)) return false;
    if (kind === 'code') return isKnown || !hasList || (/\d/.test(text) && !ROUND_CODE.test(text));
    if (kind === 'other') return isKnown && !hasList && !claimsSuccess;
    return kind === 'complaint' || TROUBLE_WORDS.test(text) || (isKnown && !claimsSuccess);
  };
  if (!remarks.some(isTrouble)) return undefined;
  return quoted(remarks.filter((remark) => remark.kind === 'message' || isTrouble(remark)));
}

export function quoted(remarks: readonly Remark[]): string {
  return remarks.map(({ pointer, text }) => `${pointer.slice(1)}: ${text}`).join(', ');
}
