import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { GUARDS, type Guard } from './ablation/guards.js';
import { type Mess, withoutMess } from './mess.js';
import { simulatePlant } from './plant/simulate.js';
import { JOBS, OPERATIONS, type Row } from './plant/tables.js';
import { marginOf } from './score/margin.js';
import type { SlackResult, SlackTrial } from './slack.js';
import { EXTRACTORS, type Trial, type TrialResult } from './trial.js';
import { type Progress, type Runner, withWorkers } from './workers.js';

export const PARTS = ['headline', 'ablation', 'slack'] as const;

export interface Plan extends Pick<Trial, 'seed' | 'mess' | 'days' | 'pollHours'> {
  readonly parts: readonly (typeof PARTS)[number][];
}

export interface Evaluation extends Plan {
  readonly headline: (TrialResult & { erp: string; extractor: Trial['extractor'] })[];
  readonly honestStamps?: TrialResult;
  readonly trueMargin?: readonly Row[];
  readonly ablation: (TrialResult & { without: readonly Guard[] })[];
  readonly slack: (SlackTrial & SlackResult)[];
}

/**
 * Sixteen trials must be short and still meet every fault. Polls are close together, since a sweep
 * hides what the poll before it missed.
 */
export const ABLATION = {
  days: 10,
  pollHours: 3,
  tableNames: [JOBS.name, OPERATIONS.name],
  timesAsOften: 5,
};
const SLACK_SWEEPS = 40;
const WRITES_PER_MINUTE = [1, 10, 100, 300];

/** These cover for each other, so they are also taken away together. */
const DELETE_GUARDS: Guard[] = ['ask-once-more', 'count-check', 'delete-cap', 'confirm'];

function scenarios(mess: Mess): Record<string, Mess> {
  return {
    clean: withoutMess(mess),
    messy: mess,
    'messy, 5 min a request': { ...mess, secondsPerRequest: 300 },
    'messy, 15 min a request': { ...mess, secondsPerRequest: 900 },
  };
}

async function headlineOf({ parts, ...plan }: Plan, run: Runner) {
  if (!parts.includes('headline')) return { headline: [] };
  const { seed, mess, days } = plan;
  const results = Object.entries(scenarios(mess)).flatMap(([erp, erpMess]) =>
    EXTRACTORS.map(async (extractor) => {
      const queriesMargin = erp === 'messy';
      const returnsExtract = erp === 'messy' && extractor === 'naive';
      const trial = { ...plan, mess: erpMess, extractor, queriesMargin, returnsExtract };
      return { erp, extractor, ...(await run<TrialResult>(trial)) };
    }),
  );
  const honestMess = { ...mess, silentPostings: undefined, lateCommits: undefined };
  const history = simulatePlant(seed, mess, days);
  const [honestStamps, trueMargin, headline] = await Promise.all([
    run<TrialResult>({ ...plan, mess: honestMess, extractor: 'naive' }),
    marginOf(async (table) => history.rowsAt(table, history.endMs)),
    Promise.all(results),
  ]);
  return { headline, honestStamps, trueMargin };
}

function moreOften<Level extends { percent: number }>(level: Level | undefined) {
  return level && { ...level, percent: Math.min(100, level.percent * ABLATION.timesAsOften) };
}

function ablationOf({ parts, seed, mess, days }: Plan, run: Runner) {
  const removals = [[], ...GUARDS.map((guard) => [guard]), DELETE_GUARDS];
  const trial = {
    extractor: 'truecopy',
    seed,
    mess: {
      ...mess,
      earlyEnds: moreOften(mess.earlyEnds),
      lyingCounts: moreOften(mess.lyingCounts),
      lateCommits: moreOften(mess.lateCommits),
    },
    days: Math.min(days, ABLATION.days),
    pollHours: ABLATION.pollHours,
    tableNames: ABLATION.tableNames,
    scoresEveryRun: true,
  } as const;
  return pMap(parts.includes('ablation') ? removals : [], async (without) => ({
    without,
    ...(await run<TrialResult>({ ...trial, withoutGuards: without })),
  }));
}

function slackOf({ parts, seed }: Plan, run: Runner) {
  const trials = (['key', 'offset'] as const).flatMap((paging) =>
    WRITES_PER_MINUTE.map((rate) => ({
      seed,
      paging,
      writesPerMinute: rate,
      sweeps: SLACK_SWEEPS,
    })),
  );
  return pMap(parts.includes('slack') ? trials : [], async (trial) => ({
    ...trial,
    ...(await run<SlackResult>(trial)),
  }));
}

export function evaluate(plan: Plan, onProgress: Progress): Promise<Evaluation> {
  return withWorkers(onProgress, async (run) => {
    const [headline, ablation, slack] = await Promise.all([
      headlineOf(plan, run),
      ablationOf(plan, run),
      slackOf(plan, run),
    ]);
    return { ...plan, ...headline, ablation, slack };
  });
}

/** Every place where the product, with all its guards, fell short of the truth. */
export function failuresOf({ headline, ablation, slack, trueMargin }: Evaluation): string[] {
  const ours = headline.filter(({ extractor }) => extractor === 'truecopy');
  const defended = ablation.filter(({ without }) => without.length === 0);
  const trials = [
    ...ours.map((result) => ({ ...result, place: `on the ERP "${result.erp}"` })),
    ...defended.map((result) => ({ ...result, place: "in the ablation's control" })),
    ...slack.map((result) => ({
      ...result,
      wrongCells: 0,
      place: `at ${result.writesPerMinute} writes a minute, paging by ${result.paging}`,
    })),
  ];
  const isMarginWrong = ours.some(({ margin }) => margin && !isDeepStrictEqual(margin, trueMargin));
  return [
    ...trials.flatMap(({ wrongCells, liveButDeleted, place }) => [
      ...(wrongCells > 0 ? [`Wrong cells ${place}: ${wrongCells}.`] : []),
      ...(liveButDeleted > 0 ? [`Live rows deleted ${place}: ${liveButDeleted}.`] : []),
    ]),
    ...(isMarginWrong ? ['The margin query differs between the copy and the truth.'] : []),
  ];
}
