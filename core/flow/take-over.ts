import { DAY_MS } from '../clock.js';
import { followKeptSettings } from '../history/follow-settings.js';
import { tableNameOf } from '../merge/table.js';
import { listsParents } from '../read/kinds.js';
import type { OpenRead } from '../read/open-read.js';
import { readSettings } from '../read/open-step.js';
import type { Context } from './context.js';
import { isSync } from './task.js';

/**
 * Decides what becomes of the work that another run, or other settings, left open. A read with a
 * write marker is always seen to its end, since its statement may have committed.
 */
export async function takeOver(context: Context, isNewRun: boolean): Promise<void> {
  const { state, run, entity, settings, ports } = context;
  if (isNewRun) await withdrawUnsentMerge(context);
  if (isNewRun && entity.activeCount && isSync(run.action)) {
    run.activeCount = { settings: entity.activeCount, next: 'before', atSource: [] };
  }
  followKeptSettings(context);
  const { read } = state;
  if (!read || read.write) return;
  const { isFormat1, ...own } = read.settings.entity;
  const { source } = read.settings;
  // Only a count can vouch for pages that were let in with fewer checks.
  const isUnchecked = isFormat1 && (listsParents(read) || !isCountedSweep(read));
  if (isUnchecked) run.notices.push('A read that an earlier version left open starts again.');
  const isOutdated =
    isUnchecked ||
    JSON.stringify({ source, entity: own }) !== JSON.stringify(readSettings(settings, entity)) ||
    (isNewRun && ports.clock.nowMs() - read.touchedAtMs > DAY_MS);
  if (isOutdated || !isSync(run.action)) {
    context.closeRead();
    if (read.openedByRunId === run.runId)
      run.plannedReads?.unshift({ company: read.company ?? '' });
  } else if (isNewRun && read.confirmation) {
    // A key that was absent then may be live now. Asking again overwrites the same staged files.
    read.confirmation = undefined;
    read.finalCensus = undefined;
  }
}

function isCountedSweep({ slices }: OpenRead): boolean {
  return slices.some(({ cursor }) => cursor.countBefore !== undefined);
}

/**
 * A merge carries the time at which it was planned. Sent by a later run, it would date its rows in
 * the history before the views had them. Only a sole writer can know that it is not in flight.
 */
async function withdrawUnsentMerge(context: Context): Promise<void> {
  const { read } = context.state;
  const { engine, isSoleWriter } = context.ports;
  if (!read?.write?.keepsHistory || read.write.isCommitted || !isSoleWriter || !engine) return;
  const snapshot = await engine.snapshot(tableNameOf(context));
  if (snapshot === read.write.snapshotBefore) read.write = undefined;
}
