import type { EntitySchema } from '../schema/types.js';
import { keyReader, type ValueRules } from '../schema/values.js';
import { keyColumns } from '../source/shape.js';
import type { KeyParts, SourceRow } from '../source/source.js';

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
