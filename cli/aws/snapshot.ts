import { createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { AthenaClient, type ColumnInfo } from '@aws-sdk/client-athena';
import { S3Client } from '@aws-sdk/client-s3';
import { systemClock } from '../../core/base/clock.js';
import type { Settings } from '../../core/settings/settings.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import { openResultFile } from '../../lambdas/adapters/athena-csv.js';
import { queryAthenaToFile } from '../../lambdas/adapters/athena-query.js';
import { awsNames } from '../../lambdas/contract/names.js';
import type { ViewSnapshot, WantedRows } from '../base/snapshot.js';
import { duckSql } from '../laptop/duck-sql.js';
import { patternOfFile, quotedName, withEmptyDatabase, writeParquet } from '../laptop/parquet.js';

const SPELLED_ALIKE = new Set(['boolean', 'integer', 'bigint', 'double', 'date', 'timestamp']);

function duckTypeOf({ Type = '', Precision, Scale }: ColumnInfo): string {
  if (Type === 'decimal') return `decimal(${Precision},${Scale ?? 0})`;
  return SPELLED_ALIKE.has(Type) ? Type : 'varchar';
}

/** Athena's UNLOAD refuses microseconds, so each view comes as the text of a result, and is typed here. */
export async function snapshotOnAws(
  settings: Settings,
  views: readonly WantedRows[],
  scratch: string,
): Promise<ViewSnapshot[]> {
  const { analystWorkGroup: workGroup, viewsDatabase } = awsNames(settings.name);
  const [athena, s3] = [new AthenaClient({}), new S3Client({})];
  const options = { athena, workGroup, viewsDatabase, clock: systemClock };
  const snapshots: ViewSnapshot[] = [];
  try {
    for (const wanted of views) {
      const { view, select } =
        typeof wanted === 'string'
          ? { view: wanted, select: duckSql('files/all-rows', { view: wanted }) }
          : wanted;
      const result = await queryAthenaToFile(options, select);
      const [text, file] = [join(scratch, `${view}.result`), join(scratch, `${view}.rows`)];
      await pipeline(await openResultFile(s3, result.location), createWriteStream(text));
      snapshots.push({ view, file, rows: await typeResult(text, result.columns, file, scratch) });
      await rm(text);
    }
    return snapshots;
  } finally {
    for (const client of [athena, s3]) client.destroy();
  }
}

/** Writes Athena's CSV as Parquet, and resolves to the number of rows. */
export function typeResult(
  text: string,
  described: readonly ColumnInfo[],
  file: string,
  scratch: string,
): Promise<number> {
  const columns = described.map((column) => ({
    name: quotedName(column.Name ?? ''),
    type: textLiteral(duckTypeOf(column)),
  }));
  const rows = duckSql('files/athena-result', { file: patternOfFile(text), columns });
  return withEmptyDatabase(scratch, (connection) => writeParquet(connection, rows, file));
}
