import { DAY_MS, timestampText } from '../../base/clock.js';
import { needsHistory } from '../../settings/kept.js';
import {
  type CountedRead,
  stagedRowsOf,
  type Write,
  type WrittenRead,
} from '../../storage/read/open-read.js';
import { beginWrite, decideToReread, withdrawWrite } from '../../storage/read/read-transitions.js';
import { ARCHIVED_HASH } from '../../storage/staged-line.js';
import { dropLoad } from '../../storage/state/entity-transitions.js';
import { mergedColumns } from '../../warehouse/sql/columns.js';
import { textLiteral } from '../../warehouse/sql/dialect.js';
import type { PartValues } from '../../warehouse/sql/parts.js';
import { statement } from '../../warehouse/sql/render.js';
import { batchValues } from '../2-plan/batch.js';
import { countStaged, preflight } from '../2-plan/preflight.js';
import { commit, unsettled } from '../commit.js';
import { commitAllButLast } from '../commit-parts.js';
import type { EngineContext } from '../context.js';
import { followCommit } from '../fixed-name.js';
import { requireCommit, reshapeTable, tableNameOf } from '../table.js';
import { openLoad, requireEveryPart } from './first-load.js';
import { lastFormerCutMs } from './former-closes.js';
import { clocksNow, nextLoadMs } from './load-time.js';
import { makeRoom } from './make-room.js';
import { rowsAfter } from './rows-after.js';

/** One MERGE, one commit, but for a large first load. The statement is stored first, so whoever comes next can see it to its end. */
export async function mergeStep(
  context: EngineContext,
  read: CountedRead | WrittenRead,
): Promise<void> {
  if (!read.write && !(await makeRoom(context, read))) return decideToReread(read);
  await preflightAgain(context, read);
  const write = read.write ? read.write : await storeMerge(context, read);
  const engine = context.engine();
  const table = tableNameOf(context);
  const { snapshotBefore, loadedAtMs } = write;
  const { inserted, updated } = read.finalCensus ?? read.census;
  await commit(
    context,
    write.statement,
    { table, keepsBefore: !!read.confirmation?.tombstones, snapshotBefore },
    {
      loadedAtMs,
      rowsThen: inserted + updated,
      rows: rowsAfter(read, context.state.table),
    },
  );
  const snapshotAfter = await engine.snapshot(table);
  if (read.load)
    await requireEveryPart(context, read, read.load, table, () => dropLoad(context.state));
  else requireCommit(read, table, snapshotBefore, snapshotAfter);
  await followCommit(context);
  write.snapshotAfter = snapshotAfter;
  write.isCommitted = true;
}

async function storeMerge(context: EngineContext, read: CountedRead): Promise<Write> {
  const engine = context.engine();
  const { runId } = context.run;
  const known = context.state.table;
  const clocksMs = clocksNow(context, read);
  const loadedAtMs = nextLoadMs(clocksMs, known?.loadedAtMs ?? (await lastFormerCutMs(context)));
  const ofThisRun = { runId, loadedAtMs, clocksMs };
  const load = await openLoad(context, read, ofThisRun);
  const dating = load?.dating ?? ofThisRun;
  const table = tableNameOf(context);
  const counts = read.finalCensus ?? read.census;
  await reshapeTable(context, table, read.schema);
  const values = {
    ...batchValues(context, read),
    columns: mergedColumns(engine.dialect, read.schema, { held: Object.keys(read.held ?? {}) }),
    hasRepeats: counts.stagedRows > counts.keys + (read.confirmation?.tombstones ?? 0),
    isKept: !!read.confirmation?.archived && `line.h = '${ARCHIVED_HASH}'`,
    runId: textLiteral(dating.runId),
    loadedAt: timestampText(dating.loadedAtMs),
  };
  // A load keeps its dating, so only the seed gives a later run another token for a part that failed.
  const seed = load ? `${read.readId} ${runId}` : read.readId;
  const mergeOf = (part?: PartValues) => statement(engine, 'merge', { ...values, part }, seed);
  const write = beginWrite(read, {
    statement: load ? await commitAllButLast(context, table, load.parts, mergeOf) : mergeOf(),
    ...dating,
    keepsHistory: known?.hasHistory ?? needsHistory(context.entity),
    snapshotBefore: await engine.snapshot(table),
  });
  await context.save();
  return write;
}

/** Staged files expire on AWS, and a merge that waited that long would commit nothing and succeed. */
async function preflightAgain(context: EngineContext, read: CountedRead | WrittenRead) {
  const { ports, run } = context;
  const isOfEarlierRun = (read.write?.runId ?? read.openedByRunId) !== run.runId;
  const hasWaited = isOfEarlierRun && ports.clock.nowMs() - read.startedAtMs > DAY_MS;
  if (ports.isSoleWriter || !hasWaited) return;
  if (!read.write)
    return preflight(context, stagedRowsOf(read), await countStaged(context, read.readId));
  if ((await context.engine().snapshot(tableNameOf(context))) !== read.write.snapshotBefore) return;
  const seenRows = await countStaged(context, read.readId).catch(unsettled);
  try {
    preflight(context, stagedRowsOf(read), seenRows);
  } catch (error) {
    withdrawWrite(read);
    throw error;
  }
}
