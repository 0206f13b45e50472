import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunOutcome } from '../../core/base/outcome.js';

export interface Heat {
  readonly contestant: 'floor' | 'truecopy' | 'command';
  /** What follows `truecopy`, for a command. */
  readonly words?: readonly string[];
  readonly url: string;
  readonly folder: string;
  readonly parallel?: number;
}

export interface Timing {
  readonly wallMs: number;
  readonly cpuMs: number;
  readonly peakBytes: number;
  /** The peak up to the end of reading and staging. */
  readonly readingPeakBytes?: number;
  readonly timeByStepMs?: object;
  /** The copy's count of rows, and its sum of cents. */
  readonly totals?: string;
}

const peakBytes = () => process.resourceUsage().maxRSS * 1024;

/** `truecopy sync --sweep` with default settings, from loading its code to closing the database. */
async function truecopy(heat: Heat): Promise<object> {
  const config = join(heat.folder, 'truecopy.yaml');
  const source = { url: heat.url, protocol: 'odata-v4', parallel: heat.parallel };
  const entities = { Lines: { stamp: 'LastModified' } };
  writeFileSync(config, JSON.stringify({ name: 'bench', source, entities }));
  let readingPeakBytes: number | undefined;
  let outcome: RunOutcome | undefined;
  watch(process.stderr, (line) => {
    if (line === 'Lines: plan\n') readingPeakBytes ??= peakBytes();
  });
  watch(process.stdout, (text) => {
    outcome ??= JSON.parse(text);
  });
  await command({ ...heat, words: ['sync', '--sweep', '--json', '--config', config] });
  readingPeakBytes ??= peakBytes();
  return { readingPeakBytes, timeByStepMs: outcome?.entities[0]?.reads[0]?.timeByStepMs };
}

function watch(stream: NodeJS.WriteStream, onText: (text: string) => void): void {
  const write = stream.write.bind(stream);
  stream.write = (text: string) => {
    onText(text);
    return write(text);
  };
}

/** The command as it is installed. Any verdict but ok sets an exit code, which fails the benchmark. */
async function command({ words = [] }: Heat): Promise<object> {
  process.argv.splice(2, Infinity, ...words);
  await import('../../cli/main.js');
  return {};
}

async function totalsOf({ contestant, folder }: Heat): Promise<string | undefined> {
  if (contestant !== 'truecopy') return undefined;
  const { queryViews } = await import('../../cli/laptop/query.js');
  const { rows } = await queryViews(
    join(folder, '.truecopy'),
    'SELECT count(*), sum(amount * 100)::bigint FROM lines',
  );
  return rows.join();
}

const heat: Heat = JSON.parse(process.argv[2] ?? '');
// Loading the floor's code is not timed, and loading Truecopy's is.
const run =
  heat.contestant === 'floor'
    ? (await import('./floor.js')).floor
    : { truecopy, command }[heat.contestant];
const startedAtMs = performance.now();
const details = await run(heat);
const { user, system } = process.cpuUsage();
const timing: Timing = {
  wallMs: performance.now() - startedAtMs,
  cpuMs: (user + system) / 1000,
  peakBytes: peakBytes(),
  ...details,
  totals: await totalsOf(heat),
};
process.stdout.write(JSON.stringify(timing));
