import type { Problem } from '../base/outcome.js';
import type { TextRow } from '../base/ports.js';
import { namesOf } from '../schema/renames.js';
import type { Close } from '../storage/closes.js';
import type { ShownColumn } from '../warehouse/views/shown-columns.js';
import { checksumOfSum, exactAmount } from './restatement.js';

type Amount = Pick<ShownColumn, 'source' | 'names' | 'name'>;

/** Holds what the history reports against the commit log's closes, and its changes against the table. */
export class Ties {
  readonly #closes: readonly Close[];
  readonly #amounts: readonly Amount[];
  /** By period, then by the column of the view: its sum so far. */
  readonly #seen = new Map<string, Map<string, bigint>>();
  readonly #broken = new Set<string>();

  constructor(closes: readonly Close[], amounts: readonly Amount[]) {
    this.#closes = closes;
    this.#amounts = amounts;
  }

  /** Takes a row of sql/finance/view-periods.sql. */
  add(row: TextRow): void {
    const period = row._period as string;
    const seen = this.#seen.get(period) ?? new Map<string, bigint>();
    this.#seen.set(period, seen);
    const count = (column: string) =>
      seen.set(column, (seen.get(column) ?? 0n) + exactAmount(row[column]));
    count('_rows_reported');
    for (const { name } of this.#amounts) {
      count(`_reported_${name}`);
      const figure = (kind: string) => exactAmount(row[`_${kind}_${name}`]);
      if (figure('reported') + figure('net') !== figure('current')) this.#broken.add(period);
    }
  }

  problem(view: string): Problem | undefined {
    const periods = this.#closes.filter((close) => !this.#ties(close)).map(({ period }) => period);
    if (periods.length === 0) return undefined;
    return {
      code: 'periods-differ',
      message:
        `The figures of ${periods.join(', ')} do not tie: either the reported rows are not those of the close, or they and ` +
        `the adjustments do not add up to ${view}. Was a table changed by hand? \`truecopy rebuild\` restores both.`,
    };
  }

  #ties(close: Close): boolean {
    const sumOf = (column: string) => this.#seen.get(close.period)?.get(column) ?? 0n;
    const checksums = checksumsOf(close);
    const isAsClosed = (amount: Amount) =>
      namesOf(amount)
        .flatMap((source) => checksums.get(source) ?? [])
        .every((checksum) => checksum === checksumOfSum(sumOf(`_reported_${amount.name}`)));
    return (
      !this.#broken.has(close.period) &&
      sumOf('_rows_reported') === exactAmount(String(close.rows)) &&
      this.#amounts.every(isAsClosed)
    );
  }
}

function checksumsOf({ checksums = {}, totals = {} }: Close): Map<string, string> {
  const ofFormat1 = Object.entries(totals).map(
    ([amount, total]) => [amount, checksumOfSum(exactAmount(total))] as const,
  );
  return new Map([...ofFormat1, ...Object.entries(checksums)]);
}
