import { HOUR_MS, MINUTE_MS } from '../../base/clock.js';
import type { HttpResponse } from '../../base/ports.js';
import { firstLine, instantOf, serverTimeOf } from './server-time.js';

/** The longest that one request waits because the source asks it to. */
export const MAX_ASKED_WAIT_MS = HOUR_MS;

/** The statuses with which services announce a spent limit. */
const LIMIT_STATUSES = [403, 429, 503];
const RETRY_AFTER = ['retry-after-ms', 'x-ms-retry-after-ms', 'retry-after', 'x-retry-after'];
const LIMIT_HEADER = /rate-?limit/;
const RESET = /(time-)?reset(-after|-at|-ms)?|retry-after/;
const REMAINING = /remaining|requests-left/;
/** Larger numbers are instants: as waits they would be decades. */
const MIN_EPOCH_SECONDS = 1e9;
const MIN_EPOCH_MS = 1e12;
const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: MINUTE_MS, h: HOUR_MS };

/** One of the source's limits, such as that by the minute or that by the day. */
interface Limit {
  readonly resetMs: number;
  readonly remaining: number | undefined;
}

/** Whether the source is working, and turns the request down only for now. */
export function isThrottle(response: HttpResponse): boolean {
  if (response.status !== 403) return response.status === 429;
  const isSpent = Object.entries(response.headers).some(
    ([name, value]) => LIMIT_HEADER.test(name) && REMAINING.test(name) && numberOf(value) === 0,
  );
  return isSpent || askedWaitMs(response, Date.now()) !== undefined;
}

/** How long the source asks us to wait. An instant is measured on its clock, since ours may differ. */
export function askedWaitMs(response: HttpResponse, nowMs: number): number | undefined {
  const sentAtMs = serverTimeOf(response) ?? nowMs;
  for (const name of RETRY_AFTER) {
    const waitMs = waitOf(name, response.headers[name], sentAtMs);
    if (waitMs !== undefined) return Math.max(0, waitMs);
  }
  if (!LIMIT_STATUSES.includes(response.status)) return undefined;

  const limits = limitsOf(response, sentAtMs).filter(({ resetMs }) => resetMs > 0);
  const resetsMs = (left: Limit['remaining']) =>
    limits.filter(({ remaining }) => remaining === left).map(({ resetMs }) => resetMs);
  if (resetsMs(0).length > 0) return Math.max(...resetsMs(0));
  // A limit that does not say what is left may not be the one that was met.
  const soonestMs = Math.min(...resetsMs(undefined));
  return soonestMs <= MAX_ASKED_WAIT_MS ? soonestMs : undefined;
}

function limitsOf({ headers }: HttpResponse, sentAtMs: number): Limit[] {
  const names = Object.keys(headers).filter((name) => LIMIT_HEADER.test(name));
  const inPairs = names
    .filter((name) => RESET.test(name))
    .map((name) => {
      const limit = name.replace(RESET, '');
      const twin = names.find((other) => other !== limit && other.replace(REMAINING, '') === limit);
      return { name, reset: headers[name], remaining: twin && headers[twin] };
    });
  // The IETF's drafts: `limit=60, remaining=0, reset=30`, and later `"minute";r=0;t=30`.
  const inOne = (headers.ratelimit?.split(/\n|,(?![\s\w]*=)/) ?? []).map((item) => ({
    name: 'ratelimit',
    reset: /\b(?:t|reset)=([\d.]+)/.exec(item)?.[1],
    remaining: /\b(?:r|remaining)=(\d+)/.exec(item)?.[1],
  }));
  return [...inPairs, ...inOne].map(({ name, reset, remaining }) => ({
    resetMs: waitOf(name, reset, sentAtMs) ?? 0,
    remaining: numberOf(remaining),
  }));
}

function numberOf(header: string | undefined): number | undefined {
  const text = firstLine(header);
  return /^-?\d+(\.\d+)?$/.test(text) ? Math.max(0, Number(text)) : undefined;
}

/** Reads seconds, milliseconds, either since 1970, a date, or a span such as `1m30s`. */
function waitOf(name: string, header: string | undefined, sentAtMs: number): number | undefined {
  const number = numberOf(header);
  if (number !== undefined) {
    if (number >= MIN_EPOCH_MS) return number - sentAtMs;
    if (number >= MIN_EPOCH_SECONDS) return number * 1000 - sentAtMs;
    return Math.ceil(name.endsWith('-ms') ? number : number * 1000);
  }
  const text = firstLine(header);
  if (/^(\d+(\.\d+)?(ms|s|m|h))+$/.test(text)) {
    const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
    return parts.reduce(
      (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0),
      0,
    );
  }
  const atMs = instantOf(text);
  return atMs === undefined ? undefined : atMs - sentAtMs;
}
