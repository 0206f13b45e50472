import type { EntityOutcome } from '../../../core/base/outcome.js';
import type { Verification } from '../../../core/storage/verify/result.js';
import type { Row } from '../../plant/tables.js';
import type { Checker } from '../checks/checker.js';
import type { Database } from '../world/database.js';
import { Violation } from '../world/scheduler.js';
import type { Truth } from '../world/truth.js';
import type { World } from '../world/world.js';
import { type Books, companiesOf, MEMO } from './books.js';
import type { Dialect } from './swarm.js';
import type { User } from './user.js';

export const PERIOD = '2026-02';
/** Fewer rows than this may all lose a value by chance. */
const MANY_ROWS = 10;

const cents = (amount: string | null | undefined) => Math.round(Number(amount ?? 0) * 100);

/** Judges what the product says beside its verdicts: `proven`, `exact`, and a closed total. */
export class Claims {
  readonly #world: World<Dialect>;
  readonly #books: Books;
  readonly #checker: Checker;
  readonly #database: Database;
  #reported: string | undefined;

  constructor(world: World<Dialect>, books: Books, checker: Checker, database: Database) {
    this.#world = world;
    this.#books = books;
    this.#checker = checker;
    this.#database = database;
  }

  truthOf(entity: string): Truth {
    return this.#world.truths.find((truth) => truth.isReadBy(entity)) as Truth;
  }

  /** `fromMs` is the earliest at which the run's reads may have begun. */
  checkProofs({ runId, entity, reads }: EntityOutcome, fromMs: number): void {
    for (const { completeness, company } of reads) {
      if (completeness === 'proven') this.#checkProof(runId, entity, [company], fromMs);
    }
  }

  /** Resolves an `exact` to the keys that it passed over, which the next sync must then mend. */
  checkVerification(result: Verification, startMs: number, user: User): string[] {
    const { runId, entity, verdict, completeness } = result;
    if (completeness === 'proven')
      this.#checkProof(runId, entity, companiesOf(this.#world.swarm), startMs);
    if (verdict !== 'exact') return [];
    const truth = this.truthOf(entity);
    const copied = this.#checker.rowsOf(truth);
    // A deleted order that comes back with every cell looks like one that the list let slip.
    const areWhole = this.#world.swarm.lookup === 'path' && !user.hasNamedGoneFlag;
    const revivals = this.#books.revivals.filter(({ atMs }) => areWhole && atMs >= startMs);
    const keys = this.#checker
      .wrongKeysOf(truth)
      .filter((key) => !revivals.some((one) => one.key === key));
    return keys.filter((key) => copied.has(key) || !truth.wasWithheld(key, startMs));
  }

  /** By company, how many rows of the copy have a memo. */
  memos(): number[] {
    const rows = this.#copiedOrders().filter((row) => row[MEMO] !== null);
    return companiesOf(this.#world.swarm).map(
      (company) => rows.filter(({ Company }) => Company === company).length,
    );
  }

  /** A column that every row loses at once keeps its values until the loss is approved. */
  checkMemosKept(before: readonly number[]): void {
    const { unlisted } = this.#books;
    const isListed = (index: number) =>
      !unlisted || companiesOf(this.#world.swarm)[index] !== unlisted;
    const lost = before.find(
      (rows, index) => rows >= MANY_ROWS && this.memos()[index] === 0 && isListed(index),
    );
    if (lost) throw new Violation('values', `${lost} rows lost their ${MEMO} with no approval.`);
  }

  noteClose(): void {
    const rows = this.#copiedOrders().filter(({ Posted }) => Posted?.startsWith(PERIOD));
    this.#reported = describeTotal(rows.map(({ Amount }) => Amount));
  }

  forgetClose(): void {
    this.#reported = undefined;
  }

  async checkClose(): Promise<void> {
    if (this.#reported === undefined) return;
    const view = `${this.#checker.copyOf('Orders').view}_reported`;
    const rows = await this.#database.view(`SELECT amount FROM ${view}`).catch((error) => {
      throw new Violation('readable', `${view} cannot be read: ${error.message}`);
    });
    const now = describeTotal(rows.map(({ amount }) => amount));
    if (now === this.#reported) return;
    throw new Violation('closed', `${PERIOD} was closed with ${this.#reported}, and has ${now}.`);
  }

  #checkProof(runId: string, entity: string, companies: readonly unknown[], fromMs: number): void {
    const truth = this.truthOf(entity);
    if (truth.changedAtMs >= fromMs) return;
    this.#world.count('proofs checked');
    const lost = truth
      .live()
      .filter(({ Company }) => companies.includes(Company))
      .map((row) => truth.keyOf(row))
      .filter((key) => (this.#books.servedAtMs.get(key) ?? 0) < fromMs)
      .filter((key) => !truth.wasWithheld(key, fromMs));
    if (lost.length === 0) return;
    throw new Violation(
      'proven',
      `${runId} calls its read of ${entity} proven, but never got ${lost.join(', ')}.`,
    );
  }

  #copiedOrders(): Row[] {
    return [...this.#checker.rowsOf(this.#books.orders).values()].map(({ row }) => row);
  }
}

function describeTotal(amounts: readonly (string | null | undefined)[]): string {
  const total = amounts.reduce((sum, amount) => sum + cents(amount), 0);
  return `${amounts.length} rows and ${total} cents`;
}
