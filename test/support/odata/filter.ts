import {
  type Comparison,
  type Filter,
  HOLDS,
  parseFilter as parse,
  TOKEN,
  testOf,
} from '../../../eval/odata/filter.js';
import { readLiteral } from '../../../eval/odata/literals.js';
import { BadQuery, type Subject, type Version } from '../../../eval/odata/subject.js';
import { type Collation, compare, ordinal } from './ordinal.js';
import type { Row, Table } from './table.js';

export function subjectOf(table: Table, version: Version): Subject {
  const typeOf = (column: string) => {
    const type = table.typeOf(column);
    if (!type) throw new BadQuery(`There is no property named ${column}.`);
    return type;
  };
  return { version, allowsIn: false, typeOf };
}

export function parseFilter(text: string, table: Table, version: Version): Filter {
  return parse(text, subjectOf(table, version));
}

/** Reads what stands in the brackets of `Orders(1)` or `Lines(Order=1,Line=2)`. */
export function parseKey(text: string, table: Table, version: Version): Filter {
  const tokens = text.match(TOKEN) ?? [];
  const pairs = tokens.length === 1 ? [[table.key[0], tokens[0]]] : [];
  for (let at = 0; at + 2 < tokens.length; at += 4) pairs.push([tokens[at], tokens[at + 2]]);
  if (String(pairs.map(([column]) => column).sort()) !== String(table.key.toSorted())) {
    throw new BadQuery(`(${text}) is not the key.`);
  }
  const terms = pairs.map(([column, literal]): Comparison => {
    return {
      column,
      operator: 'eq',
      value: readLiteral(literal, column, subjectOf(table, version)),
    };
  });
  return { operator: 'and', terms };
}

export function matcher(filter: Filter, table: Table, collation: Collation): (row: Row) => boolean {
  return testOf<Row>(filter, ({ column, operator, value }) => {
    const type = table.typeOf(column) as string;
    const wanted = ordinal(value, type, collation);
    return (row) => {
      const held = ordinal(row[column], type, collation);
      if ((held === null) !== (wanted === null)) return operator === 'ne';
      return HOLDS[operator](compare(held, wanted));
    };
  });
}
