import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { NotProven } from '../../core/periods/evidence/materials.js';

/** A row has at most 32 MB, and a quote in it is doubled. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;

/** `path` names the file in errors. */
export async function* csvLines(file: string, path: string): AsyncIterable<string[]> {
  const parser = parse({ bom: true, record_delimiter: '\n', max_record_size: MAX_LINE_BYTES });
  try {
    yield* pipeline(createReadStream(file), parser, () => {});
  } catch (cause) {
    if (!(cause instanceof CsvError)) throw cause;
    throw new NotProven(`${path} is not well-formed CSV at line ${cause.lines}.`, { cause });
  }
}
