import { type Comparison, type Filter, HOLDS, testOf } from '../odata/filter.js';
import { compareCells } from '../plant/history.js';
import type { Row, Table } from '../plant/tables.js';

function cellOf(table: Table, { column, value }: Comparison): string | null {
  return value !== null && table.columns[column] === 'time' ? new Date(value).toISOString() : value;
}

export function matcher(table: Table, filter: Filter | undefined): (row: Row) => boolean {
  if (!filter) return () => true;
  return testOf<Row>(filter, (comparison) => {
    const { column, operator } = comparison;
    const holds = HOLDS[operator];
    const [type, literal] = [table.columns[column], cellOf(table, comparison)];
    return (row) => {
      const cell = row[column] ?? null;
      if ((cell === null) !== (literal === null)) return operator === 'ne';
      return holds(compareCells(type, cell, literal));
    };
  });
}

/** No row whose first key column is below this passes. It stands in for a database's index. */
export function lowestKey(table: Table, filter: Filter): string | null {
  if (!('terms' in filter)) {
    const isFloor = filter.column === table.key[0] && ['eq', 'gt', 'ge'].includes(filter.operator);
    return isFloor ? cellOf(table, filter) : null;
  }
  if (filter.operator === 'not') return null;
  const floors = filter.terms.map((term) => lowestKey(table, term));
  floors.sort((a, b) => compareCells(table.columns[table.key[0] ?? ''], a, b));
  return floors.at(filter.operator === 'and' ? -1 : 0) ?? null;
}
