import { BadQuery } from '../odata/subject.js';

export interface ErpRequest {
  readonly method: string;
  /** Absolute. The ERP's own links keep its origin. */
  readonly url: string;
  /** Lower-case names. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body?: string;
}

export interface ErpResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
  /** The body is incomplete, and the transport should drop the connection after it. */
  readonly isCutOff?: boolean;
  /** How long the ERP worked on the answer, on a simulated clock. */
  readonly latencyMs?: number;
}

export type Erp = (request: ErpRequest) => ErpResponse;

export function reply(status: number, body: string, type = 'application/json'): ErpResponse {
  return { status, headers: { 'content-type': `${type}; charset=utf-8` }, body };
}

export function errorReply(status: number, message: string): ErpResponse {
  return reply(status, JSON.stringify({ error: { code: String(status), message } }));
}

export function refusingBadQueries(answer: () => ErpResponse): ErpResponse {
  try {
    return answer();
  } catch (error) {
    if (error instanceof BadQuery) return errorReply(400, error.message);
    throw error;
  }
}

export function withHeaders(response: ErpResponse, headers: ErpResponse['headers']): ErpResponse {
  return { ...response, headers: { ...response.headers, ...headers } };
}
