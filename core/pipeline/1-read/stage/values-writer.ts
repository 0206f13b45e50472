import type { SourceRow } from '../../../base/exchange.js';
import type { EntitySchema } from '../../../schema/types.js';
import type { ValueWatch } from '../../../schema/value-watch.js';
import type { EntitySettings } from '../../../settings/settings.js';
import { NEEDS_SLOW_PATH, SPARE_BYTES, writeFast, writePlain } from './fast-values.js';
import { type Field, fieldOf } from './field.js';

const QUOTE = 34;
const COMMA = 44;
const FIRST_SIZE_BYTES = 1024;

export interface WrittenValues {
  /** The values as JSON, without brackets. The next row is written over it. */
  readonly json: Uint8Array;
  /** The salt, and the values up to the last that is not null. */
  readonly hashed: Uint8Array;
  /** Undefined for an entity with no stamp. */
  readonly stamp?: string | null;
}

/** Writes a row's values in their canonical text, or throws `UntypableValue`. */
export function valuesWriter(
  schema: EntitySchema,
  entity: EntitySettings,
  watch?: ValueWatch,
): (row: SourceRow) => WrittenValues {
  const fields = schema.columns.map((column) => fieldOf(column, entity, watch));
  const stampIndex = fields.findIndex(({ source }) => source === entity.stamp);
  let buffer = Buffer.alloc(FIRST_SIZE_BYTES);
  const start = buffer.write(schema.hashSalt === undefined ? '' : `${schema.hashSalt} `);
  let [jsonUpTo, hashedUpTo] = [viewsOf(buffer, start), viewsOf(buffer, 0)];

  function reaching(sizeBytes: number): Buffer {
    if (sizeBytes + SPARE_BYTES <= buffer.length) return buffer;
    const larger = Buffer.alloc(2 * sizeBytes + SPARE_BYTES);
    buffer.copy(larger);
    buffer = larger;
    [jsonUpTo, hashedUpTo] = [viewsOf(larger, start), viewsOf(larger, 0)];
    return larger;
  }

  function inQuotes(at: number, end: number): number {
    buffer[at] = QUOTE;
    buffer[end] = QUOTE;
    return end + 1;
  }

  function writeText(text: string | null, at: number): number {
    if (text === null) return writePlain('null', buffer, at);
    const end = writePlain(text, reaching(at + text.length), at + 1);
    if (end !== NEEDS_SLOW_PATH) return inQuotes(at, end);
    const json = JSON.stringify(text);
    return at + reaching(at + Buffer.byteLength(json)).write(json, at);
  }

  return (row) => {
    let stamp: string | null | undefined;
    let at = start;
    let hashedEnd = start;
    for (let index = 0; index < fields.length; index++) {
      const { source, shape, read } = fields[index] as Field;
      const raw = row[source];
      const bytes = reaching(typeof raw === 'string' ? at + raw.length : at);
      const end = writeFast(shape, raw, bytes, at + 1);
      if (end === NEEDS_SLOW_PATH) {
        const text = read(raw);
        if (index === stampIndex) stamp = text;
        at = writeText(text, at);
        // Columns are only ever appended, so a row keeps its hash when a new column is null for it.
        if (text !== null || index === 0) hashedEnd = at;
      } else {
        if (index === stampIndex) stamp = bytes.toString('latin1', at + 1, end);
        at = inQuotes(at, end);
        hashedEnd = at;
      }
      buffer[at++] = COMMA;
    }
    return { json: jsonUpTo(at - 1), hashed: hashedUpTo(hashedEnd), stamp };
  };
}

/** Making a view takes a good part of a short row's time, and such rows have few lengths. */
function viewsOf({ buffer }: Buffer, start: number): (end: number) => Uint8Array {
  const kept = new Array<Uint8Array | undefined>(FIRST_SIZE_BYTES).fill(undefined);
  return (end) => {
    const view = kept[end] ?? new Uint8Array(buffer, start, end - start);
    if (end < kept.length) kept[end] = view;
    return view;
  };
}
