import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import type { HttpResponse } from '../ports.js';
import type { Secrets } from './secrets.js';

const MAX_READ_BYTES = 64 * 1024;
const MAX_QUOTED_LENGTH = 400;

/** One attempt went wrong in a way that another may not. Its message is safe to show. */
export class Setback extends Error {
  override readonly name = 'Setback';
  readonly response: HttpResponse | undefined;
  /** The source answered with success, but with something else than was asked for. */
  isUnreadable = false;

  constructor(message: string, response?: HttpResponse) {
    super(message);
    this.response = response;
  }
}

export function isPassingTrouble(status: number): boolean {
  return status === 408 || status === 429 || (status >= 500 && status !== 501 && status !== 505);
}

export function serverTimeOf({ headers }: HttpResponse): number | undefined {
  return (
    instantOf(headers['x-server-time']) ??
    instantOf(headers['x-amzn-remapped-date']) ??
    instantOf(headers.date)
  );
}

/** A date is measured against the response's own clock, since ours may differ. */
export function retryAfterOf(response: HttpResponse, nowMs: number): number | undefined {
  const text = firstLine(response.headers['retry-after']);
  if (/^\d+(\.\d+)?$/.test(text)) return Math.ceil(Number(text) * 1000);
  const atMs = instantOf(text);
  if (atMs === undefined) return undefined;
  return Math.max(0, atMs - (serverTimeOf(response) ?? nowMs));
}

function firstLine(header: string | undefined): string {
  return header?.split('\n', 1)[0]?.trim() ?? '';
}

function instantOf(header: string | undefined): number | undefined {
  const text = firstLine(header);
  // Date.parse makes a date of almost anything, and reads one with no zone in our own.
  if (!/\d\d:\d\d:\d\d/.test(text)) return undefined;
  const hasZone = /(Z|GMT|UTC|[+-]\d\d:?\d\d)$/i.test(text);
  const instantMs = Date.parse(hasZone ? text : `${text}Z`);
  return Number.isNaN(instantMs) ? undefined : instantMs;
}

export function jsonOf(response: HttpResponse): unknown {
  try {
    return JSON.parse(textOf(response));
  } catch {
    return undefined;
  }
}

function textOf({ body }: HttpResponse): string {
  return new TextDecoder().decode(body.subarray(0, MAX_READ_BYTES));
}

const odataError = z
  .object({ message: z.string().or(z.object({ value: z.string() }).transform((m) => m.value)) })
  .transform((error) => error.message);

/** Where OData, OAuth and most REST services put their reason. */
const jsonReason = z.union([
  z.object({ error: odataError }).transform((body) => body.error),
  z.object({ 'odata.error': odataError }).transform((body) => body['odata.error']),
  z
    .object({ error: z.string(), error_description: z.string() })
    .transform((body) => `${body.error}: ${body.error_description}`),
  odataError,
  z.object({ error: z.string() }).transform((body) => body.error),
]);

/** The status and the service's own reason, fit to print. */
export function describeAnswer(response: HttpResponse, secrets: Secrets): string {
  const reason =
    jsonReason.safeParse(jsonOf(response)).data ??
    // Redacted first: removing markup could split a secret that holds angle brackets.
    secrets
      .redact(textOf(response))
      .replace(/<(style|script)\b[^<]*/gi, ' ')
      .replace(/<[^<>]*>/g, ' ');
  const quoted = printable(reason.trim() || (response.headers['www-authenticate'] ?? ''), secrets);
  const status = `${response.status} ${STATUS_CODES[response.status] ?? ''}`.trim();
  return quoted ? `${status} (${quoted})` : status;
}

/** One short line with no secret in it, and nothing that a terminal would obey. */
export function printable(text: string, secrets: Secrets): string {
  const line = secrets.redact(text).replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ');
  return shortened(line.trim());
}

export function shortened(line: string): string {
  return line.length > MAX_QUOTED_LENGTH
    ? `${line.slice(0, MAX_QUOTED_LENGTH).toWellFormed()}…`
    : line;
}
