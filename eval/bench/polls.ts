import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { request } from 'undici';
import { formatTable } from '../../cli/output/text.js';
import type { RunOutcome } from '../../core/base/outcome.js';
import { median } from './median.js';
import type { Product } from './product-service.js';

const COMMAND = fileURLToPath(new URL('../../cli/main.js', import.meta.url));
const SIZES_BYTES = { '30 KB': 30_000, '30 MB': 30_000_000 };

type Size = keyof typeof SIZES_BYTES;
type Round = Record<Size, { readonly wallMs: number; readonly downloads: number }>;

/** Loads a copy of each service, and times `truecopy sync` on it from the start of its process to the end. */
export async function timePolls(rounds: number): Promise<Round[]> {
  const server = fork(new URL('./product-service.js', import.meta.url));
  const [product] = (await once(server, 'message')) as [Product];
  const folder = await mkdtemp(join(tmpdir(), 'truecopy-bench-'));
  try {
    const small = await loadedCopy(product, folder, '30 KB');
    const large = await loadedCopy(product, folder, '30 MB');
    const done: Round[] = [];
    while (done.length < rounds) done.push({ '30 KB': await small(), '30 MB': await large() });
    return done;
  } finally {
    server.disconnect();
    await rm(folder, { recursive: true, force: true });
  }
}

/** Resolves to a function that times one quiet poll. */
async function loadedCopy({ port, sets }: Product, parent: string, size: Size) {
  const url = `http://127.0.0.1:${port}/${SIZES_BYTES[size]}`;
  const cwd = join(parent, size);
  const settings = {
    name: 'bench',
    source: { url, protocol: 'odata-v4' },
    // Far enough off that no round is the night's sweep.
    sweep: { at: new Date(Date.now() - 3_600_000).toISOString().slice(11, 16), timeZone: 'UTC' },
    entities: Object.fromEntries(sets.map((name) => [name, { stamp: 'LastModified' }])),
  };
  await mkdir(cwd);
  await writeFile(join(cwd, 'truecopy.yaml'), JSON.stringify(settings));
  const sync = () => promisify(execFile)(process.execPath, [COMMAND, 'sync', '--json'], { cwd });
  const downloads = async () => Number(await (await request(`${url}/downloads`)).body.text());
  await sync();
  return async () => {
    const before = await downloads();
    const startedAtMs = performance.now();
    const { stdout } = await sync();
    const wallMs = performance.now() - startedAtMs;
    const reads = (JSON.parse(stdout) as RunOutcome).entities.flatMap((entity) => entity.reads);
    const polls = reads.filter(({ kind, rowsRead }) => kind === 'incremental' && rowsRead === 0);
    if (reads.length !== sets.length || polls.length !== sets.length)
      throw new Error(`This was no quiet poll of each entity: ${stdout}`);
    return { wallMs, downloads: (await downloads()) - before };
  };
}

export function formatPolls(rounds: readonly Round[]): string {
  const rows = (Object.keys(SIZES_BYTES) as Size[]).map((size) => [
    size,
    (median(rounds, (round) => round[size].wallMs) / 1000).toFixed(2),
    median(rounds, (round) => round[size].wallMs / round['30 KB'].wallMs).toFixed(2),
    String(rounds.reduce((sum, round) => sum + round[size].downloads, 0)),
  ]);
  return formatTable(['$metadata', 'Seconds', 'Times as long', 'Downloads'], rows);
}
