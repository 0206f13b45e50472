import type { SourceRow } from '../../base/exchange.js';
import { isObject } from '../../base/json.js';
import { type EntitySchema, UNDECLARED_PROPERTIES } from '../../schema/types.js';
import type { Members } from '../../storage/read/members.js';

// A lookup may show a row with more members than the list does, or with fewer. The copy is of the list.

/** The row without the undeclared members that the list never sends. */
export function asListed(row: SourceRow, listedOthers: readonly string[] | undefined): SourceRow {
  const others = row[UNDECLARED_PROPERTIES];
  if (!listedOthers || !isObject(others)) return row;
  const kept = Object.entries(others).filter(([name]) => listedOthers.includes(name));
  return { ...row, [UNDECLARED_PROPERTIES]: kept.length > 0 ? Object.fromEntries(kept) : null };
}

/** The positions of the columns for which the list has values, and this row has no member. */
export function lackingIn(row: SourceRow, schema: EntitySchema, listed?: Members): number[] {
  return schema.columns.flatMap(({ source, retired }, index) => {
    const isListed =
      !retired && (listed ? (listed.filled[index] ?? 0) > 0 : source !== UNDECLARED_PROPERTIES);
    const isLacking =
      source === UNDECLARED_PROPERTIES
        ? listed?.others.some((name) => row[name] === undefined)
        : row[source] === undefined;
    return isListed && isLacking ? [index] : [];
  });
}
