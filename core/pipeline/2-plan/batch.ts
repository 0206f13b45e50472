import { isEveryDay } from '../../base/day-ranges.js';
import type { Column, EntitySchema } from '../../schema/types.js';
import { companyKeyIndex } from '../../source/companies.js';
import { layout } from '../../storage/layout.js';
import { provenDays } from '../../storage/read/completeness.js';
import { expectedRows } from '../../storage/read/kinds.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { indexOfSource, storedValue } from '../../warehouse/sql/columns.js';
import { dmlType, SPELLINGS, textLiteral } from '../../warehouse/sql/dialect.js';
import { dayOfValue, inPartitions, isOnDays } from '../../warehouse/sql/partitions.js';
import type { EngineContext } from '../context.js';
import { tableNameOf } from '../table.js';

const MIN_BUFFER_BYTES = 64 * 1024;

/** What the statements about a read's batch share. */
export function batchValues(context: EngineContext, read: OpenRead) {
  const { keyPart } = SPELLINGS[context.engine().dialect];
  const index = companyKeyIndex(read.settings.entity, read.schema);
  const companyOf = (key: string) =>
    index === undefined ? "''" : `coalesce(lower(${keyPart(key, index)}), '')`;
  return {
    view: context.entity.view,
    table: tableNameOf(context),
    batch: read.readId,
    maxLineBytes: maxLineBytesOf(read),
    company: read.company && textLiteral(read.company),
    companyOfRow: companyOf('t."_key"'),
    companyOfPair: companyOf('coalesce(s.k, t."_key")'),
    inPartitions: inPartitions(read.partitions),
    hasArchived: !!context.state.table?.archivedRows,
    isExpected: 'false',
    isHinted: false,
  };
}

/** No line is longer than its file. Undefined once Confirm has added files, whose size is not kept. */
function maxLineBytesOf({ slices, confirmation }: OpenRead): number | undefined {
  if (confirmation?.stagedRows) return undefined;
  return Math.max(MIN_BUFFER_BYTES, ...slices.map((slice) => slice.largestStagedBytes ?? 0));
}

/** As `batchValues`, with which of the table's rows the read should have brought. */
export function absenceValues(context: EngineContext, read: OpenRead) {
  const expected = expectedRows(read);
  const values = batchValues(context, read);
  if (expected === 'none') return values;
  const schema = context.state.table?.schema ?? read.schema;
  const stored = (property: string | undefined) =>
    storedValue(context.engine().dialect, schema, indexOfSource(schema, property), 't');
  const created = schema.partitionedBy && stored(schema.partitionedBy);
  const absence = {
    ...values,
    findsMissing: true,
    inPartitions: read.areExpectedLocated && values.inPartitions,
    createdDay: created && dayOfValue(created),
  };
  if (expected === 'all') return { ...absence, isExpected: madeOnProvenDays(read, created) };
  const matchesHint =
    expected === 'listed' ? 'hint.k = t."_key"' : isUnderParent(read.schema, stored);
  const hints = { batch: layout.listedKeysOf(read.readId), matchesHint };
  return { ...absence, hints, isHinted: true, isExpected: 'hint.k IS NOT NULL' };
}

function madeOnProvenDays(read: OpenRead, created: string | undefined): string {
  const days = provenDays(read);
  if (!read.pass || isEveryDay(days)) return 'true';
  return `coalesce(${isOnDays(`${created}`, days)}, false)`;
}

function isUnderParent(schema: EntitySchema, stored: (property: string) => string): string {
  return (schema.traits?.parent?.on ?? [])
    .map((property, index) => {
      const { type } = schema.columns[indexOfSource(schema, property)] as Column;
      return `${stored(property)} = TRY_CAST(hint.v[${index + 1}] AS ${dmlType(type)})`;
    })
    .join(' AND ');
}
