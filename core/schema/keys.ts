import type { KeyParts, SourceRow } from '../base/exchange.js';
import type { Column, EntitySchema } from './types.js';
import { keyReader, type ValueRules } from './values.js';

/** Most keys, for which `JSON.stringify` would take a tenth of the time of staging. */
const NEEDS_NO_ESCAPE = /^[\w-]+$/;

export function keyPartsReader(
  schema: EntitySchema,
  rules?: ValueRules,
): (row: SourceRow) => KeyParts {
  const parts = keyColumns(schema).map((column) => ({ column, read: keyReader(column, rules) }));
  return (row) => parts.map(({ column, read }) => read(row[column.source]));
}

/** The canonical key: one string that is equal exactly when all parts are. */
export function keyText(parts: KeyParts): string {
  const [only] = parts;
  const isPlain = parts.length === 1 && only && NEEDS_NO_ESCAPE.test(only);
  return isPlain ? `["${only}"]` : JSON.stringify(parts);
}

export function keyPartsOf(key: string): KeyParts {
  return JSON.parse(key);
}

/** The columns of the key, in its order. */
export function keyColumns(schema: EntitySchema): Column[] {
  return schema.key.flatMap(
    (part) => schema.columns.find(({ source, retired }) => source === part && !retired) ?? [],
  );
}
