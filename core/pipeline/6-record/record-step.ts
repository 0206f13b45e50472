import { EVERY_DAY } from '../../base/day-ranges.js';
import { historyTableOf } from '../../settings/kept.js';
import { completenessOf } from '../../storage/read/completeness.js';
import { holdsValues } from '../../storage/read/kinds.js';
import {
  countedKeysOf,
  daysOf,
  type OpenRead,
  sumOverSlices,
  type WrittenRead,
} from '../../storage/read/open-read.js';
import { MAX_RECENT_ROWS } from '../../storage/read/tally.js';
import type { CompanyState } from '../../storage/state/company.js';
import {
  forgetBaselines,
  learn,
  openProblem,
  oweSweep,
  refuseDeletes,
  unsettleDays,
} from '../../storage/state/company-transitions.js';
import { companyState } from '../../storage/state/entity.js';
import { noteMerge, retireTables } from '../../storage/state/table-transitions.js';
import { habitsAfter, habitsAfterReread } from '../1-read/habits.js';
import { deletesOf } from '../2-plan/recent-deletes.js';
import { refusalProblem } from '../2-plan/refusal.js';
import { archivedRowsAfter, rowsAfter } from '../4-merge/rows-after.js';
import type { StepContext } from '../context.js';
import { followUp } from '../follow-up.js';
import { tableNameOf } from '../table.js';
import { archiveProblems } from './archive-problems.js';
import { addToTally } from './audit-tally.js';
import { readRecord } from './read-record.js';
import { redateIfAhead } from './redate.js';
import { isSealDue, seal, takeInRead } from './seal.js';
import { settleChosenDays } from './settle-chosen-days.js';
import { learnFromTrials, settleColumns } from './settle-columns.js';
import { settlePartialRead } from './settle-partial.js';
import { settleSweep } from './settle-sweep.js';

/** Ends the open read: first in the commit log, then in the entity's state. */
export async function recordStep(context: StepContext, read: OpenRead): Promise<void> {
  const { state, run, ports } = context;
  const company = companyState(state, read.company);
  await takeInRead(context, read);
  if (read.decision === 'reread') {
    learnFromTrials(context, read, company);
    learn(company, { habits: habitsAfterReread(company.habits ?? {}, read) });
    run.reads.push(readRecord(read, 'abandoned', ports.objects));
    if (read.chosenDays) unsettleDays(company, daysOf(read));
    if (run.plannedReads) followUp(context, read, 'sweep in doubt');
    else oweSweep(company);
  } else if (read.decision === 'refuse') {
    const { readId, missing: list } = read;
    await seal(context, { kind: 'refused', id: readId, atMs: ports.clock.nowMs(), list });
    run.reads.push(readRecord(read, 'refused', ports.objects));
    const problem = refusalProblem(read, list, ports.objects);
    refuseDeletes(company, { readId, list }, problem, ports.clock.nowMs());
    unsettleDays(company, daysOf(read));
  } else await recordCommitted(context, read, company);
  await redateIfAhead(context, read);
  context.closeRead({ isRecorded: true });
}

async function recordCommitted(context: StepContext, read: OpenRead, company: CompanyState) {
  const { run, ports } = context;
  if (read.write) await recordMerge(context, read, company);
  else if (isSealDue(context, read))
    await seal(context, { kind: 'sealed', id: read.readId, atMs: ports.clock.nowMs() });
  const sinceMs = company.reconciledAtMs;
  const wrongForAtMostMs = read.unstampedColumns && sinceMs && ports.clock.nowMs() - sinceMs;
  run.reads.push({ ...readRecord(read, 'committed', ports.objects), wrongForAtMostMs });
  run.problems.push(...archiveProblems(read, company));
  const ties = completenessOf(read, countedKeysOf(read)) === 'whole';
  learn(company, { habits: habitsAfter(company.habits ?? {}, read, ties) });
  if (read.chosenDays) settleChosenDays(context, read, company);
  else if (read.kind === 'sweep') settleSweep(context, read, company);
  else settlePartialRead(context, read, company);
  settleColumns(context, read, company);
  checkThatCountsTie(context, read, company);
  noteRows(read, company);
}

