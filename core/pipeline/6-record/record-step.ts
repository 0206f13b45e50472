import { HOUR_MS } from '../../base/clock.js';
import { EVERY_DAY, unionOf } from '../../base/day-ranges.js';
import { historyTableOf } from '../../settings/kept.js';
import type { KeyList } from '../../storage/key-list.js';
import type { CommitRecord } from '../../storage/raw/commit-log.js';
import { hashesOfRead } from '../../storage/raw/manifest.js';
import { completenessOf } from '../../storage/read/completeness.js';
import { holdsValues } from '../../storage/read/kinds.js';
import { countedKeysOf, daysOf, type OpenRead } from '../../storage/read/open-read.js';
import { MAX_RECENT_ROWS } from '../../storage/read/tally.js';
import type { CompanyState } from '../../storage/state/company.js';
import { companyState } from '../../storage/state/entity.js';
import { habitsAfter } from '../1-read/habits.js';
import { owedAgain } from '../1-read/schedule.js';
import { deletesOf } from '../2-plan/recent-deletes.js';
import { refusalProblem } from '../2-plan/refusal.js';
import type { Context } from '../context.js';
import { tableNameOf } from '../table.js';
import { addToTally } from './audit-tally.js';
import { readRecord } from './read-record.js';
import { redateIfAhead } from './redate.js';
import { rowsAfter } from './rows-after.js';
import { learnFromTrials, settleColumns } from './settle-columns.js';
import { settlePartialRead } from './settle-partial.js';
import { settleSweep } from './settle-sweep.js';

/** Under a day, so that it follows each nightly sweep. */
const SEAL_EVERY_MS = 20 * HOUR_MS;
/** Bounds the state where sweeps are rare and polls are not. */
const MAX_UNSEALED = 1000;

/** Ends the open read: first in the commit log, then in the entity's state. */
export async function recordStep(context: Context, read: OpenRead): Promise<void> {
  const { state, run, ports } = context;
  const company = companyState(state, read.company);
  state.unsealed = { ...state.unsealed, ...(await hashesOfRead(ports.objects, read)) };
  if (read.decision === 'reread') {
    learnFromTrials(context, read, company);
    run.reads.push(readRecord(read, 'abandoned', ports.objects));
    if (run.plannedReads)
      run.plannedReads.unshift({ company: read.company ?? '', because: 'reread' });
    else company.sweepOwed ??= { failures: 0, retryAtMs: 0 };
  } else if (read.decision === 'refuse') {
    const list = read.missing as KeyList;
    await seal(context, { kind: 'refused', id: read.readId, atMs: ports.clock.nowMs(), list });
    run.reads.push(readRecord(read, 'refused', ports.objects));
    company.refusal = { readId: read.readId, list };
    company.open = [refusalProblem(read, list, ports.objects)];
    company.sweepOwed = owedAgain(company, ports.clock.nowMs());
    company.applied = {};
    company.suspects = undefined;
    const { reconciliation } = company;
    if (reconciliation)
      reconciliation.unsettled = unionOf([...reconciliation.unsettled, ...daysOf(read)]);
  } else {
    if (read.write) await recordMerge(context, read, read.write, company);
    else if (isSealDue(context, read))
      await seal(context, { kind: 'sealed', id: read.readId, atMs: ports.clock.nowMs() });
    const sinceMs = company.reconciledAtMs;
    const wrongForAtMostMs = read.unstampedColumns && sinceMs && ports.clock.nowMs() - sinceMs;
    run.reads.push({ ...readRecord(read, 'committed', ports.objects), wrongForAtMostMs });
    const ties = completenessOf(read, countedKeysOf(read)) === 'whole';
    company.habits = habitsAfter(company.habits ?? {}, read, ties);
    if (read.kind === 'sweep') settleSweep(context, read, company);
    else settlePartialRead(context, read, company);
    settleColumns(context, read, company);
    checkThatCountsTie(context, read, company);
    noteRows(read, company);
  }
  await redateIfAhead(context, read);
  context.closeRead();
}

/** Not at each sweep, since an entity with no stamp is swept at each poll, which must stay cheap. */
function isSealDue({ state, ports }: Context, read: OpenRead): boolean {
  if (Object.keys(state.unsealed ?? {}).length >= MAX_UNSEALED) return true;
  return read.kind === 'sweep' && ports.clock.nowMs() - (state.sealedAtMs ?? 0) >= SEAL_EVERY_MS;
}

