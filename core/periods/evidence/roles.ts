import { columnKnownAs } from '../../schema/renames.js';
import type { Column } from '../../schema/types.js';
import { valueReader } from '../../schema/values.js';
import { NotProven } from './materials.js';
import type { PackTotal } from './pack-index.js';
import { packLayout } from './pack-layout.js';
import { isText } from './reported-rows.js';
import type { SealedLog } from './sealed-log.js';

/** The positions of the columns that place a row and give its figures. */
export interface Roles {
  readonly key: readonly number[];
  readonly date: number;
  readonly amounts: readonly number[];
  /** Those of the close. A close of format 1 has none. */
  readonly sealedGroups: readonly number[];
  /** Those of the close, and then any others that are grouped by today. */
  readonly groups: readonly number[];
}

/** `held` are the positions of the columns that reported.csv has. */
export function columnRolesOf(
  { view, close, schema }: SealedLog,
  groupBy: readonly string[],
  held: readonly number[],
): Roles {
  const positionOf = (column: Column | undefined, wanted: string) => {
    const at = schema.columns.indexOf(column as Column);
    if (held.includes(at)) return at;
    throw new NotProven(`${packLayout.table(view, 'reported')} lacks the column ${wanted}.`);
  };
  const ofProperty = (source: string) => positionOf(columnKnownAs(schema.columns, source), source);
  const ofName = (name: string) =>
    positionOf(
      schema.columns.find((column) => column.name === name),
      name,
    );
  const sealedGroups = (close.groupBy ?? []).map(ofProperty);
  return {
    key: schema.key.map(ofProperty),
    date: ofProperty(close.date),
    amounts: (close.amounts ?? Object.keys(close.totals ?? {})).map(ofProperty),
    sealedGroups,
    groups: [...new Set([...sealedGroups, ...groupBy.map(ofName)])],
  };
}

/** What the close sealed, in the order of the roles, with each group's values in canonical text. */
export function sealedTotals({ close, schema }: SealedLog, { sealedGroups }: Roles): PackTotal[] {
  const { groups, groupBy = [], amounts = [], rows, totals = {} } = close;
  if (!groups) return [{ group: [], rows, amounts: Object.values(totals) }];
  const readers = sealedGroups.map((at) => {
    const column = schema.columns[at] as Column;
    return isText(column) ? undefined : valueReader(column, { isAllText: true });
  });
  return groups.map(({ group, rows, totals }) => ({
    group: groupBy.map((source, at) => readers[at]?.(group[source]) ?? group[source] ?? null),
    rows,
    amounts: amounts.map((source) => totals[source] ?? '0'),
  }));
}
