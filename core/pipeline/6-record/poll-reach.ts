import { DAY_MS, HOUR_MS } from '../../base/clock.js';
import type { Problem } from '../../base/outcome.js';
import { counted, subjectOf } from '../../base/wording.js';
import { instantOfStamp, lowestStamp } from '../../source/stamp.js';
import { exactCounts } from '../../storage/read/completeness.js';
import { countDeadLetters } from '../../storage/read/dead-letters.js';
import {
  countedKeysOf,
  listsParents,
  type OpenRead,
  reachedStampOf,
  sourceClockOf,
} from '../../storage/read/open-read.js';
import type { CompanyState } from '../../storage/state/company.js';
import { learn } from '../../storage/state/company-transitions.js';
import { leadOf, WIDEST_ZONE_GAP_MS } from '../1-read/poll-window.js';
import type { StepContext } from '../context.js';
import { deadLettersOf } from './read-record.js';

// What reads show about whether the polls find every change, and what is done about it.

/** A stamp further back than this was set by hand, and says nothing of any clock. */
const MAX_LEAD_MS = 7 * DAY_MS;
/** A shift grows by this much when summer time begins. */
const SUMMER_TIME_MS = HOUR_MS;

function widen(
  context: StepContext,
  read: OpenRead,
  company: CompanyState,
  ms: number,
  why: string,
) {
  const { run, entity } = context;
  const hours = Math.ceil(ms / HOUR_MS);
  if (ms > MAX_LEAD_MS || ms <= leadOf(company, entity).lagMs) return;
  learn(company, { lag: { ms: hours * HOUR_MS, overlapMs: entity.overlap } });
  run.notices.push(
    `Polls of ${subjectOf(entity.name, read.company)} now start ${counted(hours, 'hour')} earlier, because ${why}. A change of \`overlap\` undoes that.`,
  );
}

/** After a poll, and before its watermark moves: were its new rows stamped before the last poll? */
export function noteLateStamps(context: StepContext, read: OpenRead, company: CompanyState): void {
  const { entity } = context;
  const [stamp, clock] = [reachedStampOf(read), sourceClockOf(read)];
  const { watermarkMs, reachedStamp = '' } = company;
  if (!stamp || !clock || watermarkMs === undefined || stamp <= reachedStamp || !read.write) return;
  const usual = lowestStamp(
    entity,
    read.schema,
    watermarkMs - entity.overlap - leadOf(company, entity).lagMs,
  );
  if (stamp >= usual.slice(0, stamp.length)) return;
  const lagMs = Math.min(WIDEST_ZONE_GAP_MS, clock.startMs - instantOfStamp(entity, stamp));
  widen(context, read, company, lagMs, "its stamps run behind the source's clock");
}

/** After a sweep, and before its watermark moves. The result stays open until a later sweep. */
export function weighPolls(context: StepContext, read: OpenRead, company: CompanyState): Problem[] {
  const { run, entity } = context;
  const subject = subjectOf(entity.name, read.company);
  const wasPolledInFull = countDeadLetters(company.deadLetters) === 0 && !company.sweepOwed;
  const { missedByPolls, newestMissed } = read.census ?? {};
  if (missedByPolls && wasPolledInFull && entity.stamp !== entity.created) {
    run.problems.push({
      code: 'polls-missed-changes',
      message:
        `A sweep of ${subject} found ${counted(missedByPolls, 'row')} whose ${entity.stamp} had moved to a ` +
        'time that the polls had already covered. The rows are right now. Raise `overlap`, or set ' +
        '`stampTimeZone` or `stampGrain` to match the source.',
    });
    const lagMs = (company.watermarkMs ?? 0) - instantOfStamp(entity, newestMissed ?? '');
    if (lagMs > 0) widen(context, read, company, lagMs, 'they missed changes');
  }

  const { filterShiftMs } = read.trials ?? {};
  if (typeof filterShiftMs === 'number') {
    const shiftMs = filterShiftMs && filterShiftMs + SUMMER_TIME_MS;
    if (shiftMs > (company.filterShiftMs ?? 0)) {
      run.notices.push(
        `The source shifts the time in a filter, so polls of ${subject} start ${counted(shiftMs / HOUR_MS, 'hour')} earlier.`,
      );
    }
    learn(company, { filterShiftMs: shiftMs });
  }
  // Once is no proof, since the row that was asked for may just have been deleted.
  const hasFailedBefore = company.hasFilterFailed;
  learn(company, { hasFilterFailed: filterShiftMs === null || undefined });
  if (!(hasFailedBefore && company.hasFilterFailed)) return [];
  const message = `Asked for the rows of ${subject} by their stamp, the source leaves out one that it has just served, so polls find nothing. Correct the filter (\`rest.since\` and \`rest.times\` for REST), or remove \`stamp\`.`;
  return [{ code: 'polls-missed-changes', message }];
}

/** After a sweep: what tells the polls of a new row that has no stamp. */
export function noteInserts({ run, entity }: StepContext, read: OpenRead, company: CompanyState) {
  const counts = exactCounts(read, countedKeysOf(read));
  const hasUnstamped = read.slices.some(({ tally }) => tally.sawUnstamped);
  learn(company, {
    // The count of a sweep by day is of those days, so the next poll takes the first one.
    countedRows: read.pass ? undefined : counts?.after,
    unexplainedRows: undefined,
    hasUnstampedRows: hasUnstamped || undefined,
  });
  const isToldOtherwise =
    (entity.parentEntity ?? entity).insertStamp ||
    entity.created ||
    (counts && !listsParents(read));
  const hides = hasUnstamped && !isToldOtherwise;
  if (hides && !company.hidesInserts) {
    run.notices.push(
      `Some rows of ${subjectOf(entity.name, read.company)} have no stamp, and there is no count to show a new one, so each run reads every row. \`insertStamp\` or \`sweepEvery\` ends that.`,
    );
  }
  learn(company, { hidesInserts: hides || undefined });
}

/** Whether a poll asked in vain for a count that the read before it was given. */
export function hasCountFallenSilent(read: OpenRead, company: CompanyState): boolean {
  const total = read.slices[0]?.cursor.total;
  return !!total && total.before === undefined && company.countedRows !== undefined;
}

/** After a poll: how many rows the source has gained beyond those that it brought, if it counted. */
export function unexplainedRows(read: OpenRead, company: CompanyState): number | undefined {
  const { before, after = before } = read.slices[0]?.cursor.total ?? {};
  const rows = rowsGainedUnseen(read, company);
  if (before !== undefined) learn(company, { countedRows: after });
  return rows;
}

export function rowsGainedUnseen(
  read: OpenRead,
  { countedRows }: CompanyState,
): number | undefined {
  const { before } = read.slices[0]?.cursor.total ?? {};
  if (before === undefined || countedRows === undefined) return undefined;
  const { inserted = 0, returned = 0 } = read.census ?? {};
  const brought = inserted + returned + countDeadLetters(deadLettersOf(read));
  return before - countedRows - brought;
}
