import { isoTime } from '../../base/clock.js';
import { type EntityOutcome, failsTheRun, type Problem, type Verdict } from '../../base/outcome.js';
import type { Ports } from '../../base/ports.js';
import { meaningOf } from '../../base/problems.js';
import { isSync } from '../../base/task.js';
import { subjectOf } from '../../base/wording.js';
import type { EntitySettings } from '../../settings/settings.js';
import { deadLetterProblems } from '../../storage/read/dead-letters.js';
import { journalRun } from '../../storage/reports/journal.js';
import { completenessOfCopy } from '../../storage/state/entity.js';
import { endRun, noteForLater } from '../../storage/state/entity-transitions.js';
import { liveRowsOf } from '../../storage/state/table.js';
import type { StepContext } from '../context.js';
import { withArchiveWarning } from './archive-problems.js';
import { freshnessOf } from './freshness.js';
import { columnProblems, droppedColumns } from './settle-columns.js';

export function emptyOutcome(runId: string, entity: EntitySettings, ports: Ports): EntityOutcome {
  const now = isoTime(ports.clock.nowMs());
  return {
    runId,
    entity: entity.name,
    view: entity.view,
    verdict: 'ok',
    startedAt: now,
    endedAt: now,
    codeVersion: ports.codeVersion,
    reads: [],
    requests: {},
    problems: [],
    notices: [],
  };
}

export function skippedOutcome(
  runId: string,
  entity: EntitySettings,
  ports: Ports,
  holder?: string,
): EntityOutcome {
  const message = `${entity.name} was skipped: ${holder ? `run ${holder}` : 'another run'} is at work on it.`;
  return {
    ...emptyOutcome(runId, entity, ports),
    verdict: 'skipped',
    problems: [{ code: 'entity-held', message }],
  };
}

export function quietOutcome(
  runId: string,
  entity: EntitySettings,
  ports: Ports,
  stop: Problem,
): EntityOutcome {
  return { ...emptyOutcome(runId, entity, ports), verdict: 'skipped', problems: [stop] };
}

/** Gives the run its verdict, stores its record, and frees the entity. `stop` is why it ends early. */
export async function finishRun(context: StepContext, stop?: Problem): Promise<EntityOutcome> {
  const { state, run, entity, settings, ports } = context;
  if (run.companies) noteForLater(state, { listedCompanies: run.companies });
  const { lapses, ...freshness } = freshnessOf(state, entity, settings, ports.clock.nowMs());
  const found = [...run.failures, ...run.problems, ...lastingProblems(context)].map((problem) =>
    withArchiveWarning(problem, context),
  );
  const problems = [...new Map(found.map((problem) => [problem.message, problem])).values()];
  if (isSync(run.action)) problems.push(...lapses);
  const untold = state.restatements?.filter(({ isTold }) => !isTold) ?? [];
  problems.push(...untold.map(({ problem }) => problem));
  let verdict: Verdict = problems.length > 0 ? 'degraded' : 'ok';
  const isRefused = run.reads.some(({ ending }) => ending === 'refused');
  if (isRefused && problems.some(({ code }) => meaningOf(code).verdict === 'refused-then-degraded'))
    verdict = 'refused';
  if (run.failures.length > 0) verdict = 'failed';
  if (stop && verdict === 'ok') verdict = 'skipped';

  const outcome: EntityOutcome = {
    ...emptyOutcome(run.runId, entity, ports),
    verdict,
    startedAt: isoTime(run.startedAtMs),
    rows: state.table && liveRowsOf(state.table),
    archivedRows: state.table?.archivedRows,
    lastReadAt: freshness.lastReadAt ?? undefined,
    completeness: completenessOfCopy(state),
    reads: run.reads,
    requests: run.requests,
    problems: stop ? [...problems, stop] : problems,
    notices: [...new Set(run.notices)],
  };
  await context.hold();
  for (const earlier of run.unfinished ?? [])
    await journalRun(ports.objects, earlier, { keepsExisting: true });
  await journalRun(ports.objects, outcome);
  const codes = problems.map(({ code }) => code);
  // Half a run does not show that the last one's trouble is over.
  const isTelling = !stop || failsTheRun(verdict) || (state.lastSync?.verdict ?? 'ok') === 'ok';
  const lastSync =
    isSync(run.action) && isTelling && verdict !== 'skipped' ? { verdict, codes } : state.lastSync;
  const watermark = state.hasLeft
    ? undefined
    : { ...freshness, verdict: lastSync?.verdict ?? null };
  endRun(state, { lastOutcome: outcome, lastSync, watermark });
  await context.save();
  context.log(verdict);
  return outcome;
}

interface Ending extends Pick<StepContext, 'state' | 'entity'> {
  readonly run: Pick<StepContext['run'], 'standing' | 'failures' | 'companies'>;
}

/** Those that the state holds, with which every run ends. */
export function lastingProblems(context: Ending): Problem[] {
  const { state, run, entity } = context;
  // The state is another entity's.
  if (run.standing?.objection) return [];
  const isSaid = (problem: Problem) =>
    run.failures.some(({ message }) => problem.message.endsWith(message));
  const companies = Object.entries(state.companies).filter(
    ([name]) => run.companies?.includes(name) ?? true,
  );
  const cutLists = companies.flatMap(([, company]) => company.cutLists ?? []);
  const ofCompanies = companies.flatMap(([name, { open, deadLetters }]) => [
    ...open.filter((problem) => !isSaid(problem)),
    ...deadLetterProblems(subjectOf(entity.name, name), deadLetters),
  ]);
  const { viewFaults = [], review } = state.table ?? {};
  return [
    ...ofCompanies,
    ...columnProblems(entity.name, droppedColumns(state), cutLists),
    ...viewFaults,
    ...withheldProblems(context),
    ...(review?.problem ? [review.problem] : []),
  ];
}

function withheldProblems({ state, entity }: Ending): Problem[] {
  if (!state.hasLeft) return [];
  const message = `${entity.name} is back in the settings, and its views return once a sweep has caught up with the source. Run \`truecopy sync\`.`;
  return [{ code: 'sweep-overdue', message }];
}
