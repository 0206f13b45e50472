import { dirname } from 'node:path/posix';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { s3 } from './clients.js';
import type { Query } from './gateway/athena.js';
import type { Warehouse } from './warehouse.js';

export interface Fetches {
  readonly query: Query;
  /** The folders of the Parquet files that S3 served meanwhile. Each partition has its own. */
  readonly folders: readonly string[];
}

/** From now on, notes what each statement makes Trino fetch, as the S3 server saw it. */
export function watchFetches({ gateway: { athena }, places }: Warehouse): Fetches[] {
  const all: Fetches[] = [];
  const sinceLastAsked = async (): Promise<string[]> => {
    const { Body } = await s3.send(
      new GetObjectCommand({ Bucket: places.bucket, Key: '_fetched' }),
    );
    return JSON.parse(await Body.transformToString());
  };
  athena.beforeQuery = sinceLastAsked;
  athena.afterQuery = async (query) => {
    all.push({ query, folders: [...new Set((await sinceLastAsked()).map(dirname))] });
  };
  return all;
}
