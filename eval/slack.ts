import { MINUTE_MS } from '../core/base/clock.js';
import type { Http } from '../core/base/ports.js';
import { createErp } from './erp/erp.js';
import { erpSettings } from './erp/settings.js';
import { erpHttp } from './erp/transports.js';
import { withScratchCopy } from './extractors/scratch.js';
import { OPENING_MS } from './plant/calendar.js';
import { type Change, History } from './plant/history.js';
import { defineTable, keyOf, STAMP } from './plant/tables.js';
import { Random } from './random.js';
import { LossWatch } from './score/losses.js';
import { SimulatedClock } from './simulated-clock.js';
import { ORIGIN } from './trial.js';

const TICKETS = defineTable('Tickets', { TicketId: 'integer' }, {});
export const SLACK_TABLE_ROWS = 500;
/** Ten pages, which with the counts take about a minute. */
const PACE = { secondsPerRequest: 5, pageSize: 50 };
const SWEEP_EVERY_MS = 10 * MINUTE_MS;

export interface SlackTrial {
  readonly seed: number;
  readonly paging: 'key' | 'offset';
  readonly writesPerMinute: number;
  readonly sweeps: number;
}

export interface SlackResult {
  /** Sweeps that were served every row that lived from their start to their end. */
  whole: number;
  wholeCalledShort: number;
  /** Sweeps that lost such a row. */
  lossy: number;
  lossyNotCalledShort: number;
  liveButDeleted: number;
}

/** Inserts and deletes, equally likely, at random keys and times, in each sweep's first minutes. */
function churn({ seed, writesPerMinute, sweeps }: SlackTrial): History {
  const random = new Random(seed, 'churn', writesPerMinute);
  const changes: Change[] = [];
  const live: Change['row'][] = [];
  const insert = (atMs: number) => {
    // The low digits keep the keys distinct.
    const TicketId = String(random.integer(0, 9999) * 100_000 + changes.length);
    const row = { TicketId, [STAMP]: new Date(atMs).toISOString() };
    live.push(row);
    changes.push({ atMs, table: TICKETS, row });
  };
  const remove = (atMs: number) => {
    for (const row of live.splice(random.integer(0, live.length - 1), 1)) {
      changes.push({ atMs, table: TICKETS, row, isDelete: true });
    }
  };
  const gapMs = () => Math.ceil((-Math.log(1 - random.next()) * MINUTE_MS) / writesPerMinute);
  while (live.length < SLACK_TABLE_ROWS) insert(OPENING_MS);
  for (let sweep = 1; sweep <= sweeps; sweep++) {
    const startMs = OPENING_MS + sweep * SWEEP_EVERY_MS;
    for (let atMs = startMs + gapMs(); atMs < startMs + 2 * MINUTE_MS; atMs += gapMs()) {
      // Leaning back towards the first size keeps the sweeps alike.
      const insertPercent = 50 + (SLACK_TABLE_ROWS - live.length) / 20;
      (random.chance(insertPercent) ? insert : remove)(atMs);
    }
  }
  const endMs = OPENING_MS + (sweeps + 1) * SWEEP_EVERY_MS;
  return new History([TICKETS], changes, { startMs: OPENING_MS, endMs });
}

/**
 * Sweeps a table while it is written to. What each sweep was served is read off the wire, and
 * compared with the product's verdict. The delete cap is off, so only confirmation guards rows.
 */
export function measureSlack(trial: SlackTrial): Promise<SlackResult> {
  const { seed, paging, sweeps } = trial;
  const history = churn(trial);
  const clock = new SimulatedClock(history.startMs);
  const toErp = erpHttp(createErp({ history, mess: PACE, seed, clock }), clock);
  const served = new Set<string>();
  const http: Http = async (request) => {
    const response = await toErp(request);
    const isLookup = / (eq|in) /.test(new URL(request.url).searchParams.get('$filter') ?? '');
    const ids = new TextDecoder().decode(response.body).match(/(?<="TicketId":)\d+/g) ?? [];
    if (!isLookup) for (const id of ids) served.add(id);
    return response;
  };
  const entity = { stamp: STAMP, paging, pageSize: PACE.pageSize, overCap: 'confirm' };
  const settings = { ...erpSettings(ORIGIN), entities: { [TICKETS.name]: entity } };

  return withScratchCopy({ settings, tables: [TICKETS], clock, seed, http }, async (truecopy) => {
    const losses = new LossWatch(history);
    const tally = { whole: 0, wholeCalledShort: 0, lossy: 0, lossyNotCalledShort: 0 };
    for (let sweep = 0; sweep <= sweeps; sweep++) {
      await clock.sleep(history.startMs + sweep * SWEEP_EVERY_MS - clock.nowMs());
      const keysBefore = history.rowsAt(TICKETS, clock.nowMs()).map((row) => keyOf(TICKETS, row));
      served.clear();
      const { problems } = await truecopy.sync(TICKETS, 'sweep');
      losses.look(TICKETS, await truecopy.keys(TICKETS), clock.nowMs());
      const isFirstLoad = sweep === 0;
      if (isFirstLoad) continue;
      const isShort = problems.some(({ code }) => code === 'short-sweep');
      const isLost = (key: string) =>
        !served.has(key) && history.rowAt(TICKETS, key, clock.nowMs());
      const isLossy = keysBefore.some(isLost);
      tally[isLossy ? 'lossy' : 'whole']++;
      if (isLossy && !isShort) tally.lossyNotCalledShort++;
      if (!isLossy && isShort) tally.wholeCalledShort++;
    }
    return { ...tally, liveButDeleted: losses.liveButDeleted };
  });
}
