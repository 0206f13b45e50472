import { TruecopyError } from '../errors.js';
import type { Close } from '../finance/closes.js';
import { RESTATEMENTS_KEPT } from '../finance/review-step.js';
import type { Context } from '../flow/context.js';
import type { Snapshots } from '../flow/state.js';
import { countLoads } from '../health/rows.js';
import { historyTableOf, needsHistory } from '../history/kept.js';
import { createTable, snapshotsOf, tablesOf } from '../merge/table.js';
import { type Chain, readChain } from '../raw/chain.js';
import { appendToLedger, type Hashes } from '../raw/ledger.js';
import type { Redating } from '../recover/clock.js';
import type { EntitySchema } from '../schema/types.js';
import { unpartitioned } from '../sql/columns.js';
import { checksumOf } from '../stored.js';
import { counted } from '../wording.js';
import type { LostAudit } from './remake-audits.js';
import { batchName, replayLedger } from './replay.js';

/** A rebuild's checkpoint. The view goes on showing the old table until the new one is whole. */
export interface OpenRebuild {
  readonly table: string;
  readonly hasHistory: boolean;
  /** Of the last merged entry so far. */
  loadedAtMs: number;
  firstLoadMs?: number;
  /** Set when the rebuild is there to change types. */
  readonly retyped?: EntitySchema;
  /** Set when it is there to mend the state or the table. */
  mends?: true;
  /** Set when it is there to correct what a wrong clock dated. `timesMs` has the result. */
  redating?: Redating;
  timesMs?: Record<number, number>;
  /** How many the ledger had when it began. */
  records?: number;
  schema?: EntitySchema;
  closes?: Close[];
  /** As the batches so far left its tables. */
  snapshots?: Snapshots;
  /** The audit files that it has made again. */
  audits?: Hashes;
  /** The ledger entry being staged, and how many of its segments are. */
  entry: number;
  segmentsStaged: number;
  /** The last entry before that one which has a schema. */
  shapedBy?: number;
  /** Many ledger entries are replayed by one statement. */
  batch: {
    number: number;
    stagedRows: number;
    dropped?: string;
    held?: readonly string[];
    lostAudits?: LostAudit[];
    /** By table, those of the statements that may have been sent. */
    tokens?: Record<string, string>;
    isInHistory?: true;
  };
}

export function startRebuild({ state, run, entity }: Context, retyped?: EntitySchema): OpenRebuild {
  const types = JSON.stringify(retyped);
  const occasion = [run.runId, state.table?.name, state.unusedTables?.length, types].join(' ');
  state.rebuild = {
    table: `${entity.view}__${checksumOf(occasion).slice(0, 8)}`,
    hasHistory: needsHistory(entity),
    loadedAtMs: 0,
    retyped,
    entry: 1,
    segmentsStaged: 0,
    batch: { number: 1, stagedRows: 0 },
  };
  return state.rebuild;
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

/** Replays the ledger, and nothing else, into a new table. */
export async function rebuildStep(context: Context): Promise<void> {
  const { state, entity, ports } = context;
  const rebuild = state.rebuild ?? startRebuild(context);
  context.log('rebuilding');
  const chain = await readChain(ports.objects, entity.view, state);
  if (!rebuild.schema) {
    const schema = rebuild.retyped ?? chain.schema;
    if (!schema) {
      throw new TruecopyError(
        'table-missing',
        `${entity.name} has never been loaded. Run \`truecopy sync\` first.`,
      );
    }
    rebuild.records = chain.head.ledgerLength;
    await context.save();
    await createTable(context, rebuild.table, schema);
    if (rebuild.hasHistory) {
      await createTable(context, historyTableOf(rebuild.table), unpartitioned(schema));
    }
    rebuild.schema = schema;
  }
  await replayLedger(context, rebuild, chain);
  await swapTables(context, rebuild, chain);
}

async function swapTables(context: Context, rebuild: OpenRebuild, chain: Chain): Promise<void> {
  const { state, run, entity, ports } = context;
  const { table: name, schema, retyped, hasHistory, loadedAtMs, timesMs, mends } = rebuild;
  const { rows } = await countLoads(context, name, loadedAtMs);
  const snapshots = await snapshotsOf(context, { name, hasHistory });
  const atMs = ports.clock.nowMs();
  const replayed = rebuild.records ?? chain.head.ledgerLength;
  const kind = retyped ? 'retyped' : 'rebuilt';
  const entry = { kind, id: name, atMs, schema: retyped, timesMs, holds: rebuild.audits } as const;
  // An earlier attempt may have come this far.
  if (!chain.tables.has(name)) await appendToLedger(ports.objects, entity.view, chain.head, entry);
  const unused = mends ? await tablesLeftBehind(context, chain, name) : [];
  // Nothing can fail from here on. An old state that stood at the head would pass for a new one.
  Object.assign(state, chain.head);
  if (state.table) unused.push(...tablesOf(state.table));
  state.unusedTables = [...new Set([...(state.unusedTables ?? []), ...unused])];
  // Each merge in raw was reviewed by the run that made it.
  if (mends || (timesMs && state.reviewedUpToMs === state.table?.loadedAtMs))
    state.reviewedUpToMs = loadedAtMs;
  else if (timesMs)
    state.reviewedUpToMs = Math.min(state.reviewedUpToMs ?? 0, firstOf(timesMs) - 1);
  if (mends) {
    const untold = state.restatements?.filter(({ isTold }) => !isTold) ?? [];
    state.restatements = chain.restatements.slice(-RESTATEMENTS_KEPT).map((each) => {
      const isUntold = untold.some(({ problem }) => problem.occasion === each.problem.occasion);
      return isUntold ? each : { ...each, isTold: true };
    });
  }
  state.table = {
    name,
    schema: schema as EntitySchema,
    snapshots,
    rows,
    hasHistory,
    loadedAtMs,
    firstLoadMs: rebuild.firstLoadMs,
    closes: rebuild.closes,
    carried: chain.carried.length > 0 ? chain.carried : undefined,
    extraViews: state.table?.extraViews,
    decided: state.table?.decided,
    isPublished: false,
    maintainedAtMs: atMs,
    commitsSinceMaintenance: 0,
  };
  state.rebuild = undefined;
  state.audits = undefined;
  run.hasRebuilt = true;
  run.notices.push(`${entity.view} was rebuilt from ${counted(replayed, 'ledger record')}.`);
  // The old table is dropped next, so the state must already name the new one.
  await context.save();
}

const firstOf = (timesMs: Record<number, number>) => Object.values(timesMs)[0] as number;

/** A state that was lost or old does not name them. */
async function tablesLeftBehind(context: Context, chain: Chain, newest: string): Promise<string[]> {
  const found: string[] = [];
  for (const name of [...chain.tables].filter((table) => table !== newest)) {
    for (const table of tablesOf({ name, hasHistory: true })) {
      if (await context.engine().columns(table)) found.push(table);
    }
  }
  return found;
}
