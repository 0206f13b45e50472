import type { Row, TableSpec } from './odata/table.js';

/** Changes a property in `$metadata` and in every row, moving no stamp. */
export function setColumn(
  table: TableSpec,
  name: string,
  type: string,
  valueIn?: (row: Row) => unknown,
) {
  table.columns[name] = type;
  if (valueIn) for (const row of table.rows ?? []) row[name] = valueIn(row);
}

export function dropColumn(table: TableSpec, name: string) {
  delete table.columns[name];
  for (const row of table.rows ?? []) delete row[name];
}
