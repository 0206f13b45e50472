import { MAX_NESTING } from '../source/limits.js';
import { type Column, decimalFacets } from './types.js';
import { canonicalJson, canonicalJsonOfText, NestedTooDeep } from './values-json.js';
import { digitCounts, fitsInteger, plainDouble, plainNumber } from './values-number.js';
import {
  blankTest,
  dayText,
  isCalendarDay,
  MICROSECOND_LENGTH,
  parseTime,
  utcText,
} from './values-time.js';

const MAX_PRECISION = 38;
const MAX_SHOWN_LENGTH = 80;

const BOOLEANS = new Map([
  ['true', 'true'],
  ['1', 'true'],
  ['false', 'false'],
  ['0', 'false'],
]);

/** A value that its column cannot hold exactly. The row becomes a dead letter. */
export class UntypableValue extends Error {
  override readonly name = 'UntypableValue';
}

type Reader = (raw: unknown) => string | null;

/** Reads a column's values into the one spelling that is hashed and that both engines cast exactly. */
export function valueReader(column: Column, options: { blankDates?: readonly string[] }): Reader {
  const read = presentValueReader(column, options.blankDates ?? []);
  const isEmptyNull = column.type !== 'string' && column.type !== 'json';
  return (raw) => (isAbsent(raw) || (isEmptyNull && raw === '') ? null : read(raw));
}

/** As `valueReader`, but it refuses nothing and cuts nothing, so the source can be asked for the key. */
export function keyReader(column: Column): Reader {
  const read = exactReader(column);
  return (raw) => {
    if (isAbsent(raw)) return null;
    return read(raw) ?? (typeof raw === 'string' ? raw : keyJson(raw));
  };
}

/** A row that lacks a column named `constructor` still inherits one. */
function isAbsent(raw: unknown): boolean {
  return raw === null || raw === undefined || typeof raw === 'function';
}

function presentValueReader(column: Column, blankDates: readonly string[]): Reader {
  switch (column.type) {
    case 'string':
      return stringReader(column);
    case 'json':
      return (raw) => readJson(column, raw);
    case 'boolean':
      return (raw) => plainBoolean(raw) ?? refuse(column, raw, 'is not true or false');
    case 'double':
      return (raw) => plainDouble(raw) ?? refuse(column, raw, 'is not a number a double can hold');
    case 'date':
    case 'timestamp':
      return timeReader(column, blankDates);
    default:
      return exactNumberReader(column);
  }
}

function exactReader(column: Column): (raw: unknown) => string | undefined {
  switch (column.type) {
    case 'string':
    case 'json':
      return column.sourceType === 'Edm.Guid'
        ? (raw) => (typeof raw === 'string' ? raw.toLowerCase() : undefined)
        : () => undefined;
    case 'boolean':
      return plainBoolean;
    case 'double':
      return plainDouble;
    case 'date':
    case 'timestamp':
      return (raw) => {
        const written = parseTime(raw);
        if (!written) return undefined;
        return (column.type === 'date' ? dayText(written) : undefined) ?? utcText(written);
      };
    default:
      return plainNumber;
  }
}

function keyJson(raw: unknown): string {
  try {
    return canonicalJson(raw, false);
  } catch {
    return '(nested too deep)';
  }
}

function plainBoolean(raw: unknown): string | undefined {
  if (typeof raw === 'boolean') return raw ? 'true' : 'false';
  return typeof raw === 'object' ? undefined : BOOLEANS.get(String(raw).toLowerCase());
}

function stringReader(column: Column): Reader {
  const isGuid = column.sourceType === 'Edm.Guid';
  return (raw) => {
    if (typeof raw !== 'string') return readJson(column, raw);
    if (!raw.isWellFormed()) {
      refuse(column, raw, 'holds half of a Unicode surrogate pair', retype(column, 'json'));
    }
    return isGuid ? raw.toLowerCase() : raw;
  };
}

function readJson(column: Column, raw: unknown): string {
  const isOData = column.sourceType !== undefined;
  try {
    return typeof raw === 'string'
      ? canonicalJsonOfText(raw, isOData)
      : canonicalJson(raw, isOData);
  } catch (error) {
    if (!(error instanceof NestedTooDeep)) throw error;
    throw new UntypableValue(
      `${column.source} nests more than ${MAX_NESTING} levels deep. To copy the rest of the row, set \`exclude: [${yamlText(column.source)}]\` on the entity.`,
    );
  }
}

function exactNumberReader(column: Column): Reader {
  const facets = decimalFacets(column.type);
  const fits = (plain: string) => {
    if (!facets) return fitsInteger(plain, column.type === 'int' ? 32 : 64);
    const { whole, fraction } = digitCounts(plain);
    return fraction <= facets.scale && whole <= facets.precision - facets.scale;
  };
  return (raw) => {
    const plain = plainNumber(raw) ?? refuse(column, raw, 'is not a number');
    if (fits(plain)) return plain;
    const mend = retype(column, typeThatHolds(plain, column));
    return refuse(column, raw, `does not fit ${column.type}`, mend);
  };
}

function typeThatHolds(plain: string, column: Column): string {
  if (column.type === 'int' && fitsInteger(plain, 64)) return 'bigint';
  const { whole, fraction } = digitCounts(plain);
  if (whole + fraction > MAX_PRECISION) return 'string';
  const scale = Math.max(fraction, decimalFacets(column.type)?.scale ?? 0);
  return `decimal(${MAX_PRECISION},${Math.min(scale, MAX_PRECISION - whole)})`;
}

function timeReader(column: Column, blankDates: readonly string[]): Reader {
  const isBlank = blankDates.length > 0 ? blankTest(blankDates) : () => false;
  const blanking = (sentinel: string) =>
    `To read it as null, set \`blankDates: [${[...blankDates, sentinel].map((text) => `"${text}"`).join(', ')}]\` on the entity or the source.`;
  return (raw) => {
    const written = parseTime(raw);
    if (!written) {
      return blankDates.includes(raw as string) ? null : refuse(column, raw, 'is not a date');
    }
    const utc = utcText(written);
    if (isBlank(written, utc)) return null;
    if (column.type === 'date' && isCalendarDay(written.day)) {
      return (
        dayText(written) ?? refuse(column, raw, 'has a time of day', retype(column, 'timestamp'))
      );
    }
    if (utc !== undefined) return utc.slice(0, MICROSECOND_LENGTH);
    const sentinel = written.day.length === 10 ? written.day : String(raw);
    return refuse(column, raw, 'is not a day in the years 1 to 9999', blanking(sentinel));
  };
}

function yamlText(text: string): string {
  return /^\w+$/.test(text) ? text : JSON.stringify(text);
}

function retype(column: Column, type: string): string {
  return `To copy it, set \`columns: { ${yamlText(column.source)}: ${yamlText(type)} }\` on the entity.`;
}

function refuse(
  column: Column,
  raw: unknown,
  cause: string,
  mend = retype(column, 'string'),
): never {
  const text = keyJson(raw);
  const shown =
    text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH).toWellFormed()}...` : text;
  throw new UntypableValue(`${column.source}: ${shown} ${cause}. ${mend}`);
}
