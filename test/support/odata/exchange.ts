import type { IncomingHttpHeaders } from 'node:http';
import type { Filter } from '../../../eval/odata/filter.js';
import type { Row, Table } from './table.js';

/**
 * `lookup` asks for rows by key, in the path or by filter. `count` asks for the count and at most
 * one row. `children` asks for the rows under one parent. Any other request for rows is a `page`.
 */
export type RequestKind = 'token' | 'metadata' | 'page' | 'count' | 'lookup' | 'children' | 'other';

export interface ServerRequest {
  kind: RequestKind;
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
  /** The decoded query: `$filter`, `$top` and any others. */
  options: Record<string, string | undefined>;
  set?: string;
  table?: Table;
  /** What the query runs over: all the table's rows, unless a hook passes on fewer. */
  rows: Row[];
  /** The link columns of the parent in `Orders(1)/Lines`. */
  under?: Row;
  filter?: Filter;
  /** The key of `Orders(1)`. */
  keyInPath?: Filter;
  /** Why an honest server answers 400. */
  fault?: string;
}

/** Either `body`, or the parts from which the version's JSON is written. */
export interface Reply {
  status?: number;
  headers?: Record<string, string | string[] | undefined>;
  body?: string | Uint8Array;
  rows?: Row[];
  row?: Row;
  count?: number;
  next?: string;
  /** Further members beside the rows. */
  annotations?: Record<string, unknown>;
  /** Closes the socket after this share of the body. 0 sends nothing, not even a status. */
  cutAt?: number;
}

/** `answer` gives the reply of the hooks added earlier, and in the end the honest one. */
export type Hook = (
  request: ServerRequest,
  answer: (changes?: Partial<ServerRequest>) => Promise<Reply>,
) => Reply | Promise<Reply>;

export interface Exchange extends ServerRequest {
  status: number;
  /** The whole body, even where the socket closed before its end. */
  served: Buffer;
}

export function refusal(status: number, message: string, headers?: Reply['headers']): Reply {
  return { status, headers, body: JSON.stringify({ error: { code: String(status), message } }) };
}
