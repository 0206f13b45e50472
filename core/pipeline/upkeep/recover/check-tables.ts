import { crc32 } from 'node:zlib';
import type { Engine } from '../../../base/ports.js';
import { historyTableOf } from '../../../settings/kept.js';
import { requireCommitRecord } from '../../../storage/raw/commit-log.js';
import { stagedKey } from '../../../storage/staged-files.js';
import { type EntityState, tableNameIn } from '../../../storage/state/entity.js';
import { doubtTables, noteForLater } from '../../../storage/state/entity-transitions.js';
import { noteChecked } from '../../../storage/state/run-transitions.js';
import { tablesOf } from '../../../storage/state/table.js';
import { annotate, unpublish } from '../../../storage/state/table-transitions.js';
import { isAsLeft } from '../../commit-parts.js';
import type { EngineContext, StepContext } from '../../context.js';
import { checkFixedName } from '../../fixed-name.js';
import { readAgain } from '../../follow-up.js';
import { abandonRebuild, startRebuild } from '../../start-rebuild.js';
import { countLoads, snapshotsOf, tableGone, tableNameOf } from '../../table.js';
import { noticeCompaction } from '../compact/compact-step.js';
import { readsOtherTable, recordOfMark, refuseToLoseMerges } from './newer-tables.js';
import { startOver } from './start-over.js';

/** What can be learnt of the tables with no query. */
export type TableMarks = Pick<Engine, 'isAt' | 'markOfViews' | 'definitionOf'>;

export type TableStanding = 'agrees' | 'gone' | 'other rows' | 'other views';

/** Holds the tables, their views and the staged files against the state. */
export async function checkTablesStep(context: EngineContext): Promise<void> {
  const { state, run } = context;
  doubtTables(state, true);
  await repairTables(context);
  if ((await isStagingDamaged(context)) || (await hasRebuildMoved(context)))
    await dropStagedWork(context);
  await noticeCompaction(context);
  await checkFixedName(context);
  doubtTables(state, false);
  if (run.checked) noteChecked(run, 'tables');
}

async function repairTables(context: EngineContext): Promise<void> {
  const { state, run, entity } = context;
  const { table } = state;
  const engine = context.engine();
  const standing = await standingOfTables(engine, entity.view, state);
  const isFirst = !table && !state.read?.write;
  const isToBeMade = state.rebuild ? state.rebuild.mends && !state.rebuild.schema : isFirst;
  const isAhead = recordOfMark(await engine.markOfViews?.(entity.view)) > state.ledgerLength;
  // Until the tables that a rebuild replaced are dropped, the view may read one of them.
  const isAstray = table && !state.unusedTables && (await readsOtherTable(context, [table.name]));
  if (isAstray) unpublish(table);
  if (isToBeMade || isAhead || isAstray || standing === 'gone' || standing === 'other rows')
    await refuseToLoseMerges(context);
  const isUnknown = standing === 'agrees' && !state.rebuild && !state.read?.write;
  if (standing === 'gone' && !table) readAgain(context);
  else if (standing === 'gone' && run.action !== 'rebuild') throw tableGone(entity.view);
  else if (standing === 'gone' && state.read)
    startOver(context, `${entity.name} has lost its rows`);
  else if (standing === 'other rows' || (isUnknown && !(await adoptFormat1(context))))
    startOver(context, `${entity.name} does not hold what its last merge left`);
  else if (standing === 'other views' && isAhead)
    startOver(context, `The views of ${entity.name} are newer than its state`);
  else if (standing === 'other views' && table) unpublish(table);
}

export async function standingOfTables(
  marks: TableMarks,
  view: string,
  state: EntityState,
): Promise<TableStanding> {
  const { table, read, rebuild, hasLeft } = state;
  const { write, history } = read ?? {};
  if (rebuild || !(table ?? write)) return 'agrees';
  const name = tableNameIn(state, view);
  const isAt = (of: string, before?: string | null, after?: string | null, token?: string) =>
    after === undefined ? marks.isAt(of, before ?? null, token) : marks.isAt(of, after);
  const snapshots = table ? table.snapshots : {};
  const before = write ? write.snapshotBefore : snapshots?.[name];
  const isRight = await isAt(name, before, write?.snapshotAfter, write?.statement.token);
  if (isRight === undefined) return 'gone';
  if (!snapshots) return 'agrees';
  if (!isRight) return table ? 'other rows' : 'gone';
  if (table?.hasHistory) {
    const of = historyTableOf(name);
    if (!(await isAt(of, snapshots[of], history?.snapshotAfter, history?.statement?.token)))
      return 'other rows';
  }
  for (const each of table?.isPublished && !hasLeft ? [view, ...(table.extraViews ?? [])] : []) {
    if ((await marks.definitionOf?.(each)) === null) return 'other views';
  }
  const mark = await marks.markOfViews?.(view);
  return table?.isPublished && mark !== table.viewsMark ? 'other views' : 'agrees';
}

/** Format 1 kept no snapshot, so the rows themselves must show, once, that they are the last merge's. */
async function adoptFormat1(context: EngineContext): Promise<boolean> {
  const { state, entity, ports } = context;
  const { table } = state;
  if (!table || table.snapshots) return true;
  const { rows, rowsThen, rowsLater } = await countLoads(context, table.name, table.loadedAtMs);
  if (rows !== table.rows || rowsLater > 0) return false;
  for (let number = state.ledgerLength; rowsThen === 0 && rows > 0 && number > 0; number--) {
    const { entry } = await requireCommitRecord(ports.objects, entity.view, number);
    if (entry.kind !== 'merged') continue;
    // A merge that only deleted leaves its time on no row.
    if (entry.confirmations.length === 0) return false;
    break;
  }
  if (table.hasHistory && !(await context.engine().columns(historyTableOf(table.name))))
    return false;
  annotate(table, { snapshots: await snapshotsOf(context, table) });
  unpublish(table);
  return true;
}

/** A wrong value in a staged row would be merged under the right hash, and no sweep would mend it. */
async function isStagingDamaged({ state, entity, ports }: StepContext): Promise<boolean> {
  for (const [batch, crcs] of Object.entries(state.stagedCrcs ?? {})) {
    for (const [name, crc] of Object.entries(crcs)) {
      const key = stagedKey(ports.objects, { view: entity.view, batch, name });
      const bytes = await ports.objects.get(key);
      if (!bytes || crc32(bytes) !== crc) return true;
    }
  }
  return false;
}

/** A state may be from the middle of a rebuild whose tables have since gone on, or gone back. */
async function hasRebuildMoved(context: EngineContext): Promise<boolean> {
  const { rebuild } = context.state;
  if (!rebuild?.schema) return false;
  for (const name of tablesOf({ ...rebuild, name: rebuild.table })) {
    const left = rebuild.batch.parts?.[name] ?? { snapshot: rebuild.snapshots?.[name] ?? null };
    if (!(await isAsLeft(context, name, left))) return true;
  }
  return false;
}

async function dropStagedWork(context: EngineContext): Promise<void> {
  const { state, run } = context;
  const { rebuild, read } = state;
  if (rebuild) {
    abandonRebuild(context);
    Object.assign(startRebuild(context, rebuild.retyped), {
      mends: rebuild.mends,
      redating: rebuild.redating,
      records: rebuild.records,
    });
  } else if (read) {
    const snapshot = read.write && (await context.engine().snapshot(tableNameOf(context)));
    if (snapshot !== read.write?.snapshotBefore) return;
    readAgain(context);
  }
  noteForLater(state, { stagedCrcs: undefined });
  run.notices.push(
    'What an earlier run left half done is not as it left it, so that work starts again.',
  );
}
