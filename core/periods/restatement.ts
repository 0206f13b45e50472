import { MAX_PRECISION } from '../schema/types.js';
import { checksumOf } from '../storage/documents.js';
import { magnitudeOf, unitsOf } from './decimals.js';

/** Percentages are exact to this many parts. */
const PARTS = 1_000_000;

export const exactAmount = (text: string | null | undefined) => unitsOf(text ?? '0');

/** A sum over groups means nothing where they differ in currency, but it still shows a change. */
export const checksumOfSum = (sum: bigint) => checksumOf(String(sum));

/** One amount of one group in one period. */
export interface Movement {
  readonly reported: bigint;
  /** The reported amounts added without their signs. */
  readonly turnover: bigint;
  readonly net: bigint;
  /** The changes added without their signs, so never less than the net. */
  readonly gross: bigint;
  /** The gross when the period was last judged. */
  readonly earlierGross: bigint;
}

/** A balanced ledger totals zero, so its changes are measured against its turnover. */
const baseOf = ({ reported, turnover }: Movement) => magnitudeOf(reported) || turnover;

/** True when the changes pass the limit, and again at each further multiple of it. */
export function isRestated(movement: Movement, limitPercent: number): boolean {
  const { gross, earlierGross } = movement;
  const step = baseOf(movement) * BigInt(Math.round(limitPercent * PARTS));
  if (step === 0n) return gross > earlierGross;
  const stepsPassed = (amount: bigint) =>
    amount === 0n ? 0n : (amount * 100n * BigInt(PARTS) - 1n) / step;
  return stepsPassed(gross) > stepsPassed(earlierGross);
}

/** `net +6.00 (+0.60%) and gross 6.00 (0.60%) of the 1,000.00 reported`. */
export function describeMovement(movement: Movement, isClosed = true): string {
  const { reported, turnover, net, gross } = movement;
  const base = baseOf(movement);
  const shown = (amount: bigint, signDisplay: 'auto' | 'exceptZero' = 'auto') => {
    const style = { signDisplay, minimumFractionDigits: 2 };
    const text = `${amount}E-${MAX_PRECISION}` as `${number}`;
    return {
      amount: new Intl.NumberFormat('en-US', { ...style, maximumFractionDigits: 10 }).format(text),
      share: (Number(amount) / Number(base)).toLocaleString('en-US', {
        ...style,
        style: 'percent',
      }),
    };
  };
  const changes = [shown(net, 'exceptZero'), shown(gross)].map(({ amount, share }) =>
    base === 0n ? amount : `${amount} (${share})`,
  );
  const both = `net ${changes[0]} and gross ${changes[1]}`;
  if (base === 0n)
    return `${both}, where ${isClosed ? 'nothing was reported' : 'there was nothing'}`;
  if (reported === 0n) return `${both} of a turnover of ${shown(turnover).amount} that totals zero`;
  return `${both} of the ${shown(reported).amount} ${isClosed ? 'reported' : 'that it held'}`;
}
