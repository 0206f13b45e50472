import { RequestRejected } from '../errors.js';
import type { Context } from '../flow/context.js';
import { Setback } from '../http/answers.js';
import { SourceDown } from '../http/retries.js';
import type { Exchange } from '../raw/segment.js';
import type { SourceRequest, SourceResponse } from '../source/source.js';
import { orWaitOutOutage } from './outage.js';

export interface Question<T> {
  readonly purpose: Exchange['purpose'];
  readonly request: SourceRequest;
  readonly parse: (response: SourceResponse) => T;
  readonly accepts404?: boolean;
  /** Set where another way can be tried, so that an error which comes every time is an answer too. */
  readonly mayBreak?: boolean;
  readonly keys?: Exchange['keys'];
}

/** `value` is undefined when the source turned the request down. */
export interface Answer<T> {
  readonly exchange: Exchange;
  readonly value: T | undefined;
}

export const BROKEN = 500;

/** Whether each attempt was answered with an error or with nonsense. An outage looks different. */
export function isBroken(error: unknown): error is SourceDown {
  if (!(error instanceof SourceDown && error.cause instanceof Setback)) return false;
  return error.cause.isUnreadable || error.cause.response?.status === BROKEN;
}

/** Sends a request. A rejection is an answer too, since it decides what is asked next. */
export async function ask<T>(context: Context, question: Question<T>): Promise<Answer<T>> {
  const { purpose, request, parse, accepts404, keys } = question;
  const entity = context.entity.name;
  const askedAtMs = context.ports.clock.nowMs();
  try {
    const { value, response, ...times } = await context
      .client()
      .get(request, parse, { accepts404 });
    return { exchange: { entity, purpose, keys, ...times, ...response }, value };
  } catch (error) {
    if (!(error instanceof RequestRejected || (question.mayBreak && isBroken(error)))) {
      // For pages, the read step decides that, once every slice has stored what it has.
      throw purpose === 'lookup' || purpose === 'trial' ? orWaitOutOutage(context, error) : error;
    }
    const exchange: Exchange = {
      entity,
      purpose,
      requestedAtMs: askedAtMs,
      elapsedMs: context.ports.clock.nowMs() - askedAtMs,
      url: request.url,
      status: error instanceof RequestRejected ? error.status : BROKEN,
      rejection: error.message,
      body: new Uint8Array(),
    };
    return { exchange, value: undefined };
  }
}
