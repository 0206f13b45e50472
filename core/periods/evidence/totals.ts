import { counted } from '../../base/wording.js';
import { type Column, decimalFacets, MAX_PRECISION } from '../../schema/types.js';
import { digitCounts, plainNumber } from '../../schema/values-number.js';
import { FLOAT_SCALE } from '../../warehouse/views/period-values.js';
import { decimalText, magnitudeOf, unitsOf } from '../decimals.js';
import { NotProven } from './materials.js';
import type { PackTotal } from './pack-index.js';
import type { SealedLog } from './sealed-log.js';
import type { Values } from './sealed-read.js';

/** From here on, a float no longer holds six places. */
const EXACT_FLOAT_DIGITS = 9;
const LAST_PLACE = unitsOf('1') / 10n ** BigInt(FLOAT_SCALE);

interface Sum {
  readonly group: Values;
  rows: number;
  readonly units: bigint[];
  /** How far an engine's sum may lie from ours, since each rounds a float in its own way. */
  readonly slack: bigint[];
}

const scaleOf = ({ type }: Column) =>
  type === 'double' ? FLOAT_SCALE : (decimalFacets(type)?.scale ?? 0);

/** Adds up the rows as the responses give them. `amounts` and `groups` are positions in the schema. */
export class Totals {
  readonly #sums = new Map<string, Sum>();
  readonly #log: SealedLog;
  readonly #amounts: readonly number[];
  readonly #groups: readonly number[];

  constructor(log: SealedLog, amounts: readonly number[], groups: readonly number[]) {
    this.#log = log;
    this.#amounts = amounts;
    this.#groups = groups;
  }

  add(values: Values): void {
    const sum = this.#sumIn(
      this.#sums,
      this.#groups.map((at) => values[at] ?? null),
    );
    sum.rows++;
    for (const [index, at] of this.#amounts.entries()) {
      const [units, slack] = this.#addend(at, values[at]);
      addTo(sum, index, units, slack);
    }
  }

  /** Null counts as zero, and so does a float that no decimal holds. */
  #addend(at: number, value: string | null | undefined): [units: bigint, slack: bigint] {
    const plain = plainNumber(value);
    if (plain === undefined) return [0n, 0n];
    if (this.#columnAt(at).type !== 'double') return [unitsOf(plain), 0n];
    const { whole, fraction } = digitCounts(plain);
    if (whole > MAX_PRECISION - FLOAT_SCALE) return [0n, 0n];
    const units = unitsOf(plain, FLOAT_SCALE);
    const isExact = fraction <= FLOAT_SCALE && whole <= EXACT_FLOAT_DIGITS;
    return [units, isExact ? 0n : LAST_PLACE + magnitudeOf(units) / 2n ** 51n];
  }

  #columnAt = (at: number) => this.#log.schema.columns[at] as Column;

  #sumIn(sums: Map<string, Sum>, group: Values): Sum {
    const key = JSON.stringify(group);
    const sum = sums.get(key) ?? { group, rows: 0, units: [], slack: [] };
    sums.set(key, sum);
    return sum;
  }

  /** By some of the groups' columns. */
  #rolledUp(groups: readonly number[]): Map<string, Sum> {
    const sums = new Map<string, Sum>();
    for (const { group, rows, units, slack } of this.#sums.values()) {
      const sum = this.#sumIn(
        sums,
        groups.map((at) => group[this.#groups.indexOf(at)] ?? null),
      );
      sum.rows += rows;
      for (const [index, each] of units.entries()) addTo(sum, index, each, slack[index] ?? 0n);
    }
    return sums;
  }

  /** `sealed` has its groups in the order of `groups`, and its amounts in that of the close. */
  requireToTie(groups: readonly number[], sealed: readonly PackTotal[]): void {
    const { view, close } = this.#log;
    const sums = this.#rolledUp(groups);
    const sealedRows = sealed.reduce((total, { rows }) => total + rows, 0);
    const foundRows = [...sums.values()].reduce((total, { rows }) => total + rows, 0);
    const fault = (text: string) =>
      new NotProven(`${view}: ${text} when ${close.period} was closed.`);
    if (sealedRows !== foundRows)
      throw fault(`the pack has ${counted(foundRows, 'row')}, and ${sealedRows} were sealed`);
    for (const { group, rows, amounts } of sealed) {
      const sum = this.#sumIn(sums, group);
      const where = group.length > 0 ? ` in the group ${group.map(String).join(', ')}` : '';
      if (sum.rows !== rows)
        throw fault(`the pack has ${counted(sum.rows, 'row')}${where}, and ${rows} were sealed`);
      // The figures are not told, since a sum over all groups may be of several currencies.
      for (const [index, at] of this.#amounts.entries()) {
        const off = (sum.units[index] ?? 0n) - unitsOf(plainNumber(amounts[index]) ?? '0');
        if (magnitudeOf(off) <= (sum.slack[index] ?? 0n)) continue;
        throw fault(
          `the responses give another total of ${this.#columnAt(at).name}${where} than was sealed`,
        );
      }
    }
  }

  get byGroup(): PackTotal[] {
    const scales = this.#amounts.map((at) => scaleOf(this.#columnAt(at)));
    return [...this.#sums]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, { group, rows, units }]) => ({
        group,
        rows,
        amounts: scales.map((scale, index) => decimalText(units[index] ?? 0n, scale)),
      }));
  }
}

function addTo(sum: Sum, index: number, units: bigint, slack: bigint): void {
  sum.units[index] = (sum.units[index] ?? 0n) + units;
  sum.slack[index] = (sum.slack[index] ?? 0n) + slack;
}
