import type { Context } from '../flow/context.js';
import { type CompanyState, companyState } from '../flow/state.js';
import { rowsAfter } from '../health/rows.js';
import { followKeptSettings } from '../history/follow-settings.js';
import { historyTableOf } from '../history/kept.js';
import { tableNameOf } from '../merge/table.js';
import type { KeyList } from '../plan/key-list.js';
import { deletesOf } from '../plan/recent-deletes.js';
import { refusalProblem } from '../plan/refusal.js';
import { appendToLedger, type LedgerEntry } from '../raw/ledger.js';
import { completenessOf } from '../read/completeness.js';
import { EVERY_DAY, unionOf } from '../read/day-ranges.js';
import { habitsAfter } from '../read/habits.js';
import { holdsValues } from '../read/kinds.js';
import { countedKeysOf, daysOf, type OpenRead } from '../read/open-read.js';
import { owedAgain } from '../read/schedule.js';
import { MAX_RECENT_ROWS } from '../stage/tally.js';
import { readRecord } from './read-record.js';
import { learnFromTrials, settleColumns } from './settle-columns.js';
import { settlePartialRead } from './settle-partial.js';
import { settleSweep } from './settle-sweep.js';

/** Ends the open read: first in the ledger, then in the entity's state. */
export async function recordStep(context: Context, read: OpenRead): Promise<void> {
  const { state, run, ports } = context;
  const company = companyState(state, read.company);
  if (read.decision === 'reread') {
    learnFromTrials(context, read, company);
    run.reads.push(readRecord(read, 'abandoned', ports.objects));
    if (run.plannedReads)
      run.plannedReads.unshift({ company: read.company ?? '', because: 'reread' });
    else company.sweepOwed ??= { failures: 0, retryAtMs: 0 };
  } else if (read.decision === 'refuse') {
    const list = read.missing as KeyList;
    await append(context, { kind: 'refused', id: read.readId, atMs: ports.clock.nowMs(), list });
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
    await recordMerge(context, read, company);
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
  context.closeRead();
  followKeptSettings(context);
}

async function append({ state, ports, entity }: Context, entry: LedgerEntry): Promise<void> {
  state.ledgerLength = await appendToLedger(ports.objects, entity.view, state.ledgerLength, entry);
}

async function recordMerge(context: Context, read: OpenRead, company: CompanyState): Promise<void> {
  if (!read.write) return;
  const { state } = context;
  const { runId, loadedAtMs, keepsHistory } = read.write;
  const { schema } = read;
  const held = Object.keys(read.held ?? {});
  const confirmations = read.confirmation?.segments ?? [];
  await append(context, {
    kind: 'merged',
    id: read.readId,
    atMs: loadedAtMs,
    runId,
    schema,
    confirmations,
    deletes: deletesOf(read),
    ...(held.length > 0 && { held }),
  });
  state.table ??= {
    name: tableNameOf(context),
    schema,
    rows: 0,
    isPublished: false,
    hasHistory: keepsHistory,
    loadedAtMs,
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
