import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { request } from 'undici';
import { formatTable } from '../../cli/output/text.js';
import { median } from './median.js';
import { time } from './race.js';
import {
  type KeyKind,
  type Lines,
  linesOf,
  type Manners,
  SLOW_PAGE_ROWS,
  serveSlowly,
} from './slow-service.js';

const ROWS = 200_000;
const AT_ONCE = 8;
const KEY_KINDS: readonly KeyKind[] = ['integer', 'GUID'];
/** Undefined stands for no setting. */
const PARALLELS = [undefined, AT_ONCE];

export interface SlowLoad {
  readonly keys: KeyKind;
  readonly allowedAtOnce: number;
  readonly parallel: number | undefined;
  readonly wallMs: number;
  /** The loop's time in the same round, divided by this. Undefined where the source refuses requests. */
  readonly ofLoop?: number;
  readonly requests: number;
  readonly refused: number;
  readonly mostAtOnce: number;
}

/** All that the source allows: it knows where each page begins, and only fetches and parses them. */
async function timeLoop(lines: Lines): Promise<number> {
  const service = await serveSlowly(lines, { keys: 'integer', atOnce: AT_ONCE });
  const pages = Array.from({ length: lines.keys.length / SLOW_PAGE_ROWS }, (_, page) => page);
  const fetchPage = async (page: number) => {
    await (await request(`${service.url}/Lines?%24skip=${page * SLOW_PAGE_ROWS}`)).body.json();
  };
  const startedAtMs = performance.now();
  await pMap(pages, fetchPage, { concurrency: AT_ONCE }).finally(service.close);
  return performance.now() - startedAtMs;
}

async function timeLoad(lines: Lines, manners: Manners, parallel?: number): Promise<SlowLoad> {
  const { url, tally, close } = await serveSlowly(lines, manners);
  const folder = await mkdtemp(join(tmpdir(), 'truecopy-bench-'));
  try {
    const { wallMs, totals } = await time({ contestant: 'truecopy', url, folder, parallel });
    const expected = `${lines.keys.length},${lines.cents}`;
    if (totals !== expected)
      throw new Error(`The copy's rows and cents are ${totals}, not ${expected}.`);
    return { keys: manners.keys, allowedAtOnce: manners.atOnce, parallel, wallMs, ...tally };
  } finally {
    close();
    await rm(folder, { recursive: true, force: true });
  }
}

/** First loads from a slow source. Each inner list holds the rounds of one case. */
export async function raceSlowSource(rounds: number): Promise<SlowLoad[][]> {
  const lines = { integer: linesOf(ROWS, 'integer'), GUID: linesOf(ROWS, 'GUID') };
  const timed = KEY_KINDS.flatMap((keys) =>
    PARALLELS.map((parallel) => ({ keys, parallel, loads: [] as SlowLoad[] })),
  );
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}: a slow source`);
    const loopMs = await timeLoop(lines.integer);
    for (const { keys, parallel, loads } of timed) {
      const load = await timeLoad(lines[keys], { keys, atOnce: AT_ONCE }, parallel);
      loads.push({ ...load, ofLoop: loopMs / load.wallMs });
    }
  }
  console.error('A source that allows two at once');
  // Only their requests are counted, so these can run side by side.
  const strict = { keys: 'integer', atOnce: 2, refuses: true } as const;
  const throttled = await Promise.all(
    PARALLELS.map((parallel) =>
      Promise.all(Array.from({ length: rounds }, () => timeLoad(lines.integer, strict, parallel))),
    ),
  );
  return [...timed.map(({ loads }) => loads), ...throttled];
}

export function formatSlowLoads(cases: readonly SlowLoad[][]): string {
  const head = [
    'Keys',
    'Allowed at once',
    'parallel',
    'Seconds',
    'Of the loop',
    'Requests',
    'Got 429',
  ];
  const rows = cases.map((loads) => {
    const { keys, allowedAtOnce, parallel, ofLoop } = loads[0] as SlowLoad;
    return [
      keys,
      String(allowedAtOnce),
      String(parallel ?? 'not set'),
      ofLoop ? (median(loads, ({ wallMs }) => wallMs) / 1000).toFixed(1) : '',
      ofLoop ? median(loads, (load) => load.ofLoop ?? 0).toFixed(3) : '',
      String(median(loads, ({ requests }) => requests)),
      `${median(loads, ({ refused, requests }) => (100 * refused) / requests).toFixed(1)}%`,
    ];
  });
  return formatTable(head, rows);
}
