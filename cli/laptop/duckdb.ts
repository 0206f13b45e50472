import { createRequire } from 'node:module';
import type * as Client from '@duckdb/node-api';

// To import the client, Node would first search its 187 files for names, which trebles the time.
const load = createRequire(import.meta.url);
const client: typeof Client = load('@duckdb/node-api');

// The client drops a byte order mark from the start of each value, and has no option against it.
const accessors = load('@duckdb/node-api/lib/vectors/dataAccessors.js');
accessors.textDecoder = new TextDecoder('utf-8', { ignoreBOM: true });

export const {
  DuckDBInstance,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  DuckDBTypeId,
  JsonDuckDBValueConverter,
  quotedIdentifier,
} = client;
export type DuckDBInstance = Client.DuckDBInstance;
export type DuckDBTypeId = Client.DuckDBTypeId;
