import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { EXIT_CODES } from '../cli/base/exit-codes.js';
import { formatJson } from '../cli/output/text.js';
import { messageOf, SettingsError } from '../core/base/errors.js';
import { evaluate, failuresOf, PARTS } from './evaluate.js';
import { POLL_HOURS } from './follow.js';
import { PLANT_DAYS } from './plant/simulate.js';
import { chartSvg } from './report/chart.js';
import { writeExtract } from './report/export.js';
import { publishResults } from './report/publish.js';
import { formatEvaluation } from './report/tables.js';
import { loadMess, messOption, reportBadUsage, seedOption, wholeNumberOption } from './script.js';

interface Options {
  readonly seed: number;
  readonly days: number;
  readonly pollHours: number;
  readonly mess?: string;
  readonly only?: (typeof PARTS)[number];
  readonly out: string;
  readonly publish?: boolean;
}

function showProgress(done: number, total: number): void {
  process.stderr.write(`${done} of ${total} trials done${process.stderr.isTTY ? '\r' : '\n'}`);
}

async function run({ seed, days, pollHours, mess, only, out, publish }: Options): Promise<void> {
  const plan = { seed, days, pollHours, mess: await loadMess(mess), parts: only ? [only] : PARTS };
  await mkdir(out, { recursive: true }).catch((cause) => {
    const message = `Could not make the folder ${out} (${messageOf(cause)}). Pick one with --out.`;
    throw new SettingsError(message, { cause });
  });
  const evaluation = await evaluate(plan, showProgress);
  const tables = formatEvaluation(evaluation);
  process.stdout.write(tables);

  const name = join(out, `seed-${seed}${only ? `-${only}` : ''}`);
  await writeFile(`${name}.md`, tables);
  const headline = evaluation.headline.map(({ extract, ...scores }) => scores);
  await writeFile(`${name}.json`, formatJson({ ...evaluation, headline }));
  if (headline.length > 0) await writeFile(`${name}.svg`, chartSvg(evaluation));
  const naive = evaluation.headline.find(({ extract }) => extract)?.extract;
  if (naive) await writeExtract(naive, join(out, `seed-${seed}-naive`));
  if (publish) await publishResults(evaluation, '.');
  const { user, system } = process.cpuUsage();
  const took = `${Math.round(process.uptime())} s (${Math.round((user + system) / 1e6)} s of CPU)`;
  console.error(`\nWrote ${name}.* in ${took}.`);

  const failures = failuresOf(evaluation);
  if (failures.length === 0) return;
  console.error(`Truecopy FAILED on seed ${seed}.\n${failures.join('\n')}`);
  process.exitCode = EXIT_CODES.failed;
}

await new Command('npm run eval --')
  .description("Scores three extractors' copies of a fake ERP. Fails if Truecopy's is wrong.")
  .addOption(seedOption())
  .addOption(messOption())
  .addOption(wholeNumberOption('--days <n>', 'days to simulate', 1, 365).default(PLANT_DAYS))
  .addOption(
    wholeNumberOption('--poll-hours <n>', 'hours between polls', 1, 24).default(POLL_HOURS),
  )
  .addOption(new Option('--only <part>', 'run one part').choices(PARTS))
  .option('--out <folder>', 'where the tables, JSON, chart and naive copy go', 'eval-results')
  .addOption(
    new Option('--publish', 'put the results in the README and the manual').conflicts([
      'seed',
      'mess',
      'days',
      'pollHours',
    ]),
  )
  .action(run)
  .parseAsync()
  .catch(reportBadUsage);
