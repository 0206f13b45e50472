import { randomUUID } from 'node:crypto';
import type { DuckDBConnection } from '@duckdb/node-api';
import { counted } from '../../core/base/wording.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import type { ViewSnapshot } from '../base/snapshot.js';
import {
  askOfRows,
  quotedName,
  rowsInParquet,
  type TypedColumn,
  typedColumnsOf,
} from './parquet.js';

const KEYS_SHOWN = 5;

/**
 * How a snapshot differs from `ours`, which is anything that can follow FROM, as the end of a sentence.
 * It shows no value but those of `keyNames`.
 */
export async function differenceOf(
  connection: DuckDBConnection,
  { file }: ViewSnapshot,
  ours: string,
  keyNames: readonly string[],
): Promise<string | undefined> {
  const theirs = rowsInParquet(file);
  const [theirColumns, typed] = [
    await typedColumnsOf(connection, theirs),
    await typedColumnsOf(connection, ours),
  ];
  const names = typed.map(({ name }) => name);
  const odd = [
    ...theirColumns.filter(({ name }) => !names.includes(name)),
    ...typed.filter((column) => !theirColumns.some((their) => isAlike(their, column))),
  ].map(({ name }) => name);
  if (odd.length > 0) return `in its columns: ${odd.join(', ')}`;

  const columns = typed.map(({ name, type }) => ({
    name: quotedName(name),
    isTime: type === 'TIMESTAMP',
  }));
  const hashing = { columns, salt: textLiteral(randomUUID()) };
  const sumOf = async (rows: string) =>
    String(await askOfRows(connection, 'sum-of-rows', { ...hashing, rows }));
  if ((await sumOf(theirs)) === (await sumOf(ours))) return undefined;

  const differing = await askOfRows(connection, 'differing-rows', {
    ...hashing,
    sides: [
      { rows: theirs, sign: 1, isFirst: true },
      { rows: ours, sign: -1 },
    ],
    keys: names.filter((name) => keyNames.includes(name)).map(quotedName),
    shown: KEYS_SHOWN,
  });
  const examples = differing.map(([key]) => String(key)).join('; ');
  return `in ${counted(Number(differing[0]?.[1]), 'key')}, such as ${examples}`;
}

/** Athena shows the last times of a wide table as text. */
function isAlike(theirs: TypedColumn, { name, type }: TypedColumn): boolean {
  const isTimeAsText = type === 'TIMESTAMP' && theirs.type === 'VARCHAR';
  return theirs.name === name && (theirs.type === type || isTimeAsText);
}
