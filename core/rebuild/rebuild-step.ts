import { TruecopyError } from '../errors.js';
import type { Close } from '../finance/closes.js';
import type { Context } from '../flow/context.js';
import { countRows } from '../health/rows.js';
import { historyTableOf, needsHistory } from '../history/kept.js';
import { layout } from '../layout.js';
import { createTable, tablesOf } from '../merge/table.js';
import { countStaged, preflight } from '../plan/plan-step.js';
import { omissionsToReplay } from '../purge/follow-omissions.js';
import { appendToLedger, getLedgerEntry, type MergedEntry } from '../raw/ledger.js';
import type { EntitySchema } from '../schema/types.js';
import { mergedColumns, unpartitioned } from '../sql/columns.js';
import { statement } from '../sql/render.js';
import { writeStaged } from '../stage/staged-files.js';
import { checksumOf, lost } from '../stored.js';
import { counted } from '../wording.js';
import { restagers } from './restage.js';

/** Keeps one statement well inside Athena's time limit. A batch ends only between ledger entries. */
const BATCH_ROWS = 10_000_000;

/** A rebuild's checkpoint. The view goes on showing the old table until the new one is whole. */
export interface OpenRebuild {
  readonly table: string;
  readonly hasHistory: boolean;
  /** Of the last merged entry so far. */
  loadedAtMs: number;
  /** Set when the rebuild is there to change types. */
  readonly retyped?: EntitySchema;
  schema?: EntitySchema;
  closes?: Close[];
  /** The ledger entry being staged, and how many of its segments are. */
  entry: number;
  segmentsStaged: number;
  /** Many ledger entries are replayed by one statement. */
  batch: {
    number: number;
    stagedRows: number;
    dropped?: string;
    held?: readonly string[];
    isInHistory?: true;
  };
}

export function startRebuild({ state, run, entity }: Context, retyped?: EntitySchema): void {
  const table = `${entity.view}__${checksumOf(`${run.runId} ${state.table?.name}`).slice(0, 8)}`;
  state.rebuild = {
    table,
    hasHistory: needsHistory(entity),
    loadedAtMs: 0,
    retyped,
    entry: 1,
    segmentsStaged: 0,
    batch: { number: 1, stagedRows: 0 },
  };
}

export function abandonRebuild(context: Context): void {
  const { state } = context;
  if (!state.rebuild) return;
  state.unusedTables = [
    ...(state.unusedTables ?? []),
    ...tablesOf({ ...state.rebuild, name: state.rebuild.table }),
  ];
  context.spend(batchName(state.rebuild));
  state.rebuild = undefined;
}

const batchName = ({ table, batch }: OpenRebuild) => `${table.slice(-8)}-${batch.number}`;

/** Replays the ledger, and nothing else, into a new table. */
export async function rebuildStep(context: Context): Promise<void> {
  const { state, entity, ports } = context;
  if (!state.rebuild) startRebuild(context);
  const rebuild = state.rebuild as OpenRebuild;
  context.log('rebuilding');
  if (!rebuild.schema) {
    const schema = rebuild.retyped ?? state.table?.schema ?? (await lastSchemaInLedger(context));
    if (!schema) {
      throw new TruecopyError(
        'table-missing',
        `${entity.name} has never been loaded. Run \`truecopy sync\` first.`,
      );
    }
    await context.save();
    await createTable(context, rebuild.table, schema);
    if (rebuild.hasHistory) {
      await createTable(context, historyTableOf(rebuild.table), unpartitioned(schema));
    }
    rebuild.schema = schema;
  }

  for (; ; rebuild.entry++, rebuild.segmentsStaged = 0) {
    const entry = await getLedgerEntry(ports.objects, entity.view, rebuild.entry);
    if (!entry) break;
    if (entry.kind === 'merged') await stageEntry(context, rebuild, entry);
    if (entry.kind === 'closed') rebuild.closes = [...(rebuild.closes ?? []), entry.close];
  }
  if (rebuild.entry <= state.ledgerLength)
    throw lost(ports.objects, layout.ledgerEntry(entity.view, rebuild.entry));
  await replayBatch(context, rebuild);
  await swapTables(context, rebuild);
}

