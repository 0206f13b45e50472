import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { request } from 'undici';
import { keepHeapSmall } from '../../core/base/heap.js';
import { PAGE_ROWS } from './invoices.js';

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

/** The least that an extractor does: it fetches, parses, gzips and writes each page. */
async function floor({ url, folder }: Heat): Promise<object> {
  for (let afterId = 0; ; ) {
    const query = `%24top=${PAGE_ROWS}&%24orderby=Id&%24filter=Id%20gt%20${afterId}`;
    const body = Buffer.from(await (await request(`${url}/Lines?${query}`)).body.arrayBuffer());
    const last = JSON.parse(body.toString()).value.at(-1);
    if (!last) return {};
    writeFileSync(join(folder, `${afterId}.json.gz`), gzipSync(body));
    afterId = last.Id;
  }
}

/** `truecopy sync --sweep` with default settings, from loading its code to closing the database. */
async function truecopy({ url, folder, parallel }: Heat): Promise<object> {
  keepHeapSmall();
  const { laptopBackend } = await import('../../cli/laptop/backend.js');
  const { resolveSettings } = await import('../../core/settings/parse.js');
  const settings = resolveSettings(
    {
      name: 'bench',
      source: { url, protocol: 'odata-v4', parallel },
      entities: { Lines: { stamp: 'LastModified' } },
    },
    'the benchmark',
  );
  let readingPeakBytes: number | undefined;
  const backend = laptopBackend(settings, {
    folder,
    env: {},
    log: ({ message }) => {
      if (message === 'plan') readingPeakBytes ??= peakBytes();
    },
  });
  const [outcome] = (await backend.run({ action: 'sweep' })).entities;
  await backend.close();
  if (outcome?.verdict !== 'ok') throw new Error(`The run failed: ${JSON.stringify(outcome)}`);
  readingPeakBytes ??= peakBytes();
  return { readingPeakBytes, timeByStepMs: outcome.reads[0]?.timeByStepMs };
}

async function command({ words = [] }: Heat): Promise<object> {
  keepHeapSmall();
  const { createProgram } = await import('../../cli/program.js');
  await createProgram().parseAsync(words, { from: 'user' });
  return {};
}

async function totalsOf({ contestant, folder }: Heat): Promise<string | undefined> {
  if (contestant !== 'truecopy') return undefined;
  const { queryViews } = await import('../../cli/laptop/query.js');
  const { rows } = await queryViews(
    folder,
    'SELECT count(*), sum(amount * 100)::bigint FROM lines',
  );
  return rows.join();
}

const heat: Heat = JSON.parse(process.argv[2] ?? '');
const startedAtMs = performance.now();
const details = await { floor, truecopy, command }[heat.contestant](heat);
const { user, system } = process.cpuUsage();
const timing: Timing = {
  wallMs: performance.now() - startedAtMs,
  cpuMs: (user + system) / 1000,
  peakBytes: peakBytes(),
  ...details,
  totals: await totalsOf(heat),
};
process.stdout.write(JSON.stringify(timing));