/** Records the read, and with it those that have merged nothing since the last. */
async function seal(context: Context, entry: CommitRecord): Promise<void> {
  const { state, ports } = context;
  await context.record({ ...entry, holds: state.unsealed });
  state.unsealed = undefined;
  state.sealedAtMs = ports.clock.nowMs();
}

async function recordMerge(
  context: Context,
  read: OpenRead,
  { runId, loadedAtMs, clocksMs, keepsHistory, snapshotAfter }: NonNullable<OpenRead['write']>,
  company: CompanyState,
): Promise<void> {
  const { state } = context;
  const { schema } = read;
  const table = tableNameOf(context);
  const held = Object.keys(read.held ?? {});
  const confirmations = read.confirmation?.segments ?? [];
  await seal(context, {
    kind: 'merged',
    id: read.readId,
    atMs: loadedAtMs,
    clocksMs,
    runId,
    table,
    schema,
    confirmations,
    deletes: deletesOf(read),
    ...(held.length > 0 && { held }),
  });
  if (state.audits) addToTally(state.audits, read.audit?.files ?? {});
  state.table ??= {
    name: table,
    schema,
    rows: 0,
    isPublished: false,
    hasHistory: keepsHistory,
    loadedAtMs,
    firstLoadMs: loadedAtMs,
    maintainedAtMs: loadedAtMs,
    commitsSinceMaintenance: 0,
  };
  if (JSON.stringify(state.table.schema) !== JSON.stringify(schema))
    state.table.isPublished = false;
  state.table.schema = schema;
  state.table.rows = rowsAfter(read, state.table.rows);
  state.table.loadedAtMs = loadedAtMs;
  state.table.commitsSinceMaintenance++;
  if (keepsHistory && !read.history?.statement) {
    state.table.hasHistory = false;
    state.unusedTables = [...(state.unusedTables ?? []), historyTableOf(state.table.name)];
  }
  const ofHistory = state.table.hasHistory ? read.history?.snapshotAfter : null;
  // Either is unknown where format 1 left the merge open.
  state.table.snapshots =
    snapshotAfter === undefined || ofHistory === undefined
      ? undefined
      : { [table]: snapshotAfter, [historyTableOf(table)]: ofHistory };
  company.applied = { deleted: company.applied.deleted };
}

function noteRows(read: OpenRead, company: CompanyState): void {
  const tallies = read.slices.map(({ tally }) => tally);
  const stamps = [company, ...tallies].flatMap(({ newestStamp }) => newestStamp ?? []);
  company.newestStamp = stamps.sort().at(-1);
  if (holdsValues(read)) company.lastReadAtMs = read.startedAtMs;
  // A merge may have changed rows that this read did not list.
  if (holdsValues(read) || (read.write && read.kind !== 'outside')) {
    const recent = tallies.flatMap((tally) => Object.entries(tally.recent));
    company.recent = Object.fromEntries(recent.slice(0, MAX_RECENT_ROWS));
  }
}

function checkThatCountsTie(context: Context, read: OpenRead, company: CompanyState): void {
  const { run, entity } = context;
  const census = read.finalCensus ?? read.census;
  const tombstones = read.confirmation?.tombstones ?? 0;
  const accounted = census && census.inserted + census.updated + census.unchanged + census.untyped;
  if (read.audit?.problem) {
    run.failures.push(read.audit.problem);
    company.open.push(read.audit.problem);
  } else if (census && (accounted !== census.keys || census.deleted !== tombstones)) {
    company.open.push({
      code: 'counts-differ',
      message:
        `The counts of ${entity.name} do not tie: ${census.keys} keys and ${tombstones} tombstones were staged, ` +
        `and the engine accounts for ${accounted} and ${census.deleted}. Was the table changed by hand? \`truecopy rebuild\` restores it.`,
    });
  } else return;
  company.applied = {};
  if (company.reconciliation && read.audit?.problem) company.reconciliation.unsettled = [EVERY_DAY];
  company.sweepOwed ??= { failures: 0, retryAtMs: 0 };
}
