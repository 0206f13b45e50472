import { DAY_MS, HOUR_MS, MINUTE_MS } from '../base/clock.js';
import { counted } from '../base/wording.js';
import { keyPartsOf } from '../schema/keys.js';
import type { Column } from '../schema/types.js';
import { plainNumber } from '../schema/values-number.js';
import type { Progress } from '../storage/verify/progress.js';

/** What saving a file can do to a value, and the way round it. */
const LOSSES = {
  cut: "the source's time without its last digits, as a spreadsheet saves it",
  shifted: "the source's time in another zone. If so, name it with --time-zone",
  rounded: "the source's number with fewer digits, as a spreadsheet saves it",
  zeros: "the source's text without its leading zeros, as a spreadsheet saves it",
  lookalike: "the source's text with look-alike characters, such as a no-break space",
  key: "the source's key as a spreadsheet respells it, so each row counts as both missing and extra",
} as const;

type Loss = keyof typeof LOSSES;

const GRAINS_MS = [1, 1000, MINUTE_MS, DAY_MS];
const ZONE_STEP_MS = 15 * MINUTE_MS;
const FURTHEST_ZONE_MS = 14 * HOUR_MS;
const MIN_SHIFTED_ROWS = 10;
/** A spreadsheet keeps no more. */
const MAX_DIGITS = 15;

/** The loss that would turn the source's value into the export's, if one would. */
export function lossBetween(
  { type }: Column,
  source: string | null,
  copy: string | null,
): Loss | undefined {
  if (source === null || copy === null) return undefined;
  if (type === 'timestamp') return lossOfTime(epochMs(source), epochMs(copy));
  if (source.normalize('NFKC') === copy.normalize('NFKC')) return 'lookalike';
  const [exact, saved] = [plainNumber(source), plainNumber(copy)];
  if (exact === undefined || saved === undefined) return undefined;
  if (exact === saved) return 'zeros';
  const decimals = saved.split('.')[1]?.length ?? 0;
  const isRounded =
    (exact.includes('.') && Math.abs(+exact - +saved) <= 0.5001 * 10 ** -decimals) ||
    keptDigits(exact) === keptDigits(saved);
  return isRounded ? 'rounded' : undefined;
}

const epochMs = (text: string) => Date.parse(`${text.replace(' ', 'T')}Z`);

const keptDigits = (plain: string) =>
  plain.replace(/\d/g, (digit, at: number) => (at < MAX_DIGITS ? digit : '0'));

function lossOfTime(sourceMs: number, copyMs: number): Loss | undefined {
  const gapMs = Math.abs(sourceMs - copyMs);
  if (GRAINS_MS.some((grainMs) => copyMs % grainMs === 0 && gapMs < grainMs)) return 'cut';
  return gapMs % ZONE_STEP_MS === 0 && gapMs <= FURTHEST_ZONE_MS ? 'shifted' : undefined;
}

/** The same for a key and for what a spreadsheet makes of it. */
export function keyAsSaved(key: string): string {
  const saved = (part: string) => {
    const number = plainNumber(part);
    if (number !== undefined) return keptDigits(number);
    return /^\d{4}-\d\d-\d\d \d\d:\d\d/.exec(part)?.[0] ?? part.normalize();
  };
  return JSON.stringify(keyPartsOf(key).map((part) => part && saved(part)));
}

export function addLoss({ losses }: Progress, column: string, loss: Loss, rows = 1): void {
  if (!Object.hasOwn(losses, column)) losses[column] = {};
  const counts = losses[column] as Record<string, number>;
  counts[loss] = (counts[loss] ?? 0) + rows;
}

/** A real change can look like a loss by chance, so one is named only if it explains most. */
export function lossNotices({ losses, differentByColumn, copyRows }: Progress): string[] {
  const isLikely = (column: string, loss: Loss, rows: number) => {
    if (loss === 'key') return true;
    // A wrong zone moves every time, while one stale time is often whole hours off.
    if (loss === 'shifted' && rows < Math.min(MIN_SHIFTED_ROWS, copyRows / 2)) return false;
    return rows * 2 > (differentByColumn[column] ?? 0);
  };
  return Object.entries(losses).flatMap(([column, counts]) =>
    (Object.entries(counts) as [Loss, number][])
      .filter(([loss, rows]) => isLikely(column, loss, rows))
      .map(([loss, rows]) => {
        const leaveOut = loss === 'key' ? '' : `, or leave it out with --ignore ${column}`;
        return `In ${counted(rows, 'row')}, ${column} holds ${LOSSES[loss]}. They count as wrong. If the extract itself is right, export it again${leaveOut}.`;
      }),
  );
}
