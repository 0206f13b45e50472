import { optionsForCopy } from '../../../core/base/wording.js';
import { EXIT_CODES } from '../../base/exit-codes.js';
import { sqlTargetOf } from '../../operations/served-rows.js';
import { formatFindings } from '../../output/summary.js';
import { formatJson, printableLines } from '../../output/text.js';
import type { CommandContext } from '../shared/with-backend.js';
import { dryRun } from './dry-run.js';
import { closeResultOf, formatRecords, formatTotals, objectionLines } from './results.js';
import {
  type CloseStanding,
  type Closing,
  doubtOf,
  entitiesToClose,
  standingsOf,
} from './standing.js';

export interface CloseOptions {
  readonly config: string;
  readonly dryRun?: boolean;
  readonly force?: boolean;
  readonly reason?: string;
  readonly entity?: string[];
  readonly json?: boolean;
  readonly aws?: boolean;
}

export async function close(period: string, options: CloseOptions, context: CommandContext) {
  const { settings } = context;
  const closing: Closing = {
    ...context,
    name: period,
    entities: entitiesToClose(settings, options.entity),
    target: sqlTargetOf(settings, options.aws),
    force: options.force ?? false,
  };
  const { verdict, results } = await (options.dryRun ? dryRun(closing) : lock(closing, options));
  const forCopy = optionsForCopy(options.config, options.aws);
  process.stdout.write(
    options.json
      ? formatJson({ period, verdict, dryRun: options.dryRun ?? false, entities: results })
      : formatTotals(period, results) + formatRecords(period, results, forCopy),
  );
  process.exitCode = EXIT_CODES[verdict];
}

async function lock(closing: Closing, { force, reason }: CloseOptions) {
  const { name, entities, backend, terminal } = closing;
  const resultsOf = (all: readonly CloseStanding[]) =>
    Promise.all(all.map((standing) => closeResultOf(standing, closing)));
  const standings = await standingsOf(closing);
  const isObjected = !force && standings.some(({ objections }) => objections.length > 0);
  const obstacles = isObjected ? standings : await withDoubts(standings, closing);
  // One entity's objection stops them all, so that their figures are of one moment and one calendar.
  if (obstacles.some(({ objections }) => objections.length > 0)) {
    const ending = `${name} was not closed.${isObjected ? ' Add --force to close it anyway.' : ''}\n`;
    process.stderr.write(printableLines(objectionLines(obstacles) + ending));
    return { verdict: 'refused' as const, results: await resultsOf(obstacles) };
  }
  const action = { close: name, force, by: await backend.identity(), reason };
  const run = await backend.run({ action, entities: entities.map((entity) => entity.name) });
  terminal.clearProgress();
  const overruled = run.verdict === 'failed' ? '' : objectionLines(standings, '[overruled] ');
  process.stderr.write(printableLines(overruled) + formatFindings(run));
  return { verdict: run.verdict, results: await resultsOf(await standingsOf(closing)) };
}

/** Each with only the objection that no force overrules, if it has one. */
async function withDoubts(
  standings: readonly CloseStanding[],
  closing: Closing,
): Promise<CloseStanding[]> {
  const doubted: CloseStanding[] = [];
  for (const standing of standings) {
    // The run asks again, once it has made any view that is missing, and reports what fails then.
    const doubt = await doubtOf(standing, closing).catch(() => undefined);
    doubted.push({ ...standing, objections: doubt ? [doubt] : [] });
  }
  return doubted;
}
