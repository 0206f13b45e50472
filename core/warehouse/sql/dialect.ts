import type { Dialect } from '../../base/ports.js';
import type { ColumnType } from '../../schema/types.js';

/** A `ColumnType`, or that of the column which holds a wide table's overflow. */
export type StoredType = Exclude<ColumnType, 'json'> | 'array<string>';

/** The few expressions that the engines spell differently. Positions count from 1. */
interface Spelling {
  ddlType(type: StoredType): string;
  /** Null past the array's end. */
  element(array: string, position: number | string): string;
  /** An array with the given expression at each position. */
  arrayOf(length: number, valueAt: (position: string) => string): string;
  slice(array: string, first: number, last: number): string;
  /** One part of a canonical key. */
  keyPart(key: string, index: number): string;
  /** A whole number, never negative, that follows from a text. */
  textHash(text: string): string;
  /** An array as the text of its JSON. */
  arrayAsJson(array: string): string;
  /** The names of the functions that give a member of JSON as `text`, and a value as `json`. */
  readonly jsonFunctions: { readonly text: string; readonly json: string };
  /** Set where a view would round a timestamp in the overflow, and so shows it as ISO 8601 text. */
  readonly timestampAsText?: {
    /** From its canonical text. */
    shown(text: string): string;
    /** From a view's column, whether that is such a text or a timestamp. */
    typed(value: string): string;
  };
}

export const SPELLINGS: Record<Dialect, Spelling> = {
  duckdb: {
    ddlType: (type) => (type === 'array<string>' ? 'varchar[]' : dmlType(type)),
    element: (array, position) => `${array}[${position}]`,
    arrayOf: (length, valueAt) =>
      `list_transform(generate_series(1, ${length}), lambda i: ${valueAt('i')})`,
    slice: (array, first, last) => `${array}[${first}:${last}]`,
    keyPart: (key, index) => `json_extract_string(${key}, '$[${index}]')`,
    textHash: (text) => `hash(${text})`,
    arrayAsJson: (array) => `CAST(to_json(${array}) AS varchar)`,
    jsonFunctions: { text: 'json_extract_string', json: 'json' },
  },
  athena: {
    ddlType: (type) => type,
    element: (array, position) => `element_at(${array}, ${position})`,
    arrayOf: (length, valueAt) => `transform(sequence(1, ${length}), i -> ${valueAt('i')})`,
    slice: (array, first, last) => `slice(${array}, ${first}, ${last - first + 1})`,
    keyPart: (key, index) => `json_extract_scalar(${key}, '$[${index}]')`,
    textHash: (text) => `crc32(to_utf8(${text}))`,
    arrayAsJson: (array) => `json_format(CAST(${array} AS json))`,
    jsonFunctions: { text: 'json_extract_scalar', json: 'json_format' },
    timestampAsText: {
      shown: (text) => `replace(${text}, ' ', 'T') || 'Z'`,
      typed: (value) =>
        `CAST(translate(CAST(${value} AS varchar), 'TZ', ' ') AS ${dmlType('timestamp')})`,
    },
  },
};

export function storedType(type: ColumnType): StoredType {
  return type === 'json' ? 'string' : type;
}

export function dmlType(type: ColumnType): string {
  if (type === 'string' || type === 'json') return 'varchar';
  if (type === 'int') return 'integer';
  return type === 'timestamp' ? 'timestamp(6)' : type;
}

export function textLiteral(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
