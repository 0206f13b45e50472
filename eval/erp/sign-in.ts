import { createHmac } from 'node:crypto';
import { DAY_MS, MINUTE_MS } from '../../core/base/clock.js';
import type { Mess } from '../mess.js';
import type { Random } from '../random.js';
import { type ErpRequest, type ErpResponse, reply } from './messages.js';

export interface Client {
  readonly id: string;
  readonly secret: string;
}

/** The ERP holds only invented data, so its default sign-in is no secret. */
export const DEMO_CLIENT: Client = { id: 'demo', secret: 'demo-secret' };

/** A token carries its own expiry under a signature, so any instance can check it. */
function tokenFor(client: Client, expiresAtMs: number): string {
  const signature = createHmac('sha256', client.secret).update(String(expiresAtMs)).digest('hex');
  return `${expiresAtMs}.${signature}`;
}

export function isSignedIn(request: ErpRequest, client: Client, nowMs: number): boolean {
  const token = /^Bearer (.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
  const expiresAtMs = Number.parseInt(token, 10);
  return nowMs < expiresAtMs && token === tokenFor(client, expiresAtMs);
}

/** OAuth lets a client name itself in the form or, form-encoded, in a Basic header. */
function clientFields(request: ErpRequest): URLSearchParams {
  const basic = /^Basic (.+)$/i.exec(request.headers.authorization ?? '')?.[1];
  if (!basic) return new URLSearchParams(request.body);
  const pair = Buffer.from(basic, 'base64').toString();
  return new URLSearchParams(`client_id=${pair.replace(':', '&client_secret=')}`);
}

export function signIn(
  request: ErpRequest,
  erp: { client: Client; mess: Mess; random: Random },
  nowMs: number,
): ErpResponse {
  const { client, mess, random } = erp;
  if (new URLSearchParams(request.body).get('grant_type') !== 'client_credentials') {
    return reply(400, '{"error":"unsupported_grant_type"}');
  }
  const fields = clientFields(request);
  if (fields.get('client_id') !== client.id || fields.get('client_secret') !== client.secret) {
    return reply(401, '{"error":"invalid_client"}');
  }
  const expiry = mess.tokenExpiry;
  const promisedMs = expiry ? Math.ceil(expiry.lifetimeMinutes * MINUTE_MS) : 365 * DAY_MS;
  const diesEarly = random.chance(expiry?.earlyPercent ?? 0);
  const lifetimeMs = diesEarly ? Math.min(promisedMs, random.integer(1000, 30_000)) : promisedMs;
  return reply(
    200,
    JSON.stringify({
      access_token: tokenFor(client, nowMs + lifetimeMs),
      token_type: 'Bearer',
      expires_in: Math.ceil(promisedMs / 1000),
    }),
  );
}
