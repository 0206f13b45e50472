import { randomUUID } from 'node:crypto';
import type { DuckDBConnection } from '@duckdb/node-api';
import { counted } from '../../core/base/wording.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import type { ViewSnapshot } from '../base/snapshot.js';
import { askOfRows, quotedName, rowsInParquet, typedColumnsOf } from './parquet.js';

const KEYS_SHOWN = 5;

/**
 * How a snapshot differs from the connection's view of the same name, as the end of a sentence. It
 * shows no value but those of `keyNames`.
 */
export async function differenceOf(
  connection: DuckDBConnection,
  { view, file }: ViewSnapshot,
  keyNames: readonly string[],
): Promise<string | undefined> {
  const [theirs, ours] = [rowsInParquet(file), quotedName(view)];
  const theirNames = (await typedColumnsOf(connection, theirs)).map(({ name }) => name);
  const typed = await typedColumnsOf(connection, ours);
  const names = typed.map(({ name }) => name);
  const odd = [...theirNames, ...names].filter(
    (name) => !(theirNames.includes(name) && names.includes(name)),
  );
  if (odd.length > 0) return `in its columns: ${odd.join(', ')}`;

  // Athena shows the last times of a wide table as text.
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
