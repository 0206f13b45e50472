import { Damaged, SettingsError } from '../../../base/errors.js';
import type { Problem } from '../../../base/outcome.js';
import type { ObjectStore } from '../../../base/ports.js';
import { counted } from '../../../base/wording.js';
import { historyTableOf } from '../../../settings/kept.js';
import type { CarriedClose, Close, FormerHistory } from '../../../storage/closes.js';
import { lost, unlessDamaged } from '../../../storage/documents.js';
import { layout } from '../../../storage/layout.js';
import { readChain } from '../../../storage/raw/chain.js';
import { getCommitRecord } from '../../../storage/raw/commit-log.js';
import {
  keepRestatements,
  noteForLater,
  setHasLeft,
} from '../../../storage/state/entity-transitions.js';
import { loadEntityState } from '../../../storage/state/load.js';
import { ownCloses, type Table } from '../../../storage/state/table.js';
import {
  noteCarriedOnRecord,
  showCarriedCloses,
} from '../../../storage/state/table-transitions.js';
import { closesOf } from '../../4-merge/former-closes.js';
import { rebuildStep } from '../../4-merge/rebuild/rebuild-step.js';
import type { EngineContext, StepContext } from '../../context.js';
import { abandonRebuild } from '../../start-rebuild.js';
import { isBehindCommitLog } from '../recover/check-raw.js';
import { standingOfTables } from '../recover/check-tables.js';
import { startOver } from '../recover/start-over.js';
import { FormerContext, type FormerCopy } from './former-context.js';

interface Former extends FormerCopy {
  readonly closes: readonly CarriedClose[];
  readonly startMs: number;
}

/**
 * A new `view` starts a new copy, and the periods that were closed in the entity's former copies stay
 * closed in it. Resolves to a fault for each copy whose reported rows are lost.
 */
export async function carryCloses(context: EngineContext, table: Table): Promise<Problem[]> {
  const { state, entity, ports } = context;
  const own = ownCloses(table);
  const hasFormers = context.run.standing?.formers !== undefined;
  const startMs = (hasFormers && (await startOf(ports.objects, entity.view))) || table.loadedAtMs;
  const formers = await formersWithCloses(context, own, startMs);
  const histories: FormerHistory[] = [];
  const faults: Problem[] = [];
  for (const [index, former] of formers.entries()) {
    const untilMs = formers[index + 1]?.startMs ?? startMs;
    const later = former.closes.find(({ cutMs }) => cutMs >= startMs);
    if (later) {
      throw new SettingsError(
        `entities.${entity.name}: ${later.period} was closed under the view ${former.view}, and the copy under ${entity.view} is older than that. ` +
          `Write \`view: ${former.view}\`, or a name that is new.`,
      );
    }
    if (!entity.periods) continue;
    try {
      const { name, schema, archivedRows } = await tableWithHistory(context, former);
      histories.push({ view: former.view, table: name, schema, untilMs, archivedRows });
    } catch (error) {
      if (!(error instanceof Damaged)) throw error;
      faults.push(lostRowsProblem(former, error));
    }
  }
  const carried = formers.flatMap((former) => former.closes);
  const orphans = await keepOnRecord(context, table, carried);
  for (const view of new Set(orphans.map(({ formerView }) => formerView))) {
    const closes = orphans.filter(({ formerView }) => formerView === view);
    faults.push(lostRowsProblem({ view, closes }, lost(ports.objects, layout.commitLog(view))));
  }
  showCarriedCloses(table, [...orphans, ...carried], histories);
  // What has been told of those periods is not told again.
  const last = formers.at(-1)?.state;
  noteForLater(state, { reviewedUpToMs: state.reviewedUpToMs ?? last?.reviewedUpToMs });
  keepRestatements(state, state.restatements ?? last?.restatements);
  return faults;
}

/**
 * The new copy's own commit log names what it carries, so that no period reopens when a former copy is
 * lost. Resolves to the closes that only this record still knows.
 */
async function keepOnRecord(context: StepContext, table: Table, carried: readonly CarriedClose[]) {
  const recorded = table.carried ?? [];
  const isIn = (closes: readonly Close[], { period }: Close) =>
    closes.some((close) => close.period === period);
  const closes = carried.filter((close) => !isIn(recorded, close));
  if (closes.length > 0) {
    const id = closes.map(({ period }) => period).join();
    await context.record({ kind: 'carried', id, atMs: context.ports.clock.nowMs(), closes });
    noteCarriedOnRecord(table, closes);
  }
  return recorded.filter((close) => !isIn(carried, close) && !isIn(ownCloses(table), close));
}

