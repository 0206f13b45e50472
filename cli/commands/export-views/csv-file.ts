import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { DuckDBConnection } from '@duckdb/node-api';
import { stringify } from 'csv-stringify/sync';
import { defused } from '../../../core/base/spreadsheet.js';
import { counted } from '../../../core/base/wording.js';
import type { ViewSnapshot } from '../../base/snapshot.js';
import { rowsInParquet, typedColumnsOf } from '../../laptop/parquet.js';
import { cellKindOf, spelledCell, textCellsOf } from './cells.js';

/** Quotes tell empty text from null. Some readers end a line at either character of a break. */
const QUOTING = { record_delimiter: '\n', quoted_match: /^$|\r/ };

/** Resolves to what the user should know of the file. */
export async function writeCsvFile(
  connection: DuckDBConnection,
  snapshot: ViewSnapshot,
  file: string,
  isVerbatim: boolean,
): Promise<string[]> {
  const columns = await typedColumnsOf(connection, rowsInParquet(snapshot.file));
  const kinds = columns.map(({ type }) => cellKindOf(type));
  let marked = 0;
  const written = (text: string | null, at: number) => {
    if (text === null) return null;
    const kind = kinds[at] ?? 'text';
    if (kind !== 'text' || isVerbatim) return spelledCell(text, kind);
    const safe = defused(text);
    if (safe !== text) marked += 1;
    return safe;
  };
  await pipeline(async function* () {
    // Without the mark, Excel takes the file for the machine's legacy encoding.
    yield stringify([columns.map(({ name }) => name)], { ...QUOTING, bom: !isVerbatim });
    for await (const rows of textCellsOf(connection, snapshot)) {
      yield stringify(
        rows.map((row) => row.map(written)),
        QUOTING,
      );
    }
  }, createWriteStream(file));
  if (marked === 0) return [];
  return [
    `An apostrophe was put into ${counted(marked, 'value')} that a spreadsheet could run as a formula. For a file that a program reads, add --verbatim.`,
  ];
}
