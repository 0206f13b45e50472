import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Version } from '../../eval/odata/subject.js';
import { FakeClock } from './fake-clock.js';
import {
  type Exchange,
  type Hook,
  type Reply,
  type RequestKind,
  refusal,
  type ServerRequest,
} from './odata/exchange.js';
import { metadataOf, type NamedTypes } from './odata/metadata.js';
import { BINARY, type Collation } from './odata/ordinal.js';
import { runQuery, understand } from './odata/query.js';
import { SignIn } from './odata/sign-in.js';
import { type Row, Table, type TableSpec } from './odata/table.js';
import { bodyOf } from './odata/wire.js';

export interface ServerOptions {
  tables: Record<string, TableSpec>;
  /** @default 'v4' */
  version?: Version;
  types?: NamedTypes;
  /** Served in place of the generated `$metadata`. */
  metadata?: string;
  /** @default 'none' */
  auth?: SignIn['scheme'];
  /** Share it with the home, unless the two are meant to disagree. */
  clock?: { nowMs(): number };
  /** Longer answers are split by next links. */
  maxPageSize?: number;
  /** The same for the rows under one parent. */
  maxExpandedRows?: number;
  collation?: Collation;
  /** Serves Int64 and Decimal as JSON numbers, whatever the request asked. */
  bareNumbers?: boolean;
  /** @default '/odata' */
  root?: string;
}

/** An honest OData service on loopback, until a test adds a hook. It shares no code with core/. */
export class ODataServer {
  readonly version: Version;
  readonly tables: Record<string, Table> = {};
  readonly requests: Exchange[] = [];
  readonly signIn: SignIn;
  /** How far the server's clock is ahead of `options.clock`. */
  skewMs = 0;
  maxPageSize: number;
  maxExpandedRows: number;
  collation: Collation;
  bareNumbers: boolean;
  metadata?: string;
  origin = '';
  readonly #root: string;
  readonly #types: NamedTypes;
  readonly #clock: { nowMs(): number };
  #hooks: Hook[] = [];
  readonly #http = createServer((incoming, outgoing) => this.#serve(incoming, outgoing));

  /** Stops when the current test ends. Outside a test, use `new`, `listen` and `close`. */
  static async start(options: ServerOptions): Promise<ODataServer> {
    const server = new ODataServer(options);
    onTestFinished(() => server.close());
    return server.listen();
  }

  constructor(options: ServerOptions) {
    this.version = options.version ?? 'v4';
    this.signIn = new SignIn(options.auth ?? 'none');
    this.maxPageSize = options.maxPageSize ?? Infinity;
    this.maxExpandedRows = options.maxExpandedRows ?? Infinity;
    this.collation = options.collation ?? BINARY;
    this.bareNumbers = options.bareNumbers ?? false;
    this.metadata = options.metadata;
    this.#root = options.root ?? '/odata';
    this.#types = options.types ?? {};
    this.#clock = options.clock ?? new FakeClock();
    for (const [name, spec] of Object.entries(options.tables)) {
      this.tables[name] = new Table(spec, () => this.now());
    }
  }

  /** After `close`, it comes back on the same port. */
  async listen(): Promise<this> {
    this.#http.listen(this.origin ? Number(new URL(this.origin).port) : 0, '127.0.0.1');
    await once(this.#http, 'listening');
    this.origin = `http://127.0.0.1:${(this.#http.address() as AddressInfo).port}`;
    return this;
  }

  async close(): Promise<void> {
    if (!this.#http.listening) return;
    this.#http.close();
    this.#http.closeAllConnections();
    await once(this.#http, 'close');
  }

  get url(): string {
    return `${this.origin}${this.#root}`;
  }

  /** The server's time in ISO 8601, moved by `offsetMs`. */
  now(offsetMs = 0): string {
    return new Date(this.#nowMs() + offsetMs).toISOString();
  }

  /** The `source` block of settings that reach this server. */
  source(more: Record<string, unknown> = {}): Record<string, unknown> {
    const auth = {
      none: { type: 'none' },
      basic: { type: 'basic' },
      oauth: { type: 'oauth2-client-credentials', tokenUrl: `${this.origin}/token` },
    }[this.signIn.scheme];
    return { url: this.url, protocol: `odata-${this.version}`, auth, ...more };
  }

  /** Puts a hook in front of all others, and returns the function that takes it away. */
  use(hook: Hook): () => void {
    this.#hooks = [hook, ...this.#hooks];
    return () => {
      this.#hooks = this.#hooks.filter((other) => other !== hook);
    };
  }

  /** As `use`, for some kinds of request. */
  on(kinds: RequestKind | RequestKind[], hook: Hook): () => void {
    return this.use((request, answer) =>
      [kinds].flat().includes(request.kind) ? hook(request, answer) : answer(),
    );
  }

  /** Answers those kinds of request as if the matching rows did not exist. */
  hide(kinds: RequestKind | RequestKind[], isHidden: (row: Row) => boolean): () => void {
    return this.on(kinds, ({ rows }, answer) =>
      answer({ rows: rows.filter((row) => !isHidden(row)) }),
    );
  }

  requestsOf(kind: RequestKind): Exchange[] {
    return this.requests.filter((request) => request.kind === kind);
  }

  #nowMs(): number {
    return this.#clock.nowMs() + this.skewMs;
  }

  async #serve(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const request = this.#read(incoming, body);
    const now = new Date(this.#nowMs());
    const reply = await this.#answer(request, this.#hooks);
    const status = reply.status ?? 200;
    const served = bodyOf(reply, request, this);
    this.requests.push({ ...request, status, served });
    if (reply.cutAt === 0) return void outgoing.destroy();
    const headers = {
      'content-type': 'application/json; charset=utf-8',
      date: now.toUTCString(),
      'x-server-time': now.toISOString(),
      ...reply.headers,
    };
    outgoing.sendDate = false;
    outgoing.writeHead(
      status,
      Object.fromEntries(Object.entries(headers).filter(([, value]) => value)),
    );
    if (reply.cutAt === undefined) return void outgoing.end(served);
    outgoing.write(served.subarray(0, served.length * reply.cutAt), () => outgoing.destroy());
  }

  #read({ method = 'GET', url: target = '', headers }: IncomingMessage, body: string) {
    const url = new URL(`${this.origin}${target}`);
    const options = Object.fromEntries(url.searchParams);
    const request: ServerRequest = { kind: 'other', method, url, headers, body, options, rows: [] };
    const path = decodeURIComponent(url.pathname);
    if (path === '/token') return { ...request, kind: 'token' as const };
    if (path === `${this.#root}/$metadata`) return { ...request, kind: 'metadata' as const };
    if (!path.startsWith(`${this.#root}/`)) return request;
    return understand(request, path.slice(this.#root.length + 1), this.tables, this.version);
  }

  async #answer(request: ServerRequest, [hook, ...inner]: Hook[]): Promise<Reply> {
    if (hook) return hook(request, (changes) => this.#answer({ ...request, ...changes }, inner));
    if (request.kind === 'token') return this.signIn.issueToken(request, this.#nowMs());
    const challenge = this.signIn.challenge(request, this.#nowMs());
    if (challenge) return challenge;
    if (request.kind === 'metadata') {
      const body = this.metadata ?? metadataOf(this.version, this.tables, this.#types);
      return { headers: { 'content-type': 'application/xml' }, body };
    }
    if (!request.table) return refusal(404, `There is nothing at ${request.url.pathname}.`);
    return runQuery(request, request.table, this);
  }
}
