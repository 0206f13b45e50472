import type { Row } from '../../plant/tables.js';
import type { Rules } from '../checks/checker.js';
import { lastNightMs, type OkRun } from '../checks/freshness.js';
import type { Truth } from '../world/truth.js';
import type { World } from '../world/world.js';
import { CREATED, isArchivable, KEY_SWEEP_MS, polledBy, REVISION_WINDOW_MS } from './settings.js';
import type { Swarm } from './swarm.js';

export function rulesOf(world: World<Swarm>): Rules {
  const { lookup, overCap, allowDeleteRows, maxDeletePercent, hasKeySweeps } = world.swarm;
  const isCapped = overCap !== 'confirm' || lookup === 'none';
  return {
    dueReads(run, truth, key) {
      const versions = truth.versionsOf(key).map(({ row }) => row);
      return {
        sweptFromMs: Math.max(run.wholeSweepAtMs, scheduledSweepMs(world, run, versions)),
        polledFromMs: run.startMs,
        ...(hasKeySweeps && { keysSweptFromMs: run.startMs - KEY_SWEEP_MS }),
      };
    },
    hasLookup: () => lookup !== 'none',
    isCovered: (row) => world.swarm.faults.has('archive-rule') && isArchivable(row),
    cap: isCapped ? { allowDeleteRows, maxDeletePercent } : undefined,
    withoutChangedMembers(row) {
      const { Note, ...rest } = row;
      return Note && world.truths.some((truth) => hasLostNotes(truth, row.Company)) ? rest : row;
    },
  };
}

/** In a table of a few rows, chance can empty every note, which is how a lost column looks. */
function hasLostNotes(truth: Truth, company: unknown): boolean {
  const keys = truth.keys();
  const isEmptiedAt = (atMs: number) => {
    const rowAt = (key: string) => truth.versionsOf(key).findLast((one) => one.atMs <= atMs)?.row;
    const isOwn = (row: Row | undefined) => row !== undefined && row.Company === company;
    if (keys.some((key) => isOwn(rowAt(key)) && rowAt(key)?.Note)) return false;
    return keys.map(rowAt).filter(isOwn).length > 1;
  };
  return keys.some((key) => truth.versionsOf(key).some(({ atMs }) => isEmptiedAt(atMs)));
}

function scheduledSweepMs(world: World<Swarm>, run: OkRun, versions: (Row | undefined)[]) {
  if (!polledBy(world.swarm)) return run.startMs;
  const isInWindow = (row: Row | undefined) =>
    !row || Date.parse(row[CREATED] ?? '') >= world.nowMs - REVISION_WINDOW_MS;
  return world.swarm.byDay === 'no' || versions.every(isInWindow) ? lastNightMs(run) : -Infinity;
}