/** Oldest first. Where a period was closed in two copies, the later copy has it. */
async function formersWithCloses(
  { run, ports, state: { table } }: StepContext,
  own: readonly Close[],
  ownStartMs: number,
): Promise<Former[]> {
  const isFirstPublishing = table?.extraViews === undefined;
  const formers: Former[] = [];
  for (const { view, isInherited } of run.standing?.formers ?? []) {
    const { state, version } = await loadEntityState(view, ports);
    const { archivedRows } = state.table ?? {};
    if (archivedRows && isFirstPublishing) {
      run.notices.push(
        `The former copy ${view} holds ${counted(archivedRows, 'archived row')}, which the source can no longer give to this one. Write \`view: ${view}\` to see them again.`,
      );
    }
    const closes = await closesOf(ports.objects, view, state);
    // Two entities that read the same rows side by side each had their own closes.
    if (!closes[0] || (isInherited && closes.some(({ cutMs }) => cutMs >= ownStartMs))) continue;
    const startMs = (await startOf(ports.objects, view)) ?? closes[0].cutMs;
    formers.push({ view, state, version, closes, startMs });
  }
  const closed = new Set(own.map(({ period }) => period));
  return formers
    .sort((a, b) => b.startMs - a.startMs)
    .map((former) => ({
      ...former,
      closes: former.closes.filter(({ period }) => !closed.has(period) && closed.add(period)),
    }))
    .filter(({ closes }) => closes.length > 0)
    .reverse();
}

/** The time of a copy's first load, as corrected if a wrong clock dated it. */
async function startOf(objects: ObjectStore, view: string): Promise<number | undefined> {
  const chain = await readChain(objects, view, { ledgerLength: 0 }).catch(unlessDamaged);
  const first = await getCommitRecord(objects, view, 1).catch(unlessDamaged);
  return chain?.timesMs.get(1) ?? first?.entry.atMs;
}

/**
 * The former copy's history is made again from its raw where it is gone or out of step, and with the
 * entity's own table. One that is there still serves when that raw is damaged.
 */
async function tableWithHistory(context: EngineContext, former: Former): Promise<Table> {
  const { run, ports } = context;
  const engine = context.engine();
  const { view, state } = former;
  const { table } = state;
  const isThere = table?.hasHistory && (await engine.columns(historyTableOf(table.name)));
  // A table that this run has made counts as maintained since it began.
  const isInStep =
    isThere &&
    !state.rebuild &&
    !(run.hasRebuilt && table.maintainedAtMs < run.startedAtMs) &&
    !(await isBehindCommitLog(ports.objects, view, state).catch(unlessDamaged)) &&
    (await standingOfTables(engine, view, state)) !== 'other rows';
  if (isInStep) return table;
  const ofFormer = new FormerContext(context, former);
  setHasLeft(state, true);
  if (!state.rebuild?.hasHistory) startOver(ofFormer, `${view} holds closed periods`);
  try {
    await rebuildStep(ofFormer);
    run.notices.push(...ofFormer.run.notices);
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    abandonRebuild(ofFormer);
    if (!isThere) throw error;
    run.notices.push(`${view} holds closed periods, and stays as it is. ${error.message}`);
  } finally {
    await ofFormer.leave();
  }
  return state.table as Table;
}

function lostRowsProblem(
  { view, closes }: Pick<Former, 'view' | 'closes'>,
  { code, message }: Damaged,
): Problem {
  const periods = closes.map(({ period, rows, groups = [] }) => {
    const totals = groups.flatMap(({ group, totals }) =>
      Object.entries(totals).map((total) => [...total, ...Object.values(group)].join(' ').trim()),
    );
    return `${period} (${[counted(rows, 'row'), ...totals].join(', ')})`;
  });
  return {
    code,
    message:
      `The rows reported for ${periods.join(', ')} were in the former copy ${view}, and cannot be made again. ` +
      `What was closed stays closed. ${message} Then run \`truecopy rebuild\`.`,
  };
}
