import { DAY_MS, isoTime, MINUTE_MS } from '../clock.js';
import { defends } from '../defences.js';
import type { Context } from '../flow/context.js';
import type { EntityState } from '../flow/state.js';
import { type MergedEntry, requireLedgerEntry } from '../raw/ledger.js';
import { type OpenRead, sourceClockOf } from '../read/open-read.js';
import { startRebuild } from '../rebuild/rebuild-step.js';

/** Clocks are set back by less than this in the ordinary course of things. */
const TOLERANCE_MS = 5 * MINUTE_MS;

export const isFuture = (timeMs: number | undefined, nowMs: number) =>
  timeMs !== undefined && timeMs > nowMs + TOLERANCE_MS;

/** The latest time in the state that is still to come, which only another clock can have written. */
export function futureTimeIn({ companies, read, table }: EntityState, nowMs: number) {
  const readsMs = Object.values(companies).map(({ lastReadAtMs }) => lastReadAtMs);
  const timesMs = [...readsMs, read?.startedAtMs, table?.loadedAtMs].map((timeMs) => timeMs ?? 0);
  const latestMs = Math.max(...timesMs);
  return isFuture(latestMs, nowMs) ? latestMs : undefined;
}

/** Whatever waits on a time that a wrong clock wrote is due now, and a whole sweep comes first. */
export function forgetFutureTimes(context: Context): void {
  const { state, run, ports } = context;
  const nowMs = ports.clock.nowMs();
  const { table, read } = state;
  if (read && !read.write && isFuture(read.startedAtMs, nowMs)) context.closeRead();
  if (isFuture(state.sealedAtMs, nowMs)) state.sealedAtMs = undefined;
  if (table && isFuture(table.maintainedAtMs, nowMs)) table.maintainedAtMs = 0;
  const ranAtMs = Date.parse(state.lastOutcome?.endedAt ?? '');
  const startsMs = run.unfinished?.map(({ startedAt }) => Date.parse(startedAt)) ?? [];
  const readsMs = Object.values(state.companies).map(({ lastReadAtMs }) => lastReadAtMs);
  const futureMs = [ranAtMs, ...startsMs, ...readsMs].find((timeMs) => isFuture(timeMs, nowMs));
  if (futureMs === undefined) return;
  for (const [name, company] of Object.entries(state.companies)) {
    const { scope, refusal, approved, deadLetters, open, lost, members, completeness } = company;
    const timeless = { scope, refusal, approved, deadLetters, open, lost, members, completeness };
    state.companies[name] = { ...timeless, recent: {}, applied: {} };
  }
  run.notices.push(
    `An earlier run was dated ${isoTime(futureMs)}, which by this clock is still to come, so every row is read again.`,
  );
}

/** Now, by our clock and by the source's if it tells the time. */
export function clocksNow({ ports }: Context, read: OpenRead): [ours: number, source?: number] {
  const nowMs = Math.floor(ports.clock.nowMs());
  const answeredMs = sourceClockOf(read)?.answeredMs;
  if (answeredMs === undefined) return [nowMs];
  return [nowMs, Math.floor(answeredMs + nowMs - read.startedAtMs)];
}

/** Each merge is later than the last. Where our clock has fallen behind that, the source's dates it. */
export function nextLoadMs(
  [nowMs, sourceMs = 0]: ReturnType<typeof clocksNow>,
  lastMs = 0,
): number {
  return Math.max(isFuture(lastMs, nowMs) ? sourceMs : nowMs, lastMs + 1);
}

/** When it was found that merges are dated in the future, and how far the source's clock was from ours. */
export interface Redating {
  readonly nowMs: number;
  readonly skewMs: number;
  /** By how much the wrong clock led the source's, for a merge that asked the source nothing. */
  readonly wasAheadMs?: number;
}

/** After a read: rebuilds a table whose merges are dated in the future, if it is our clock that is right. */
export async function redateIfAhead(context: Context, read: OpenRead): Promise<void> {
  const { state, run, entity, ports } = context;
  const [nowMs, sourceMs] = clocksNow(context, read);
  const loadedAtMs = state.table?.loadedAtMs ?? 0;
  // A read that was opened under the wrong clock cannot tell the source's time now.
  if (read.openedByRunId !== run.runId) return;
  if (sourceMs !== undefined && !isFuture(loadedAtMs, nowMs))
    state.wasAheadMs = isFuture(nowMs, sourceMs) ? nowMs - sourceMs : undefined;
  if (!isFuture(loadedAtMs, nowMs) || !defends(ports, 'storage-checks')) return;
  const isOursRight =
    sourceMs === undefined
      ? (await requireLedgerEntry(ports.objects, entity.view, 1)).entry.atMs <= nowMs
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

/** By the first of its clocks that can have been right, given the time of the merge before it. */
export function rightTimeMs(
  { clocksMs = [] }: Partial<MergedEntry>,
  { nowMs, skewMs, wasAheadMs = 0 }: Redating,
  lastMs: number,
): number {
  const [oursMs = Infinity] = clocksMs;
  const sourceMs = clocksMs[1] ?? (wasAheadMs > 0 ? oursMs - wasAheadMs : Infinity);
  const isOursRight = oursMs <= nowMs && !isFuture(lastMs, oursMs);
  return Math.max(isOursRight ? oursMs : Math.min(sourceMs - skewMs, nowMs), lastMs + 1);
}
