import { HOUR_MS } from '../../base/clock.js';
import { unionOf } from '../../base/day-ranges.js';
import type { DayRange } from '../../base/exchange.js';
import type { Problem } from '../../base/outcome.js';
import type { KeyList } from '../key-list.js';
import { writable } from '../writable.js';
import type { Applied, CompanyFacts, CompanyState } from './company.js';

/** A plain setter, for what a read has shown. */
export function learn(company: CompanyState, facts: Partial<CompanyFacts>): void {
  Object.assign(company, facts);
}

/** A sweep is due, though one that has failed keeps its wait. */
export function oweSweep(company: CompanyState): void {
  if (!company.sweepOwed) oweSweepNow(company);
}

export function oweSweepNow(company: CompanyState): void {
  writable(company).sweepOwed = { failures: 0, retryAtMs: 0 };
}

/** After a sweep. While it is not settled, another is due at the next poll, then in 1, 2, 4 and 8 hours. */
export function endSweep(company: CompanyState, isSettled: boolean, nowMs: number): void {
  writable(company).sweepOwed = isSettled ? undefined : owedAgain(company, nowMs);
}

export function owedAgain(company: CompanyState, nowMs: number): CompanyState['sweepOwed'] {
  const failures = (company.sweepOwed?.failures ?? 0) + 1;
  const waitMs = failures === 1 ? 0 : Math.min(2 ** (failures - 2), 8) * HOUR_MS;
  return { failures, retryAtMs: nowMs + waitMs };
}

/** The next sweep by day reads these again. */
export function unsettleDays({ reconciliation }: CompanyState, days: readonly DayRange[]): void {
  if (reconciliation) reconciliation.unsettled = unionOf([...reconciliation.unsettled, ...days]);
}

/** It degrades every run until a sweep replaces it. */
export function openProblem(company: CompanyState, problem: Problem): void {
  replaceProblems(company, [...company.open, problem]);
}

export function replaceProblems(company: CompanyState, problems: readonly Problem[]): void {
  writable(company).open = problems;
}

type BaselineKind = keyof CompanyState['applied'];

/** A later read of this kind that finds the same needs no SQL. Undefined forgets the baseline. */
export function keepBaseline(
  company: CompanyState,
  kind: BaselineKind,
  applied: Applied | undefined,
): void {
  writable(company).applied = { ...company.applied, [kind]: applied };
}

export function forgetBaselines(company: CompanyState, except?: BaselineKind): void {
  writable(company).applied = except ? { [except]: company.applied[except] } : {};
}

/** Sets which missing keys wait for approval or for a second sweep, and which are approved. */
export function holdKeys(
  company: CompanyState,
  lists: Pick<CompanyState, 'refusal' | 'suspects' | 'approved'>,
): void {
  Object.assign(company, lists);
}

/** Nothing was merged. The keys wait for an approval, or for a sweep that has them again. */
export function refuseDeletes(
  company: CompanyState,
  refusal: NonNullable<CompanyState['refusal']>,
  problem: Problem,
  nowMs: number,
): void {
  holdKeys(company, { refusal, suspects: undefined });
  replaceProblems(company, [problem]);
  endSweep(company, false, nowMs);
  forgetBaselines(company);
}

export function approveDeletes(company: CompanyState, list: KeyList): void {
  const others = company.approved?.filter(({ folder }) => folder !== list.folder) ?? [];
  holdKeys(company, { approved: [...others, list] });
  oweSweepNow(company);
}
