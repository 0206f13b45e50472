import { expect } from 'vitest';
import type { RunOutcome } from '../../core/base/outcome.js';
import type { Home } from '../support/home.js';
import { expectVerdict } from '../support/scenario.js';
import { verifyOne } from '../support/verify.js';

/** For a run that may be degraded or failed. Returns the messages of its problems. */
export function expectAlarm(run: RunOutcome): string {
  expect(['degraded', 'refused', 'failed'], 'the verdict').toContain(run.verdict);
  return expectVerdict(run, run.verdict);
}

/** The promise itself: a run that is `ok` leaves the right copy, and any other names the cause. */
export async function expectRightOrAlarm(
  run: RunOutcome,
  expectRight: () => Promise<unknown>,
  cause: RegExp,
): Promise<void> {
  if (run.verdict === 'ok') await expectRight();
  else expect(expectAlarm(run)).toMatch(cause);
}

export async function expectVerifyToAgree(home: Home, entity?: string): Promise<void> {
  const { verdict, problems, differences } = await verifyOne(home, {
    entity: entity ? [entity] : undefined,
  });
  expect({ verdict, problems, differences }).toEqual({
    verdict: 'exact',
    problems: [],
    differences: [],
  });
}

/** A check that could not run has not disagreed. Returns what it found, as text. */
export async function expectVerifyToDisagree(home: Home, entity?: string): Promise<string> {
  const { verdict, problems, differences } = await verifyOne(home, {
    entity: entity ? [entity] : undefined,
  });
  const findings = JSON.stringify({ problems, differences });
  expect(['different', 'inconclusive'], findings).toContain(verdict);
  return findings;
}

/** Every column counts, its own too, and the source is not asked. */
export async function expectSameAfterRebuild(
  { home, source }: { home: Home; source: { requests: unknown[] } },
  view: string,
): Promise<void> {
  const copied = () => home.query(`SELECT * FROM "${view}" ORDER BY 1, 2`);
  const [before, requestCount] = [await copied(), source.requests.length];
  const entities = home.settings.entities.flatMap((each) => (each.view === view ? each.name : []));
  const run = await home.rebuild({ entities });
  expect(['ok', 'degraded'], JSON.stringify(run.entities[0].problems)).toContain(run.verdict);
  expect(await copied()).toEqual(before);
  expect(source.requests).toHaveLength(requestCount);
}

export async function expectNoQuery(home: Home, run: () => Promise<RunOutcome>): Promise<void> {
  const before = home.statementCount;
  expectVerdict(await run(), 'ok');
  expect(home.statementCount - before, 'statements in a quiet poll').toBe(0);
}
