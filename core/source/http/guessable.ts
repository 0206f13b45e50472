import { namesCredential, namesOnlyCredential } from '../../settings/secrets.js';
import type { Span } from './escapes.js';

// A password such as `admin` or `Summer2024` can stand in a row by chance, and the copy must keep
// that. So it counts as an echo only where the text around it says so.

export const MIN_DISTINCTIVE_LENGTH = 8;
const MAX_GUESSABLE_LENGTH = 15;
const WORD = /\p{Lu}?\p{Ll}+|\p{Lu}+/u.source;
const WORDS_AND_NUMBER = new RegExp(
  `^(${WORD})( (${WORD}))*([ _-]?\\d{1,6})?!?$|^[\\d.:/-]+$`,
  'u',
);
/** `password123` is easy to guess, but is no name or code in a row. */
const CALLS_ITSELF_SECRET = /(secret|token|password)[_-]?\d/i;
const CONTEXT_LENGTH = 80;

const OPTION = /[?&;]([\w.$-]+)=$/;
const MEMBER = /([\w-]+)(?:["']\s*:\s*["']|\s*[:=>]\s*["']?)(?:\w+ )?$/;
const END_OF_VALUE = /^(?:["'&;<>,)#\\\r\n]|=+(?!\w)|$)/;

export function isGuessable(secret: string): boolean {
  if (secret.length < MIN_DISTINCTIVE_LENGTH) return true;
  if (CALLS_ITSELF_SECRET.test(secret)) return false;
  return secret.length <= MAX_GUESSABLE_LENGTH && WORDS_AND_NUMBER.test(secret);
}

export function textBefore(text: string, { start }: Span): string {
  return text.slice(Math.max(0, start - CONTEXT_LENGTH), start);
}

/** A JSON name or a bare JSON value is no word: the reply would not parse without it. */
export function isWholeWord(text: string, { start, end }: Span): boolean {
  if (/[\w-]/.test(text.charAt(start - 1) + text.charAt(end))) return false;
  return !text.startsWith('":', end) && !/": ?$/.test(text.slice(Math.max(0, start - 3), start));
}

/** `ownName` is that of the query option or the cookie in which the secret is sent. */
export function standsAsCredential(text: string, span: Span, ownName?: string): boolean {
  if (!isWholeWord(text, span)) return false;
  const before = textBefore(text, span);
  const after = text.slice(span.end, span.end + 3);
  if (after.startsWith('@')) return /\/\/[^/:@\s]*:$/.test(before);
  if (!END_OF_VALUE.test(after)) return false;
  const option = OPTION.exec(before)?.[1];
  if (option) return option === ownName || namesCredential(option);
  if (before.endsWith('Bearer ') || (ownName && before.endsWith(`"${ownName}=`))) return true;
  return namesOnlyCredential(MEMBER.exec(before)?.[1] ?? '');
}
