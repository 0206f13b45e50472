import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatCount, formatTable } from '../../cli/output/text.js';
import type { Timing } from './contestant.js';
import { median } from './median.js';
import { time } from './race.js';
import type { Service } from './service.js';

/** By the number of rows, one for each round. */
export type IntegrityTimings = Record<number, Timing[]>;

/** Loads a copy of each size, and times `truecopy integrity` on them in turns. */
export async function timeIntegrity(service: Service, sizes: readonly number[], rounds: number) {
  const folder = await mkdtemp(join(tmpdir(), 'truecopy-bench-'));
  const urlOf = (rows: number) => `http://127.0.0.1:${service.port}/${rows}`;
  const configOf = (rows: number) => join(folder, `${rows}.yaml`);
  const run = (command: string, rows: number) => {
    const words = [command, '--config', configOf(rows)];
    return time({ contestant: 'command', url: urlOf(rows), folder, words });
  };
  try {
    for (const rows of sizes) {
      const source = { url: urlOf(rows), protocol: 'odata-v4' };
      const settings = { name: `bench${rows}`, source, entities: { Lines: {} } };
      await writeFile(configOf(rows), JSON.stringify(settings));
      await run('sync', rows);
    }
    const timings: IntegrityTimings = {};
    for (let round = 1; round <= rounds; round++) {
      for (const rows of sizes)
        timings[rows] = [...(timings[rows] ?? []), await run('integrity', rows)];
    }
    return timings;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function formatIntegrityTimings(timings: IntegrityTimings): string {
  const medians = Object.entries(timings).map(([rows, all]) => ({
    rows: Number(rows),
    wallMs: median(all, ({ wallMs }) => wallMs),
    peakBytes: median(all, ({ peakBytes }) => peakBytes),
  }));
  const table = medians.map(({ rows, wallMs, peakBytes }) => [
    formatCount(rows),
    (wallMs / 1000).toFixed(1),
    (wallMs / (medians[0]?.wallMs ?? wallMs)).toFixed(1),
    (peakBytes / 1e6).toFixed(0),
  ]);
  return formatTable(['Rows', 'Seconds', 'Times as long', 'Peak MB'], table);
}
