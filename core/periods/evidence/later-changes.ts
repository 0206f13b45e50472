import { digitCounts } from '../../schema/values-number.js';
import { decimalText, magnitudeOf, unitsOf } from '../decimals.js';
import { type Materials, NotProven } from './materials.js';
import type { AdjustmentSummary } from './pack-index.js';
import { packLayout } from './pack-layout.js';

// These files are the copy's own word. They are only added up here, so that the page agrees with them.

/** Where the file lacks one of `groupBy`, its amounts may be of several currencies, and are not added. */
export async function summarizeAdjustments(
  { linesOf }: Materials,
  view: string,
  groupBy: readonly string[],
): Promise<AdjustmentSummary> {
  const path = packLayout.table(view, 'adjustments');
  const sums = new Map<
    string,
    { group: string[]; amount: string; scale: number; net: bigint; gross: bigint }
  >();
  const byChange = new Map<string, number>();
  let heading: readonly string[] | undefined;
  let amounts: string[] = [];
  for await (const line of linesOf(path)) {
    if (!heading) {
      heading = line;
      const canBeAdded = groupBy.every((name) => line.includes(name));
      amounts = line.filter((name) => canBeAdded && line.includes(`_old_${name}`));
      continue;
    }
    const cell = (name: string) => line[heading?.indexOf(name) ?? -1] ?? '';
    byChange.set(cell('_change'), (byChange.get(cell('_change')) ?? 0) + 1);
    const group = groupBy.map(cell);
    for (const amount of amounts) {
      const text = cell(amount);
      if (!/^-?\d{1,38}(\.\d{1,38})?$/.test(text))
        throw new NotProven(`${path} has an amount that is not a number.`);
      const key = JSON.stringify([...group, amount]);
      const sum = sums.get(key) ?? {
        group,
        amount,
        scale: digitCounts(text).fraction,
        net: 0n,
        gross: 0n,
      };
      const units = unitsOf(text);
      sums.set(key, { ...sum, net: sum.net + units, gross: sum.gross + magnitudeOf(units) });
    }
  }
  const totals = [...sums]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, { group, amount, scale, net, gross }]) => ({
      group,
      amount,
      net: decimalText(net, scale),
      gross: decimalText(gross, scale),
    }));
  const changes = [...byChange].sort().map(([change, rows]) => ({ change, rows }));
  return { changes, totals };
}

/** `cutMs` is the time of the last merge before the close. */
export async function countDeletes({ linesOf }: Materials, view: string, cutMs: number) {
  const counts = { beforeClose: 0, afterClose: 0 };
  let isHeading = true;
  for await (const line of linesOf(packLayout.table(view, 'deletes'))) {
    const isBefore = Date.parse(line.at(-1) ?? '') <= cutMs;
    if (!isHeading) counts[isBefore ? 'beforeClose' : 'afterClose']++;
    isHeading = false;
  }
  return counts;
}
