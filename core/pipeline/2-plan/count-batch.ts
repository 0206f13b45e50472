import type { TextRow } from '../../base/ports.js';
import { archiveDateOf } from '../../settings/archive.js';
import { layout } from '../../storage/layout.js';
import { type BatchCounts, COUNTS } from '../../storage/read/evidence.js';
import { hasListedKeys } from '../../storage/read/kinds.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { annotate } from '../../storage/state/table-transitions.js';
import { hasMicroseconds, indexOfSource, storedValue } from '../../warehouse/sql/columns.js';
import { dmlType, SPELLINGS } from '../../warehouse/sql/dialect.js';
import { partitionOfValue } from '../../warehouse/sql/partitions.js';
import { rowsOf, statement } from '../../warehouse/sql/render.js';
import type { EngineContext } from '../context.js';
import { absenceValues, batchValues } from './batch.js';
import { groupOfKey } from './groups.js';
import { stampValues } from './unstamped.js';

export async function countBatch(
  context: EngineContext,
  read: OpenRead,
  seed: string,
  { isOfWholeTable = false } = {},
): Promise<BatchCounts> {
  const engine = context.engine();
  const countsListedKeys = !read.census && hasListedKeys(read);
  const { table } = context.state;
  const stagedTime = (_: unknown, index: number) =>
    `TRY_CAST(${SPELLINGS[engine.dialect].element('line.v', index + 1)} AS ${dmlType('timestamp')})`;
  const { partitionedBy } = read.schema;
  const destination = !!read.partitions && {
    ofLine: partitionOfValue(stagedTime(undefined, indexOfSource(read.schema, partitionedBy))),
    ofAll: SPELLINGS[engine.dialect].arrayAsJson(
      "array_agg(DISTINCT destination) FILTER (WHERE fate = 'updated')",
    ),
  };
  const values = {
    // What is missing was settled by the first count.
    ...(read.census ? batchValues(context, read) : absenceValues(context, read)),
    ...(isOfWholeTable && { inPartitions: undefined }),
    destination,
    countedListedKeys: countsListedKeys && { batch: layout.listedKeysOf(read.readId) },
    stamp: stampValues(context, read),
    archiveDate: archiveDateValues(context, read),
    hasMicroseconds: table?.hasMicroseconds === false && hasMicroseconds(read.schema, stagedTime),
  };
  const rows = await rowsOf(engine, statement(engine, 'count-batch', values, seed));
  if (table && rows.some((row) => Number(row.with_microseconds) > 0))
    annotate(table, { hasMicroseconds: true });
  const total = (column: string) => rows.reduce((sum, row) => sum + Number(row[column]), 0);
  const totals = Object.entries(COUNTS).map(([name, column]) => [name, total(column)]);
  const returning = rows.filter((row) => Number(row.returning_rows) > 0);
  const firstReused = rows.find((row) => row.first_reused)?.first_reused;
  const ofArchive = {
    archived: total('archived') || undefined,
    returned: total('returned') || undefined,
    reused: firstReused ? { rows: total('reused'), firstKey: firstReused } : undefined,
    returningDays: returning.length > 0 ? returning.flatMap(returningDaysIn) : undefined,
  };
  const groupOf = groupOfKey(read);
  const groups = rows.map((row) => ({
    company: groupOf(row.any_key as string),
    liveRows: Number(row.live_rows),
    storedRows: Number(row.stored_rows),
    missingRows: Number(row.missing_rows),
    deletedRows: Number(row.deleted),
    controls: [...new Set([row.lowest_key, row.highest_key])].filter(
      (key) => typeof key === 'string',
    ),
    controlHashes: [row.lowest_hash, row.highest_hash].filter((hash): hash is string => !!hash),
  }));
  const [first] = countsListedKeys ? rows : [];
  const hints = first && { rows: Number(first.hint_rows), keys: Number(first.hint_keys) };
  const newestMissed = rows
    .flatMap((row) => row.newest_missed ?? [])
    .sort()
    .at(-1);
  const destinations =
    read.partitions &&
    rows.flatMap((row): number[] => JSON.parse(row.destinations ?? 'null') ?? []);
  return { ...Object.fromEntries(totals), ...ofArchive, groups, hints, newestMissed, destinations };
}

/** A row that returns with another date may be a new one under an old key. */
function archiveDateValues(context: EngineContext, read: OpenRead) {
  const { table } = context.state;
  const index = table ? indexOfSource(table.schema, archiveDateOf(read.settings.entity)) : -1;
  const column = read.schema.columns[index];
  if (!table?.archivedRows || !column) return undefined;
  const { dialect } = context.engine();
  return {
    staged: `TRY_CAST(${SPELLINGS[dialect].element('line.v', index + 1)} AS ${dmlType(column.type)})`,
    stored: storedValue(dialect, table.schema, index, 't'),
  };
}

function returningDaysIn({ first_returning_day: first, last_returning_day: last }: TextRow) {
  return first && last ? [{ from: Number(first), before: Number(last) + 1 }] : [];
}
