import { type Column, decimalFacets } from '../../../schema/types.js';
import { isRealDay, MICROSECOND_LENGTH, yearsOfBlanks } from '../../../schema/values-time.js';

// `valueReader` defines a value's text. This is a short cut to the same bytes for the spellings that
// most sources use, which makes no strings. It refuses nothing: any other value is left to the reader.

export const NEEDS_SLOW_PATH = -1;
/** More than is added to a text, or written for anything else, with its quotes and comma. */
export const SPARE_BYTES = 32;

const SPACE = 32;
const QUOTE = 34;
const MINUS = 45;
const POINT = 46;
const ZERO = 48;
const COLON = 58;
const LETTER_T = 84;
const LETTER_Z = 90;
const BACKSLASH = 92;
const TILDE = 126;
const DAY_LENGTH = 10;
const SECOND_LENGTH = 19;
const MAX_CUT_DIGITS = 3;
const LOWER_CASE = Uint8Array.from({ length: TILDE + 1 }, (_, code) =>
  String.fromCharCode(code).toLowerCase().charCodeAt(0),
);

export interface ValueShape {
  readonly kind: 'text' | 'guid' | 'boolean' | 'number' | 'day' | 'instant' | 'none';
  maxWholeDigits: number;
  maxFractionDigits: number;
  /** Whether a time may end in Z, and whether it may have no offset. */
  takesUtc: boolean;
  takesBare: boolean;
  readonly blankYears: readonly number[];
}

export function shapeOf(column: Column, options: { blankDates?: readonly string[] }): ValueShape {
  const shape = (kind: ValueShape['kind'], maxWholeDigits = 0, maxFractionDigits = 0) => ({
    kind,
    maxWholeDigits,
    maxFractionDigits,
    takesUtc: true,
    takesBare: true,
    blankYears: yearsOfBlanks(options.blankDates ?? []),
  });
  const facets = decimalFacets(column.type);
  if (column.retired) return shape('none');
  if (facets) return shape('number', facets.precision - facets.scale, facets.scale);
  switch (column.type) {
    case 'string':
      return shape(column.sourceType === 'Edm.Guid' ? 'guid' : 'text');
    case 'boolean':
      return shape('boolean');
    case 'int':
      return shape('number', 9);
    case 'bigint':
      return shape('number', 18);
    case 'date':
      return shape('day');
    case 'timestamp':
      return shape('instant');
    default:
      return shape('none');
  }
}

/** Writes the value's text, which needs no escape in JSON, from `at` on. Returns where it ends. */
export function writeFast(shape: ValueShape, raw: unknown, bytes: Uint8Array, at: number): number {
  const { kind } = shape;
  let end: number;
  if (kind === 'none') return NEEDS_SLOW_PATH;
  if (typeof raw === 'string') end = writePlain(raw, bytes, at);
  else if (typeof raw === 'number' && kind === 'number') end = writeNumber(raw, bytes, at);
  else if (typeof raw === 'boolean' && kind === 'boolean')
    return writePlain(raw ? 'true' : 'false', bytes, at);
  else return NEEDS_SLOW_PATH;
  if (end === NEEDS_SLOW_PATH || kind === 'text') return end;
  if (kind === 'number') return endOfNumber(shape, bytes, at, end);
  if (kind === 'instant') return endOfInstant(shape, bytes, at, end);
  if (kind === 'day')
    return end === at + DAY_LENGTH && isDay(shape, bytes, at) ? end : NEEDS_SLOW_PATH;
  if (kind !== 'guid') return NEEDS_SLOW_PATH;
  for (let index = at; index < end; index++) {
    bytes[index] = LOWER_CASE[bytes[index] as number] as number;
  }
  return end;
}

export function writePlain(text: string, bytes: Uint8Array, at: number): number {
  const { length } = text;
  for (let index = 0; index < length; index++) {
    const code = text.charCodeAt(index);
    if (code < SPACE || code > TILDE || code === QUOTE || code === BACKSLASH)
      return NEEDS_SLOW_PATH;
    bytes[at + index] = code;
  }
  return at + length;
}

