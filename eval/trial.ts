import type { Http } from '../core/base/ports.js';
import type { Guard } from './ablation/guards.js';
import { loadWithout } from './ablation/load-without.js';
import { createErp } from './erp/erp.js';
import { erpSettings } from './erp/settings.js';
import { erpHttp } from './erp/transports.js';
import { NaiveExtractor, SweepingExtractor } from './extractors/baselines.js';
import type { Extractor } from './extractors/extractor.js';
import { withScratchCopy } from './extractors/scratch.js';
import { follow, type Result } from './follow.js';
import type { Mess } from './mess.js';
import { simulatePlant } from './plant/simulate.js';
import { PLANT_TABLES, type Row, type Table } from './plant/tables.js';
import type { Extract } from './report/export.js';
import { MARGIN_SQL, marginOf } from './score/margin.js';
import { type Copy, scoreCopy, wrongRows } from './score/score.js';
import { SimulatedClock } from './simulated-clock.js';

/** Never resolved: `erpHttp` answers in place of the network. */
export const ORIGIN = 'https://erp.invalid';

export const EXTRACTORS = ['naive', 'sweeping', 'truecopy'] as const;

/** One extractor following one ERP from its first day. */
export interface Trial {
  readonly extractor: (typeof EXTRACTORS)[number];
  readonly seed: number;
  readonly mess: Mess;
  readonly days: number;
  readonly pollHours: number;
  /** The only tables that Truecopy is served and scored on. */
  readonly tableNames?: readonly string[];
  readonly withoutGuards?: readonly Guard[];
  readonly scoresEveryRun?: boolean;
  readonly queriesMargin?: boolean;
  readonly returnsExtract?: boolean;
}

export interface TrialResult extends Result {
  readonly requests: number;
  /** The wrong rows just after each run, summed over the runs. */
  readonly wrongOnTheWay?: number;
  readonly margin?: readonly Row[];
  readonly extract?: Extract;
}

async function extractOf(copy: Copy): Promise<Extract> {
  return Object.fromEntries(
    await Promise.all(PLANT_TABLES.map(async (table) => [table.name, await copy(table)])),
  );
}

export async function runTrial({ withoutGuards, ...trial }: Trial): Promise<TrialResult> {
  if (withoutGuards?.length) {
    const cut = await loadWithout<{ runTrial: typeof runTrial }>(withoutGuards, 'eval/trial.ts');
    return cut.runTrial(trial);
  }
  const { seed, mess, days, pollHours } = trial;
  const tables = PLANT_TABLES.filter(({ name }) => trial.tableNames?.includes(name) ?? true);
  const history = simulatePlant(seed, mess, days, tables);
  const clock = new SimulatedClock(history.startMs);
  const toErp = erpHttp(createErp({ history, mess, seed, clock }), clock);
  let requests = 0;
  const http: Http = (request) => {
    requests++;
    return toErp(request);
  };

  const measure = async (extractor: Extractor, queryMargin?: () => Promise<Row[]>) => {
    const copy = (table: Table) => extractor.rows(table);
    let wrongOnTheWay: number | undefined;
    const scoreRun = async () => {
      const score = await scoreCopy(history, copy, clock.nowMs());
      wrongOnTheWay = (wrongOnTheWay ?? 0) + wrongRows(score);
    };
    const afterRun = trial.scoresEveryRun ? scoreRun : undefined;
    const result = await follow(extractor, { history, clock, pollHours, afterRun });
    const margin = trial.queriesMargin ? await (queryMargin?.() ?? marginOf(copy)) : undefined;
    const extract = trial.returnsExtract ? await extractOf(copy) : undefined;
    return { ...result, requests, wrongOnTheWay, margin, extract };
  };

  if (trial.extractor === 'naive') return measure(new NaiveExtractor(ORIGIN, http));
  if (trial.extractor === 'sweeping') return measure(new SweepingExtractor(ORIGIN, http, clock));
  const settings = erpSettings(ORIGIN);
  return withScratchCopy({ settings, tables, clock, seed, http }, (truecopy) =>
    measure(truecopy, () => truecopy.query(MARGIN_SQL)),
  );
}
