import { pipeline, Readable } from 'node:stream';
import { GetObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { parse } from 'csv-parse';
import type { Bookmark, TextRow } from '../../core/base/ports.js';
import { placeOf } from './s3.js';

export async function openResultFile(
  s3: S3Client,
  location: string,
  offsetBytes = 0,
): Promise<Readable> {
  const Range = offsetBytes > 0 ? `bytes=${offsetBytes}-` : undefined;
  try {
    return (await s3.send(new GetObjectCommand({ ...placeOf(location), Range }))).Body as Readable;
  } catch (error) {
    // S3 refuses a range that starts at the end.
    if (error instanceof Error && error.name === 'InvalidRange') return Readable.from([]);
    throw error;
  }
}

/** The rows of a result, from the file in which Athena stores it. It quotes every value but null. */
export async function* rowsOfResultFile(
  s3: S3Client,
  location: string,
  columns: string[],
  bookmark: Bookmark = {},
): AsyncIterable<TextRow> {
  const startBytes = bookmark.offsetBytes ?? 0;
  const parser = parse({
    columns: startBytes > 0 ? columns : true,
    info: true,
    record_delimiter: '\n',
    cast: (text, { quoting }) => (quoting || text !== '' ? text : null),
  });
  const file = await openResultFile(s3, location, startBytes);
  // A failure of the download destroys the parser with it, and so is thrown here.
  for await (const { record, info } of pipeline(file, parser, () => {})) {
    bookmark.offsetBytes = startBytes + info.bytes;
    yield record;
  }
}
