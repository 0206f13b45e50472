import { timestampText } from '../../base/clock.js';
import type { Dialect } from '../../base/ports.js';
import type { Column, EntitySchema } from '../../schema/types.js';
import { archiveRuleOf, firstUncoveredDay } from '../../settings/archive.js';
import { dayZoneOf, startOfDayMs } from '../../settings/calendar.js';
import type { Calendar } from '../../settings/finance.js';
import type { EntitySettings } from '../../settings/settings.js';
import { ARCHIVED_HASH } from '../../storage/staged-line.js';
import type { Table } from '../../storage/state/table.js';
import { indexOfSource, storedValue } from './columns.js';
import { dmlType } from './dialect.js';

/** A column's value in some row, by its position in the schema. */
export type ValueAt = (index: number) => string;

/** When, and by whose days, a rule is applied. */
export interface RuleTime {
  readonly nowMs: number;
  readonly calendar: Calendar;
}

/** A condition on the table row `t`. */
export const IS_ARCHIVED = `t."_hash" = '${ARCHIVED_HASH}'`;

/** Once a row has been archived the column stays, whatever becomes of the row or the rule. */
export function showsArchivedAt(entity: EntitySettings, table: Table): boolean {
  const hasKept = [table, ...(table.formers ?? [])].some((each) => each.archivedRows !== undefined);
  return hasKept || archiveRuleOf(entity) !== undefined;
}

/** A condition that the entity's own rule covers a row. One with no date, or with a placeholder, is not covered. */
export function isUnderRule(
  entity: EntitySettings,
  schema: EntitySchema,
  valueAt: ValueAt,
  { nowMs, calendar }: RuleTime,
): string {
  const index = indexOfSource(schema, entity.archive?.column);
  const { type } = schema.columns[index] ?? {};
  if (!entity.archive || (type !== 'date' && type !== 'timestamp')) return 'false';
  const isBefore = (day: string) =>
    type === 'date'
      ? `${valueAt(index)} < DATE '${day}'`
      : `${valueAt(index)} < TIMESTAMP '${timestampText(startOfDayMs(day, dayZoneOf(entity, calendar)))}'`;
  const isOld = isBefore(firstUncoveredDay(entity.archive, nowMs, calendar.timeZone));
  // Sources write "no date" as a day up to 1900-01-01, or as 1970-01-01, and a zone may shift either.
  const isPlaceholder = `${isBefore('1900-01-03')} OR (${isBefore('1970-01-03')} AND NOT ${isBefore('1969-12-31')})`;
  return `coalesce(${isOld} AND NOT (${isPlaceholder}), false)`;
}

export function storedValueAt(dialect: Dialect, schema: EntitySchema): ValueAt {
  return (index) => storedValue(dialect, schema, index, 't');
}

/** One text for a parent's key, from the row of a child. */
export function parentNamedBy(child: EntitySchema, valueAt: ValueAt): string {
  return asOneText(linkOf(child).map((index) => valueAt(index)));
}

/** The same text from the parent's table row `t`, and the condition that its children are covered. */
export function parentValues(
  dialect: Dialect,
  child: EntitySchema,
  parent: { readonly entity: EntitySettings; readonly table: Table },
  time: RuleTime,
) {
  const { name, schema } = parent.table;
  const stored = storedValueAt(dialect, schema);
  const parts = linkOf(child).map((index, part) => {
    const { type } = child.columns[index] as Column;
    return `TRY_CAST(${stored(indexOfSource(schema, schema.key[part]))} AS ${dmlType(type)})`;
  });
  return {
    parentTable: name,
    parentKey: asOneText(parts),
    isParentArchived: IS_ARCHIVED,
    coversChildren: `(${IS_ARCHIVED} OR ${isUnderRule(parent.entity, schema, stored, time)})`,
  };
}

function linkOf(child: EntitySchema): number[] {
  return (child.traits?.parent?.on ?? []).map((property) => indexOfSource(child, property));
}

function asOneText(values: readonly string[]): string {
  const texts = values.map((value) => `coalesce(CAST(${value} AS varchar), '')`);
  return `(${texts.join(' || chr(31) || ')})`;
}
