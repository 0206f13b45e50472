import { isoTime } from '../base/clock.js';
import type { Problem } from '../base/outcome.js';
import { counted } from '../base/wording.js';
import { places } from '../storage/layout.js';
import type { Progress } from '../storage/verify/progress.js';
import {
  type Difference,
  type Sample,
  type Verification,
  WRONG_KINDS,
} from '../storage/verify/result.js';
import { certificateOf } from './certificate.js';
import { CONFIDENCE, wrongShareAtMost } from './confidence.js';
import type { VerifyContext } from './context.js';
import { lossNotices } from './losses.js';

const sum = (counts: readonly number[]) => counts.reduce((total, count) => total + count, 0);

/** The verification's result, from what it has found. `failure` is why it could not go on. */
export function conclude(context: VerifyContext, failure = unseenExport(context)): Verification {
  const result = resultOf(context, failure);
  const { certifiesArchive } = context.progress.task;
  return certifiesArchive ? { ...result, archive: certificateOf(context, result) } : result;
}

function resultOf(context: VerifyContext, failure: Problem | undefined): Verification {
  const { progress, entity, run, ports } = context;
  const { task, wrong, differentByColumn, columns } = progress;
  const wrongRows = sum(Object.values(wrong));
  const problems = [...(failure ? [failure] : []), ...progress.problems];
  const isWhole = problems.length === 0 && progress.undecided === 0;
  const verdict = wrongRows > 0 ? 'different' : isWhole ? 'exact' : 'inconclusive';
  return {
    runId: task.runId,
    entity: entity.name,
    view: entity.view,
    verdict: failure ? 'failed' : verdict,
    completeness: failure || progress.isUnproven ? 'unproven' : 'proven',
    startedAt: isoTime(run.startedAtMs),
    endedAt: isoTime(ports.clock.nowMs()),
    codeVersion: ports.codeVersion,
    against: task.against?.name ?? null,
    identity: progress.identity,
    scopes: progress.scopes,
    columns,
    sourceRows: failure ? null : progress.sourceRows,
    copyRows: progress.copyRows,
    sample: sampleOf(progress),
    wrongRows,
    ...wrong,
    wrongCells:
      sum(Object.values(differentByColumn)) + (wrongRows - wrong.different) * columns.length,
    differentByColumn,
    pending: progress.pending,
    undecided: progress.undecided,
    differences: progress.differences.toSorted(byKindAndKey),
    differencesAt:
      progress.differenceFiles > 0
        ? ports.objects.locate(places.differences(entity.view, task.runId))
        : null,
    requests: sum(Object.values(run.requests)),
    problems: [...new Map(problems.map((problem) => [problem.message, problem])).values()],
    notices: [...new Set(noticesOf(context))],
  };
}

function unseenExport({ progress: { task, copyRows } }: VerifyContext): Problem | undefined {
  if (!task.against || task.against.rows === copyRows) return undefined;
  const message = `The engine saw ${counted(copyRows, 'row')} of the ${task.against.rows} in ${task.against.name}.`;
  return { code: 'preflight-failed', message };
}

/** Companies are sampled apart. Laying every wrong row to the smallest sample keeps the bound safe. */
function sampleOf({ sampledRows, wrong }: Progress): Sample | null {
  if (sampledRows.length === 0) return null;
  const wrongRows = sum(Object.values(wrong)) - wrong.missing;
  return {
    rows: sum(sampledRows),
    confidence: CONFIDENCE,
    wrongShareAtMost: wrongShareAtMost(wrongRows, Math.min(...sampledRows)),
  };
}

function byKindAndKey(a: Difference, b: Difference): number {
  const [first, second] = [a, b].map(({ key }) => Object.values(key).join(' ')) as [string, string];
  return (
    WRONG_KINDS.indexOf(a.kind) - WRONG_KINDS.indexOf(b.kind) ||
    first.localeCompare(second, 'en', { numeric: true })
  );
}

function noticesOf({ progress, entity, state }: VerifyContext): string[] {
  const { task, wrong, newerThanExport } = progress;
  const notices = [...progress.notices, ...lossNotices(progress)];
  if (newerThanExport > 0) {
    notices.push(
      `Of the wrong rows, ${newerThanExport.toLocaleString('en-US')} changed after the newest stamp in the file, ${task.against?.newestStamp}, so the extract's next run may bring them.`,
    );
  }
  if (task.against) return notices;
  const { archivedRows } = state.table ?? {};
  if (archivedRows) {
    notices.push(
      `Not compared: ${counted(archivedRows, 'archived row')}. One that the source has again counts as missing until a sync makes it live.`,
    );
  }
  const hasStamp = entity.stamp ?? entity.parentEntity?.stamp;
  if (!hasStamp && wrong.missing + wrong.different > 0) {
    notices.push('With no stamp, a change since the last sync cannot be told from a wrong row.');
  }
  if (progress.sampledRows.length > 0 && wrong.missing > 0) {
    notices.push('The counts show that rows are missing. Verify without --sample to name them.');
  }
  return notices;
}