/** The bytes of `String(value)`. */
export function writeNumber(value: number, bytes: Uint8Array, at: number): number {
  let rest = value | 0;
  if (rest !== value || rest < 0) return writePlain(String(value), bytes, at);
  let end = at + 1;
  for (let power = 10; power <= rest; power *= 10) end++;
  for (let index = end - 1; index >= at; index--) {
    const tens = (rest / 10) | 0;
    bytes[index] = ZERO + rest - tens * 10;
    rest = tens;
  }
  return end;
}

/** Drops the zeros that end a fraction. */
function endOfNumber(shape: ValueShape, bytes: Uint8Array, at: number, written: number): number {
  const start = bytes[at] === MINUS ? at + 1 : at;
  const point = endOfDigits(bytes, start, written);
  const isPadded = bytes[start] === ZERO && point > start + 1;
  if (point === start || isPadded) return NEEDS_SLOW_PATH;
  if (point - start > shape.maxWholeDigits && bytes[start] !== ZERO) return NEEDS_SLOW_PATH;
  let end = written;
  if (point < end) {
    if (bytes[point] !== POINT || endOfDigits(bytes, point + 1, end) < end) return NEEDS_SLOW_PATH;
    while (bytes[end - 1] === ZERO) end--;
    if (end - point - 1 > shape.maxFractionDigits) return NEEDS_SLOW_PATH;
    if (end === point + 1) end = point;
  }
  const isMinusZero = start > at && end === start + 1 && bytes[start] === ZERO;
  return isMinusZero ? NEEDS_SLOW_PATH : end;
}

/** Turns ISO 8601 in UTC into `YYYY-MM-DD HH:MM:SS.ffffff`. */
function endOfInstant(shape: ValueShape, bytes: Uint8Array, at: number, written: number): number {
  const end = bytes[written - 1] === LETTER_Z ? written - 1 : written;
  if (!(end < written ? shape.takesUtc : shape.takesBare)) return NEEDS_SLOW_PATH;
  const point = at + SECOND_LENGTH;
  const last = at + MICROSECOND_LENGTH;
  const hasFraction =
    end > point + 1 &&
    end <= last + MAX_CUT_DIGITS &&
    bytes[point] === POINT &&
    endOfDigits(bytes, point + 1, end) === end;
  if (
    !(hasFraction || end === point) ||
    !isDay(shape, bytes, at) ||
    !isClock(bytes, at + DAY_LENGTH)
  ) {
    return NEEDS_SLOW_PATH;
  }
  for (let index = end; index < last; index++) bytes[index] = ZERO;
  bytes[at + DAY_LENGTH] = SPACE;
  bytes[point] = POINT;
  return last;
}

/** `YYYY-MM-DD` */
function isDay({ blankYears }: ValueShape, bytes: Uint8Array, at: number): boolean {
  const year = twoDigits(bytes, at) * 100 + twoDigits(bytes, at + 2);
  return (
    !blankYears.includes(year) &&
    bytes[at + 4] === MINUS &&
    bytes[at + 7] === MINUS &&
    isRealDay(year, twoDigits(bytes, at + 5), twoDigits(bytes, at + 8))
  );
}

/** `THH:MM:SS` */
function isClock(bytes: Uint8Array, at: number): boolean {
  return (
    bytes[at] === LETTER_T &&
    twoDigits(bytes, at + 1) < 24 &&
    bytes[at + 3] === COLON &&
    twoDigits(bytes, at + 4) < 60 &&
    bytes[at + 6] === COLON &&
    twoDigits(bytes, at + 7) < 60
  );
}

/** Anything but two digits gives more than any part of a date can be. */
function twoDigits(bytes: Uint8Array, at: number): number {
  const tens = (bytes[at] as number) - ZERO;
  const ones = (bytes[at + 1] as number) - ZERO;
  return tens >>> 0 < 10 && ones >>> 0 < 10 ? tens * 10 + ones : 10_000;
}

function endOfDigits(bytes: Uint8Array, from: number, end: number): number {
  let at = from;
  while (at < end && ((bytes[at] as number) - ZERO) >>> 0 < 10) at++;
  return at;
}
