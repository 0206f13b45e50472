import { timestampText } from '../clock.js';
import type { Close } from '../finance/closes.js';
import type { Table } from '../flow/state.js';
import { historyTableOf } from '../history/kept.js';
import type { Dialect } from '../ports.js';
import type { Column, EntitySchema } from '../schema/types.js';
import {
  FLAT_COLUMNS,
  indexOfSource,
  storedColumns,
  storedValue,
  unpartitioned,
} from '../sql/columns.js';
import { dmlType } from '../sql/dialect.js';

/** A close that is in the ledger of another copy of the entity. */
export type CarriedClose = Close & { readonly formerView: string };

/** The versions that a former copy held, which its closes report. */
export interface FormerHistory {
  readonly view: string;
  readonly table: string;
  readonly schema: EntitySchema;
  /** When the next copy was first loaded. */
  readonly untilMs: number;
}

const formerViewOf = (close: Close | CarriedClose) =>
  'formerView' in close ? close.formerView : undefined;

export function ownCloses({ closes = [] }: Table): Close[] {
  return closes.filter((close) => !formerViewOf(close));
}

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
  const values = formers.map(({ view, table: name, schema, untilMs }, index) => {
    const next = formers[index + 1];
    const cuts = closes.flatMap((close) => (formerViewOf(close) === next?.view ? close.cutMs : []));
    const carried = columns.map((column) => valueIn(dialect, schema, column));
    const overflow = carried.slice(FLAT_COLUMNS).map((value) => `CAST(${value} AS varchar)`);
    return {
      formerHistory: historyTableOf(name),
      formerView: view,
      era: eraOf(index),
      nextEra: eraOf(index + 1),
      isRekeyed: schema.key.join() !== key.join(),
      hasSameKey: keyIndexes
        .map((at) => `${carried[at]} = ${storedValue(dialect, table.schema, at, 't')}`)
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
  return { hasFormers: true, formers: values, stored, ownEra: eraOf(formers.length) };
}

/** A column of the present copy, from the row `h` of a former one. */
function valueIn(dialect: Dialect, former: EntitySchema, column: Column): string {
  const old =
    former.columns.find(({ source }) => source === column.source) ??
    former.columns.find(({ name }) => name === column.name);
  if (!old) return 'NULL';
  const value = storedValue(dialect, former, former.columns.indexOf(old), 'h');
  return old.type === column.type ? value : `TRY_CAST(${value} AS ${dmlType(column.type)})`;
}
