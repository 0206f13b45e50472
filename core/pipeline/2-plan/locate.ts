import type { Dialect } from '../../base/ports.js';
import { keyColumns } from '../../schema/keys.js';
import type { EntitySchema } from '../../schema/types.js';
import { expectedRows } from '../../storage/read/kinds.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { storedValue } from '../../warehouse/sql/columns.js';
import { SPELLINGS, textLiteral } from '../../warehouse/sql/dialect.js';
import { PARTITION_COLUMN } from '../../warehouse/sql/partitions.js';
import { rowsOf, statement } from '../../warehouse/sql/render.js';
import type { EngineContext } from '../context.js';
import { batchValues } from './batch.js';

/** The partitions in which the table holds any key of the batch. */
export async function locateBatch(
  context: EngineContext,
  read: OpenRead,
  schema: EntitySchema,
  seed: string,
): Promise<number[]> {
  const engine = context.engine();
  const values = { ...batchValues(context, read), partitionColumn: PARTITION_COLUMN };
  const ask = (name: string, more: object) =>
    rowsOf(engine, statement(engine, name, { ...values, ...more }, seed));
  const rangeOfKeys = async () => {
    const { staged, stored, literal } = keyOrder(engine.dialect, schema);
    const [ends] = await ask('key-range', { staged });
    const [lowest, highest] = [ends?.lowest, ends?.highest].map((end) =>
      typeof end === 'string' ? literal(end) : 'NULL',
    );
    return { stored, lowest, highest };
  };
  // A sweep's keys lie too far apart for their range to be worth another scan of the batch.
  const range = expectedRows(read) !== 'all' && (await rangeOfKeys());
  const rows = await ask('locate', { range });
  return rows.map(({ part }) => Number(part)).sort((a, b) => a - b);
}

/** A value that follows from a row's key. As text, 100 would fall between 1 and 2. */
function keyOrder(dialect: Dialect, schema: EntitySchema) {
  const columns = keyColumns(schema);
  const part = columns.findLastIndex(({ type }) => type === 'int' || type === 'bigint');
  const column = columns[part];
  if (!column) return { staged: 'line.k', stored: 't."_key"', literal: textLiteral };
  return {
    staged: `TRY_CAST(${SPELLINGS[dialect].keyPart('line.k', part)} AS bigint)`,
    stored: storedValue(dialect, schema, schema.columns.indexOf(column), 't'),
    literal: (digits: string) => `${BigInt(digits)}`,
  };
}
