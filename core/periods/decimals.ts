import { MAX_PRECISION } from '../schema/types.js';

// Sums are whole numbers of the smallest unit that any decimal column can have.

/** `plain` has no exponent. Digits past `scale` are rounded, with halves away from zero. */
export function unitsOf(plain: string, scale = MAX_PRECISION): bigint {
  const [whole = '', fraction = ''] = plain.replace('-', '').split('.');
  const carry = (fraction[scale] ?? '0') >= '5' ? 1n : 0n;
  const rounded = BigInt(whole + fraction.slice(0, scale).padEnd(scale, '0')) + carry;
  return (plain.startsWith('-') ? -rounded : rounded) * 10n ** BigInt(MAX_PRECISION - scale);
}

export const magnitudeOf = (units: bigint) => (units < 0n ? -units : units);

/** With at least `scale` places, and more only where they are not zero. */
export function decimalText(units: bigint, scale: number): string {
  const digits = String(magnitudeOf(units)).padStart(MAX_PRECISION + 1, '0');
  const fraction = digits.slice(-MAX_PRECISION).replace(/0+$/, '').padEnd(scale, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -MAX_PRECISION)}${fraction && `.${fraction}`}`;
}
