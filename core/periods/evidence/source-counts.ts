import { isEveryDay } from '../../base/day-ranges.js';
import type { Manifest } from '../../storage/raw/manifest.js';
import type { ReadFacts } from './pack-index.js';
import type { SealedLog } from './sealed-log.js';

/** Of each company, the last sweep before the close. */
export async function lastSweeps({ reads, manifestOf }: SealedLog): Promise<Manifest[]> {
  const sweeps = new Map<string | undefined, Manifest>();
  let companies: number | undefined;
  for (const readId of reads.toReversed()) {
    const manifest = await manifestOf(readId);
    const { kind, company, settings, slices } = manifest;
    if (kind !== 'sweep' || slices.length === 0) continue;
    companies ??= company === undefined ? 1 : (settings.entity.companies?.length ?? 1);
    if (!sweeps.has(company)) sweeps.set(company, manifest);
    if (sweeps.size >= companies) break;
  }
  return [...sweeps.values()].reverse();
}

export function factsOfRead(manifest: Manifest, reportedRows: number): ReadFacts {
  const { readId, kind, company, startedAt, scope, slices } = manifest;
  // A piece's rows are in the counts of the slice that it was cut from. A slice with no page only counted.
  const counted = slices.filter(
    ({ cutFrom, pages }, number) =>
      cutFrom === undefined && (pages > 0 || slices.some((piece) => piece.cutFrom === number)),
  );
  const days = counted.flatMap(({ selection }) => selection.created ?? []);
  const sumOf = (counts: (number | undefined)[]) =>
    counts.length === 0 || counts.includes(undefined)
      ? null
      : (counts as number[]).reduce((sum, count) => sum + count, 0);
  return {
    readId,
    kind,
    company: company ?? null,
    startedAt,
    scope,
    identity: manifest.identity ?? null,
    isOfSomeDays: days.length > 0 && !isEveryDay(days),
    countsParents: 'navigation' in scope,
    countBefore: sumOf(counted.map(({ countBefore }) => countBefore)),
    countAfter: sumOf(counted.map(({ countAfter }) => countAfter)),
    rowsRead: sumOf(slices.map(({ rows }) => rows)) ?? 0,
    reportedRows,
  };
}
