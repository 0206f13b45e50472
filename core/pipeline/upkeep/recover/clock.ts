import { isFuture, isoTime } from '../../../base/clock.js';
import type { EntityState } from '../../../storage/state/entity.js';
import { forgetTimes, noteForLater } from '../../../storage/state/entity-transitions.js';
import { annotate } from '../../../storage/state/table-transitions.js';
import type { StepContext } from '../../context.js';

/** The latest time in the state that is still to come, which only another clock can have written. */
export function futureTimeIn({ companies, read, table }: EntityState, nowMs: number) {
  const readsMs = Object.values(companies).map(({ lastReadAtMs }) => lastReadAtMs);
  const timesMs = [...readsMs, read?.startedAtMs, table?.loadedAtMs].map((timeMs) => timeMs ?? 0);
  const latestMs = Math.max(...timesMs);
  return isFuture(latestMs, nowMs) ? latestMs : undefined;
}

/** Whatever waits on a time that a wrong clock wrote is due now, and a whole sweep comes first. */
export function forgetFutureTimes(context: StepContext): void {
  const { state, run, ports } = context;
  const nowMs = ports.clock.nowMs();
  const { table, read } = state;
  if (read && !read.write && isFuture(read.startedAtMs, nowMs)) context.closeRead();
  if (isFuture(state.sealedAtMs, nowMs)) noteForLater(state, { sealedAtMs: undefined });
  if (table && isFuture(table.maintainedAtMs, nowMs)) annotate(table, { maintainedAtMs: 0 });
  const ranAtMs = Date.parse(state.lastOutcome?.endedAt ?? '');
  const startsMs = run.unfinished?.map(({ startedAt }) => Date.parse(startedAt)) ?? [];
  const readsMs = Object.values(state.companies).map(({ lastReadAtMs }) => lastReadAtMs);
  const futureMs = [ranAtMs, ...startsMs, ...readsMs].find((timeMs) => isFuture(timeMs, nowMs));
  if (futureMs === undefined) return;
  forgetTimes(state);
  run.notices.push(
    `An earlier run was dated ${isoTime(futureMs)}, which by this clock is still to come, so every row is read again.`,
  );
}
