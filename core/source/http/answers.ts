import { STATUS_CODES } from 'node:http';
import { XMLParser } from 'fast-xml-parser';
import type { HttpResponse } from '../../base/ports.js';
import { reasonsIn } from '../reason.js';
import { isXml, openingOf } from './content.js';
import type { Secrets } from './secrets.js';
import { isThrottle } from './throttle.js';

const MAX_READ_BYTES = 256 * 1024;
const MAX_QUOTED_LENGTH = 400;

const xml = new XMLParser({ removeNSPrefix: true, parseTagValue: false, ignoreDeclaration: true });

/** One attempt went wrong in a way that another may not. Its message is safe to show. */
export class FailedAttempt extends Error {
  override readonly name = 'FailedAttempt';
  readonly response: HttpResponse | undefined;
  /** The source answered with success, but with something else than was asked for. */
  isUnreadable = false;

  constructor(message: string, response?: HttpResponse) {
    super(message);
    this.response = response;
  }
}

export function isPassingTrouble(response: HttpResponse): boolean {
  const { status } = response;
  return isThrottle(response) || status === 408 || (status >= 500 && ![501, 505].includes(status));
}

export function jsonOf(response: HttpResponse): unknown {
  try {
    return JSON.parse(openingOf(response, MAX_READ_BYTES));
  } catch {
    return undefined;
  }
}

/** Redacted first: reading markup could split a secret that holds angle brackets. */
function markupOf(response: HttpResponse, secrets: Secrets): string {
  return secrets.redact(openingOf(response, MAX_READ_BYTES));
}

function xmlErrorOf(response: HttpResponse, secrets: Secrets): unknown {
  if (!isXml(response)) return undefined;
  try {
    const document = xml.parse(markupOf(response, secrets));
    return 'feed' in document || 'entry' in document ? undefined : document;
  } catch {
    return undefined;
  }
}

/** The service's own reason, fit to print. Empty where its JSON or XML gives none. */
export function reasonOf(response: HttpResponse, secrets: Secrets): string {
  return reasonsIn(jsonOf(response) ?? xmlErrorOf(response, secrets))
    .map((reason) => safeLine(reason, secrets))
    .join(': ');
}

/** The status with the service's own reason, or else with the start of what it sent. */
export function describeAnswer(response: HttpResponse, secrets: Secrets): string {
  const words = () =>
    markupOf(response, secrets)
      .replace(/<(style|script)\b[^<]*/gi, ' ')
      .replace(/<[^<>]*>/g, ' ')
      .trim();
  const quoted =
    reasonOf(response, secrets) ||
    safeLine(words() || (response.headers['www-authenticate'] ?? ''), secrets);
  return quoted ? `${statusTextOf(response)} (${quoted})` : statusTextOf(response);
}

export function statusTextOf({ status }: HttpResponse): string {
  return `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

/** One short line with no secret in it, and nothing that a terminal would obey. */
export function safeLine(text: string, secrets: Secrets): string {
  const line = secrets.redact(text).replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ');
  return shortened(line.trim());
}

export function shortened(line: string): string {
  return line.length > MAX_QUOTED_LENGTH
    ? `${line.slice(0, MAX_QUOTED_LENGTH).toWellFormed()}…`
    : line;
}
