import { isEveryDay } from '../../base/day-ranges.js';
import type { DayRange } from '../../base/exchange.js';
import type { Dialect } from '../../base/ports.js';
import { keyColumns } from '../../schema/keys.js';
import type { EntitySchema } from '../../schema/types.js';
import { layout } from '../../storage/layout.js';
import { expectedRows } from '../../storage/read/kinds.js';
import { daysOf, listedKeyRowsOf, type OpenRead } from '../../storage/read/open-read.js';
import { indexOfSource, storedValue } from '../../warehouse/sql/columns.js';
import { SPELLINGS, textLiteral } from '../../warehouse/sql/dialect.js';
import {
  inPartitions,
  isOnDays,
  PARTITION_COLUMN,
  partitionsOfDays,
  UNDATED_PARTITION,
} from '../../warehouse/sql/partitions.js';
import { rowsOf, statement } from '../../warehouse/sql/render.js';
import type { EngineContext } from '../context.js';
import { batchValues } from './batch.js';
import { preflight } from './preflight.js';

/** Few enough for the engine to hold each against every file, and for long keys to fit a statement. */
const MAX_KEY_RANGES = 32;
/** The merge passes over any other line, wherever its key is stored. */
const IS_MERGED = "(line.gone OR line.h <> '')";

interface Search {
  readonly context: EngineContext;
  readonly read: OpenRead;
  /** The table's. */
  readonly schema: EntitySchema;
  readonly seed: string;
}

/** Notes which partitions the statements about a read must open. */
export async function locateRead(context: EngineContext, read: OpenRead, seed: string) {
  const schema = context.state.table?.schema;
  // Confirm stages only keys that the read should have brought.
  if (!schema?.partitionedBy || (read.census && read.areExpectedLocated)) return;
  const search = { context, read, schema, seed };
  const expected = expectedRows(read);
  const days = daysOf(read);
  if (read.pass && !isEveryDay(days)) {
    read.partitions = await withKeysOfBatch(search, await locateDays(search, days));
    read.areExpectedLocated = true;
  } else if (expected === 'listed') {
    read.partitions = await locateListedKeys(search);
    read.areExpectedLocated = true;
  } else if (expected !== 'all' || (read.kind === 'keys' && read.census)) {
    read.partitions = await withKeysOfBatch(search);
  } else read.partitions = undefined;
}

function ask({ context, read, seed }: Search, name: string, more: object) {
  const engine = context.engine();
  const values = { ...batchValues(context, read), partitionColumn: PARTITION_COLUMN, ...more };
  return rowsOf(engine, statement(engine, name, values, seed));
}

const inOrder = (partitions: number[]) => [...new Set(partitions)].sort((a, b) => a - b);

const hasEnds = (days: DayRange): days is Required<DayRange> =>
  days.from !== undefined && days.before !== undefined;

async function locateDays(search: Search, days: readonly DayRange[]): Promise<number[]> {
  const { context, schema } = search;
  const index = indexOfSource(schema, schema.partitionedBy);
  const created = storedValue(context.engine().dialect, schema, index, 't');
  const endless = days.filter((range) => !hasEnds(range));
  const rows = await ask(search, 'locate-days', {
    madeOnEndlessDays: isOnDays(created, endless),
    madeOnDays: isOnDays(created, days),
    inUndatedPartition: inPartitions([UNDATED_PARTITION]),
  });
  const found = rows.map(({ part }) => Number(part));
  return inOrder([...found, ...days.filter(hasEnds).flatMap(partitionsOfDays)]);
}

/** Adds to the `known` partitions those in which the table holds any other key of the batch. */
async function withKeysOfBatch(search: Search, known?: number[]): Promise<number[]> {
  const sought = { isSought: IS_MERGED, inPartitions: inPartitions(known) };
  return inOrder([...(known ?? []), ...(await locateKeys(search, sought)).partitions]);
}

async function locateListedKeys(search: Search): Promise<number[]> {
  const { context, read } = search;
  const batch = layout.listedKeysOf(read.readId);
  const found = await locateKeys(search, { batch, isSought: 'true', inPartitions: undefined });
  // A list that the engine cannot see opens no partition, and the count then has no row to say so.
  preflight(context, listedKeyRowsOf(read), found.soughtRows);
  return inOrder(found.partitions);
}

async function locateKeys(search: Search, sought: object) {
  const { stored, literal, ...order } = keyOrder(search.context.engine().dialect, search.schema);
  const ends = await ask(search, 'key-ranges', { ...sought, ...order, maxRanges: MAX_KEY_RANGES });
  const ranges = ends.flatMap(({ lowest, highest }) =>
    typeof lowest === 'string' && typeof highest === 'string'
      ? { lowest: literal(lowest), highest: literal(highest) }
      : [],
  );
  const rows = ends.length > 0 ? await ask(search, 'locate', { ...sought, stored, ranges }) : [];
  return {
    partitions: rows.map(({ part }) => Number(part)),
    soughtRows: ends.reduce((sum, row) => sum + Number(row.sought_rows), 0),
  };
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
    isNumber: true,
    literal: (digits: string) => `${BigInt(digits)}`,
  };
}