async function swapTables(context: Context, rebuild: OpenRebuild): Promise<void> {
  const { state, run, entity, ports } = context;
  const { table: name, schema, retyped, hasHistory, loadedAtMs } = rebuild;
  const rows = await countRows(context, name);
  const atMs = ports.clock.nowMs();
  if (retyped) {
    const entry = { kind: 'retyped', id: name, atMs, schema: retyped } as const;
    state.ledgerLength = await appendToLedger(
      ports.objects,
      entity.view,
      state.ledgerLength,
      entry,
    );
  }
  state.ledgerLength = Math.max(state.ledgerLength, rebuild.entry - 1);
  if (state.table) state.unusedTables = [...(state.unusedTables ?? []), ...tablesOf(state.table)];
  state.table = {
    name,
    schema: schema as EntitySchema,
    rows,
    hasHistory,
    loadedAtMs,
    closes: rebuild.closes,
    extraViews: state.table?.extraViews,
    decided: state.table?.decided,
    isPublished: false,
    maintainedAtMs: atMs,
    commitsSinceMaintenance: 0,
  };
  state.rebuild = undefined;
  run.hasRebuilt = true;
  run.notices.push(
    `${entity.view} was rebuilt from ${counted(state.ledgerLength, 'ledger record')}.`,
  );
  // The old table is dropped next, so the state must already name the new one.
  await context.save();
}

async function lastSchemaInLedger({ ports, entity }: Context): Promise<EntitySchema | undefined> {
  let schema: EntitySchema | undefined;
  for (let number = 1; ; number++) {
    const entry = await getLedgerEntry(ports.objects, entity.view, number);
    if (!entry) return schema;
    if ('schema' in entry) schema = entry.schema;
  }
}

async function stageEntry(
  context: Context,
  rebuild: OpenRebuild,
  entry: MergedEntry,
): Promise<void> {
  const { objects } = context.ports;
  const { view } = context.entity;
  // A merge leaves dropped columns alone, so one statement can only replay entries that agree on them.
  const dropped = entry.schema.columns
    .flatMap(({ retired }, index) => (retired === 'dropped' ? [index] : []))
    .join();
  const { batch } = rebuild;
  // What a held column keeps depends on each merge before, so such an entry is replayed by itself.
  const isAlone = entry.held !== undefined || batch.held !== undefined;
  const isBatchDone = isAlone || batch.dropped !== dropped || batch.stagedRows >= BATCH_ROWS;
  if (rebuild.segmentsStaged === 0 && isBatchDone) await replayBatch(context, rebuild);
  rebuild.batch.dropped = dropped;
  rebuild.batch.held = entry.held;
  rebuild.loadedAtMs = entry.atMs;

  const segments = await restagers(
    objects,
    view,
    { entry, number: rebuild.entry },
    rebuild.schema as EntitySchema,
    omissionsToReplay(context),
  );
  for (const restage of segments.slice(rebuild.segmentsStaged)) {
    const lines = await restage();
    const name = `${rebuild.entry}-${rebuild.segmentsStaged}`;
    if (lines.length > 0)
      await writeStaged(objects, { view, batch: batchName(rebuild), name }, lines.join(''));
    rebuild.batch.stagedRows += lines.length;
    rebuild.segmentsStaged++;
    await context.saveNowAndThen();
    context.pauseIfOutOfTime();
  }
}

async function replayBatch(context: Context, rebuild: OpenRebuild): Promise<void> {
  const { stagedRows, number, dropped, held } = rebuild.batch;
  if (stagedRows === 0) return;
  await context.save();
  const engine = context.engine();
  const droppedThen = dropped?.split(',') ?? [];
  const schema = rebuild.schema as EntitySchema;
  const columns = schema.columns.map((column, index) => ({
    ...column,
    retired: droppedThen.includes(String(index)) ? ('dropped' as const) : undefined,
  }));
  const batch = batchName(rebuild);
  const { table } = rebuild;
  const replay = (template: string, target: string, shape: EntitySchema) => {
    const merged = mergedColumns(
      engine.dialect,
      { ...shape, columns },
      { held, losesDropped: 's."_was_deleted"' },
    );
    const values = { view: context.entity.view, table, history: target, batch, columns: merged };
    const write = statement(engine, template, values, batch);
    return engine.merge(write, { table: target, keepsBefore: false });
  };
  preflight(context, stagedRows, await countStaged(context, batch));
  if (rebuild.hasHistory && !rebuild.batch.isInHistory) {
    await replay('history/replay', historyTableOf(table), unpartitioned(schema));
    rebuild.batch.isInHistory = true;
    await context.save();
  }
  await replay('replay', table, schema);
  context.spend(batch);
  rebuild.batch = { number: number + 1, stagedRows: 0 };
}
