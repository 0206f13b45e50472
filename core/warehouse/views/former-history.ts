import { timestampText } from '../../base/clock.js';
import type { Dialect } from '../../base/ports.js';
import type { Column, EntitySchema } from '../../schema/types.js';
import { historyTableOf } from '../../settings/kept.js';
import { formerViewOf } from '../../storage/closes.js';
import type { Table } from '../../storage/state/table.js';
import {
  FLAT_COLUMNS,
  indexOfSource,
  storedColumns,
  storedValue,
  unpartitioned,
} from '../sql/columns.js';
import { dmlType } from '../sql/dialect.js';

/** Without the closes whose rows are lost, which would be reported as empty. */
export function withReportableCloses(table: Table): Table {
  const views = [undefined, ...(table.formers ?? []).map(({ view }) => view)];
  return { ...table, closes: table.closes?.filter((close) => views.includes(formerViewOf(close))) };
}

/** What sql/history/with-formers.sql needs. Empty for a copy that carries no closes. */
export function formerValues(dialect: Dialect, table: Table) {
  const { formers, closes = [] } = table;
  if (!formers) return {};
  const stored = storedColumns(unpartitioned(table.schema));
  const { columns, key } = table.schema;
  const keyIndexes = key.map((source) => indexOfSource(table.schema, source));
  const eraOf = (index: number) => `_copy_${index + 1}`;
  const values = formers.map(({ view, table: name, schema, untilMs, archivedRows }, index) => {
    const next = formers[index + 1];
    const cuts = closes.flatMap((close) => (formerViewOf(close) === next?.view ? close.cutMs : []));
    const carried = columns.map((column) =>
      valueIn(dialect, schema, column, !stored.some(({ name }) => name === column.name)),
    );
    const overflow = carried.slice(FLAT_COLUMNS).map((value) => `CAST(${value} AS varchar)`);
    return {
      formerHistory: historyTableOf(name),
      formerView: view,
      hasArchived: !!archivedRows,
      era: eraOf(index),
      nextEra: eraOf(index + 1),
      isRekeyed: schema.key.join() !== key.join(),
      hasSameKey: keyIndexes
        .map(
          (at) =>
            `${valueIn(dialect, schema, columns[at] as Column, false)} = ${storedValue(dialect, table.schema, at, 't')}`,
        )
        .join(' AND '),
      until: timestampText(untilMs),
      nextCut: cuts.length > 0 && timestampText(Math.min(...cuts)),
      carried: stored.map(({ name }) => ({
        name,
        value:
          carried[columns.findIndex((column) => column.name === name)] ??
          `ARRAY[${overflow.join(', ')}]`,
      })),
    };
  });
  const carriesArchivedUntil = values.findLast(({ hasArchived }) => hasArchived)?.until;
  const ownEra = eraOf(formers.length);
  return { hasFormers: true, formers: values, stored, ownEra, carriesArchivedUntil };
}

/** A column of the present copy, from the row `h` of a former one. */
function valueIn(
  dialect: Dialect,
  former: EntitySchema,
  column: Column,
  isPacked: boolean,
): string {
  const old =
    former.columns.find(({ source }) => source === column.source) ??
    former.columns.find(({ name }) => name === column.name);
  if (!old) return 'NULL';
  const read = (castTo?: string) =>
    storedValue(dialect, former, former.columns.indexOf(old), 'h', castTo);
  const isFlat = storedColumns(former).some(({ name }) => name === old.name);
  if (old.type === column.type && isFlat) return read();
  const text = read('varchar');
  if (old.type === column.type && isPacked) return text;
  // A view on Athena refuses a cast to timestamp(6).
  const type = column.type === 'timestamp' ? 'timestamp' : dmlType(column.type);
  return `TRY_CAST(${isFlat ? read() : text} AS ${type})`;
}
