import { DAY_MS, isFuture, isoTime, MINUTE_MS } from '../../base/clock.js';
import { requireCommitRecord } from '../../storage/raw/commit-log.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { noteForLater } from '../../storage/state/entity-transitions.js';
import { clocksNow } from '../4-merge/load-time.js';
import type { StepContext } from '../context.js';
import { startRebuild } from '../start-rebuild.js';

/** After a read: rebuilds a table whose merges are dated in the future, if it is our clock that is right. */
export async function redateIfAhead(context: StepContext, read: OpenRead): Promise<void> {
  const { state, run, entity, ports } = context;
  const [nowMs, sourceMs] = clocksNow(context, read);
  const loadedAtMs = state.table?.loadedAtMs ?? 0;
  // A read that was opened under the wrong clock cannot tell the source's time now.
  if (read.openedByRunId !== run.runId) return;
  if (sourceMs !== undefined && !isFuture(loadedAtMs, nowMs))
    noteForLater(state, { wasAheadMs: isFuture(nowMs, sourceMs) ? nowMs - sourceMs : undefined });
  if (!isFuture(loadedAtMs, nowMs)) return;
  const isOursRight =
    sourceMs === undefined
      ? (await requireCommitRecord(ports.objects, entity.view, 1)).entry.atMs <= nowMs
      : sourceMs - nowMs < Math.min(loadedAtMs - sourceMs, DAY_MS);
  if (!isOursRight) {
    run.notices.push(`This machine's clock shows ${isoTime(nowMs)}, and is behind. Correct it.`);
    return;
  }
  const skewMs = (sourceMs ?? nowMs) - nowMs;
  // `Date` has whole seconds, so a small difference says nothing.
  startRebuild(context).redating = {
    nowMs,
    skewMs: Math.abs(skewMs) < MINUTE_MS ? 0 : skewMs,
    wasAheadMs: state.wasAheadMs,
  };
  run.notices.push(
    `A clock that was ahead dated rows of ${entity.name} up to ${isoTime(loadedAtMs)}. They get their right \`_loaded_at\`.`,
  );
}