async function recordMerge(context: StepContext, read: WrittenRead, company: CompanyState) {
  const { state } = context;
  const { schema } = read;
  const { runId, loadedAtMs, clocksMs, keepsHistory, snapshotAfter } = read.write;
  const table = tableNameOf(context);
  const held = Object.keys(read.held ?? {});
  const confirmations = read.confirmation?.segments ?? [];
  const rowsRead = sumOverSlices(read, ({ tally }) => tally.rowsRead);
  await seal(context, {
    kind: 'merged',
    id: read.readId,
    atMs: loadedAtMs,
    clocksMs,
    runId,
    table,
    schema,
    confirmations,
    distinctRows: read.kind === 'sweep' && read.census.keys === rowsRead ? rowsRead : undefined,
    deletes: deletesOf(read),
    archived: read.confirmation?.archived,
    ...(held.length > 0 && { held }),
  });
  if (state.audits) addToTally(state.audits, read.audit?.files ?? {});
  const hasHole = keepsHistory && !read.history?.statement;
  if (hasHole) retireTables(state, [historyTableOf(table)]);
  const hasHistory = !hasHole && (state.table?.hasHistory ?? keepsHistory);
  const ofHistory = hasHistory ? read.history?.snapshotAfter : null;
  const snapshots =
    snapshotAfter === undefined || ofHistory === undefined
      ? undefined
      : { [table]: snapshotAfter, [historyTableOf(table)]: ofHistory };
  const rows = rowsAfter(read, state.table);
  const archivedRows = archivedRowsAfter(read, state.table);
  noteMerge(state, { name: table, schema, rows, archivedRows, loadedAtMs, hasHistory, snapshots });
  forgetBaselines(company, 'deleted');
}

function noteRows(read: OpenRead, company: CompanyState): void {
  const tallies = read.slices.map(({ tally }) => tally);
  const stamps = [company, ...tallies].flatMap(({ newestStamp }) => newestStamp ?? []);
  learn(company, { newestStamp: stamps.sort().at(-1) });
  if (holdsValues(read) && !read.chosenDays) learn(company, { lastReadAtMs: read.startedAtMs });
  // A merge may have changed rows that this read did not list.
  if (holdsValues(read) || (read.write && read.kind !== 'outside')) {
    // Where slices were served two versions of a row, no tally knows which one the merge kept.
    const isInDoubt = tallies.length > 1 && read.census?.conflicting;
    const recent = isInDoubt ? [] : tallies.flatMap((tally) => Object.entries(tally.recent));
    learn(company, { recent: Object.fromEntries(recent.slice(0, MAX_RECENT_ROWS)) });
  }
}

function checkThatCountsTie(context: StepContext, read: OpenRead, company: CompanyState): void {
  const { run, entity } = context;
  const counts = read.finalCensus ?? read.census;
  const { tombstones: deletes = 0, archived = 0 } = read.confirmation ?? {};
  const tombstones = deletes + archived;
  const gone = counts && counts.deleted + (counts.archived ?? 0);
  const accounted = counts && counts.inserted + counts.updated + counts.unchanged + counts.untyped;
  if (read.audit?.problem) {
    run.failures.push(read.audit.problem);
    openProblem(company, read.audit.problem);
    unsettleDays(company, [EVERY_DAY]);
  } else if (counts && (accounted !== counts.keys || gone !== tombstones)) {
    openProblem(company, {
      code: 'counts-differ',
      message:
        `The counts of ${entity.name} do not tie: ${counts.keys} keys and ${tombstones} tombstones were staged, ` +
        `and the engine accounts for ${accounted} and ${gone}. Was the table changed by hand? \`truecopy rebuild\` restores it.`,
    });
  } else return;
  forgetBaselines(company);
  oweSweep(company);
}
