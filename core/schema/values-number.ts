import { LosslessNumber } from 'lossless-json';

const CANONICAL = /^(?:0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9])$/;
const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;

/** Past any double or decimal, and short of an exponent that would fill the memory with zeros. */
const MAX_EXPONENT = 400;

const NOT_FINITE = new Map([
  ['NaN', 'NaN'],
  ['INF', 'Infinity'],
  ['Infinity', 'Infinity'],
  ['-INF', '-Infinity'],
  ['-Infinity', '-Infinity'],
]);

/** Every digit of a number, with no padding or exponent. Undefined for anything else. */
export function plainNumber(raw: unknown): string | undefined {
  if (Number.isSafeInteger(raw)) return String(raw);
  if (typeof raw !== 'string' && typeof raw !== 'number' && !(raw instanceof LosslessNumber)) {
    return undefined;
  }
  const text = String(raw);
  if (CANONICAL.test(text)) return text;
  const match = NUMBER.exec(text.trim());
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', exponent = '0'] = match;
  if (Math.abs(+exponent) > MAX_EXPONENT) return undefined;
  const magnitude = placePoint(whole + fraction, whole.length + +exponent);
  return sign === '-' && magnitude !== '0' ? `-${magnitude}` : magnitude;
}

function placePoint(digits: string, point: number): string {
  let start = 0;
  let end = digits.length;
  while (digits[start] === '0') start++;
  if (start === end) return '0';
  while (digits[end - 1] === '0') end--;
  if (point <= start) return `0.${'0'.repeat(start - point)}${digits.slice(start, end)}`;
  if (point >= end) return digits.slice(start, end) + '0'.repeat(point - end);
  return `${digits.slice(start, point)}.${digits.slice(point, end)}`;
}

/** The shortest digits that give the same double. Undefined where a double cannot hold the value. */
export function plainDouble(raw: unknown): string | undefined {
  if (typeof raw === 'number') return plainNumber(raw);
  const plain = plainNumber(raw);
  if (plain === undefined) return NOT_FINITE.get(raw as string);
  const nearest = Number(plain);
  return nearest === 0 && plain !== '0' ? undefined : plainNumber(nearest);
}

/** The digits before and after the point. A lone leading zero is not one. */
export interface DigitCounts {
  readonly whole: number;
  readonly fraction: number;
}

export function digitCounts(plain: string): DigitCounts {
  const start = plain[0] === '-' ? 1 : 0;
  const point = plain.indexOf('.');
  const end = point < 0 ? plain.length : point;
  return {
    whole: plain[start] === '0' ? 0 : end - start,
    fraction: point < 0 ? 0 : plain.length - point - 1,
  };
}

export function fitsInteger(plain: string, bits: 32 | 64): boolean {
  if (plain.includes('.') || plain.length > 20) return false;
  if (plain.length < (bits === 32 ? 10 : 19)) return true;
  const value = BigInt(plain);
  return BigInt.asIntN(bits, value) === value;
}
