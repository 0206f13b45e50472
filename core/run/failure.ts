import {
  LimitExceeded,
  messageOf,
  RequestRejected,
  SourceFailed,
  StatementFailed,
  TruecopyError,
} from '../base/errors.js';
import type { Problem } from '../base/outcome.js';
import { subjectOf } from '../base/wording.js';
import { isWorthResuming, pagesRead } from '../pipeline/1-read/outage.js';
import { owedAgain } from '../pipeline/1-read/schedule.js';
import { restartsWider } from '../pipeline/4-merge/make-room.js';
import { readRecord } from '../pipeline/6-record/read-record.js';
import type { Context } from '../pipeline/context.js';
import { abandonRebuild } from '../pipeline/start-rebuild.js';
import type { OpenRead } from '../storage/read/open-read.js';
import { companyState } from '../storage/state/entity.js';
import { isCheck, type Step } from './next-step.js';

/** The more there is to lose, the more runs in a row may fail to add to it. */
const patienceOf = (pages: number) => Math.max(3, Math.min(24, pages / 200));

/** Turns a step's error into evidence, and leaves the state so that the run can go on or end. */
export function takeFailure(context: Context, step: Step, error: unknown): void {
  if (step === 'rebuild' && restartsWider(context, error)) return;
  const { state, run } = context;
  const { read } = state;
  const code = error instanceof TruecopyError ? error.code : 'run-failed';
  const message = messageOf(error);
  const problem: Problem = {
    code,
    message: read?.company ? `Company ${read.company}: ${message}` : message,
  };

  if (isCheck(step)) {
    if (!(error instanceof TruecopyError)) throw error;
    halt(context, { code, message });
  } else if (step === 'maintain') {
    run.isMaintenanceDue = false;
    run.problems.push({ code, message: `The table is right, but was not compacted: ${message}` });
  } else if (!read || step === 'withdraw') {
    if (step === 'rebuild') abandonRebuild(context);
    halt(context, problem);
  } else if (step === 'audit' && error instanceof StatementFailed) {
    const failure = `The merge committed, but the rows that left could not be read: ${message}`;
    read.audit = { rows: 0, problem: { code: 'audit-failed', message: failure } };
  } else if (read.write && (read.write.isCommitted || !(error instanceof StatementFailed))) {
    // The statement has committed or still may, so the read stays open until that is settled.
    throw error;
  } else if (step === 'read' && readsOtherwise(context, read, error)) {
    run.reads.push(readRecord(read, 'abandoned', context.ports.objects));
    context.closeRead();
  } else if (canResume(read, error)) {
    halt(context, { code, message: `${problem.message} The next run resumes this sweep.` });
  } else {
    abandon(context, read, problem);
    // The splits may be what the source turned down, or ignored.
    if (!isPassing(error) && step === 'read') companyState(state, read.company).splits = undefined;
  }
}

/** Plans another read in place of one that the source will not serve, where another can tell as much. */
function readsOtherwise({ state, run, entity }: Context, read: OpenRead, error: unknown): boolean {
  const company = companyState(state, read.company);
  const name = read.company ?? '';
  if (read.kind === 'outside' && (error instanceof RequestRejected || read.doubtfulEnd)) {
    company.outside = { ...company.outside, isRefused: true };
    run.plannedReads?.unshift({ company: name, only: 'keys', because: 'count' });
    return true;
  }
  const { doubtfulEnd: end } = read;
  const { counter, ends } = company.habits ?? {};
  const hasSwept = run.reads.some((each) => each.kind === 'sweep' && each.company === read.company);
  if (read.kind !== 'incremental' || !end || counter === undefined || hasSwept) return false;
  if (end === 'trouble' && !ends?.includes(end)) return false;
  run.notices.push(
    `A poll of ${subjectOf(entity.name, read.company)} could not tell that its list had ended, so a counted sweep takes its place. ${messageOf(error)}`,
  );
  run.plannedReads?.unshift({ company: name, because: 'poll' });
  return true;
}

function halt({ run }: Context, problem: Problem): void {
  run.failures.push(problem);
  run.isHalted = true;
}

function isPassing(error: unknown): boolean {
  return (
    error instanceof SourceFailed &&
    !(error instanceof RequestRejected || error instanceof LimitExceeded)
  );
}

function canResume(read: OpenRead, error: unknown): boolean {
  if (!isWorthResuming(read) || !isPassing(error)) return false;
  const pages = pagesRead(read);
  const failures = read.suspension?.pages === pages ? read.suspension.failures + 1 : 1;
  read.suspension = { pages, failures };
  return failures <= patienceOf(pages);
}

/** Nothing was written, so the watermark and the table stay as they were. */
function abandon(context: Context, read: OpenRead, problem: Problem): void {
  const { state, run, entity, ports } = context;
  run.reads.push(readRecord(read, 'abandoned', ports.objects));
  context.closeRead();
  if (read.openedByRunId === run.runId) run.failures.push(problem);
  else run.notices.push(`A read that an earlier run left open was dropped: ${problem.message}`);
  if (read.kind !== 'sweep') return;

  const company = companyState(state, read.company);
  company.sweepOwed = owedAgain(company, ports.clock.nowMs());
  company.open = [
    ...company.open.filter(({ code }) => code !== 'sweep-overdue'),
    {
      code: 'sweep-overdue',
      message:
        `The last sweep of ${subjectOf(entity.name, read.company)} failed, so deletes and unstamped ` +
        `edits may be missing. \`truecopy sync --sweep\` tries again now. The cause: ${problem.message}`,
    },
  ];
}
