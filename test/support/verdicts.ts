import { expect } from 'vitest';
import type { RunOutcome, Verdict } from '../../core/base/outcome.js';
import { meaningOf } from '../../core/base/problems.js';

const MILDEST_FIRST: Verdict[] = ['ok', 'degraded', 'refused', 'failed', 'skipped'];

/** Each from the mildest. */
const VERDICTS = {
  skipped: ['skipped'],
  degraded: ['degraded'],
  failed: ['failed'],
  'failed-or-degraded': ['degraded', 'failed'],
  'refused-then-degraded': ['degraded', 'refused'],
} as const;

/** The table of problem codes must allow each verdict: one code explains it, and none calls for worse. */
export function expectVerdictsByTheTable({ entities }: RunOutcome): void {
  for (const { verdict, problems } of entities) {
    const allowed = problems.map(({ code }) => VERDICTS[meaningOf(code).verdict]);
    const least = Math.max(0, ...allowed.map(([mildest]) => MILDEST_FIRST.indexOf(mildest)));
    const fitting = ['ok', ...allowed.flat()].filter(
      (each) => MILDEST_FIRST.indexOf(each) >= least,
    );
    expect(fitting, JSON.stringify(problems)).toContain(verdict);
  }
}
