import { formatCount } from '../../cli/output/text.js';
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS } from '../../core/base/clock.js';
import type { EntityOutcome } from '../../core/base/outcome.js';
import { resolveSettings } from '../../core/settings/parse.js';
import { Deployment } from '../aws-model/deployment.js';
import { IdleClock } from '../aws-model/idle-clock.js';
import { SAMPLE_EVERY, Warehouse } from '../aws-model/warehouse.js';
import { type Comparison, compareCopy, isExact } from './compare.js';
import { FakeCrm, type ServedRequest } from './crm.js';
import type { Finding } from './findings.js';
import { makeMischief } from './mischief.js';
import { PAGE_ROWS } from './routes.js';
import { type Row, TABLE_NAMES, type TableName } from './rows.js';
import { crmSettings, LATENCY_MS, ORIGIN } from './settings.js';

const START_MS = Date.parse('2026-03-02T02:00:00Z');
const READY_AFTER_MS = 5 * HOUR_MS;
const USUAL_NIGHT_MS = 30 * MINUTE_MS;
const OUTAGE_MS = 45 * MINUTE_MS;
const TROUBLE_STEP_MS = 17_000;
/** A slice stores what it has read every so many pages. */
const CHECKPOINT_PAGES = 50;

const minutes = (durationMs: number) => `${(durationMs / MINUTE_MS).toFixed(1)} min`;
const timeOfDay = (atMs: number) => isoTime(atMs).slice(11, 16);

/** Few columns take as many requests as all, and a third of the processor time. */
const NARROW = {
  accounts: { id: 'int', name: 'string' },
  contacts: { id: 'int', name: 'string' },
  activities: { id: 'int', created_at: 'timestamp', amount: 'decimal(18,2)' },
};

function narrowSettings(crm: FakeCrm, activities = {}) {
  const narrowed = (name: TableName) => ({
    path: `${name}?fields=${Object.keys(NARROW[name])}`,
    columns: NARROW[name],
  });
  return crmSettings(crm, ORIGIN, {
    accounts: narrowed('accounts'),
    contacts: narrowed('contacts'),
    activities: { ...narrowed('activities'), ...activities },
  });
}

/** A first load, a usual night and a bad one, each from 02:00 and with hourly runs all along. */
export async function* simulateNights(sizes: Record<TableName, number>): AsyncIterable<Finding> {
  const clock = new IdleClock(START_MS);
  const crm = new FakeCrm({ ...sizes, clock, grows: true, latencyMs: LATENCY_MS });
  const limit = crm.options.requestsPerMinute;
  const warehouse = await Warehouse.open({ isSampled: true });
  const deployment = new Deployment({
    settings: narrowSettings(crm),
    source: crm.serve,
    clock,
    warehouse,
    tableRows: (view) => sizes[view as TableName],
  });
  try {
    const story = new Story(crm, deployment);
    yield* story.firstLoad();
    yield* story.usualNight();
    yield* story.badNight();
    const busiest = busiestMinute(crm.requests);
    const throttled = crm.requests.filter(({ status }) => status === 429).length;
    yield {
      what: 'All three days: the busiest 60 seconds',
      found: `${busiest} requests of ${limit}, and ${throttled} answers of 429`,
      holds: busiest <= limit && throttled === 0,
    };
  } finally {
    await warehouse.close();
  }
}

class Story {
  readonly #crm: FakeCrm;
  readonly #deployment: Deployment;

  constructor(crm: FakeCrm, deployment: Deployment) {
    this.#crm = crm;
    this.#deployment = deployment;
  }

  async *firstLoad(): AsyncIterable<Finding> {
    const { sweepsEndMs, requests, rows } = await this.#day(0);
    const readingMs = (requests.at(-1)?.atMs ?? 0) - START_MS;
    const { requestsPerMinute } = this.#crm.options;
    const percent = (ofMs: number) =>
      (100 * requests.length * MINUTE_MS) / requestsPerMinute / ofMs;
    yield {
      what: 'First load: share of the budget used while reading',
      found: `${percent(readingMs).toFixed(1)}%: ${formatCount(rows)} rows, ${formatCount(requests.length)} requests, ${minutes(readingMs)}`,
      holds: percent(readingMs) >= 95,
    };
    yield {
      what: 'First load: the same, up to the end of the last merge',
      found: `${percent(sweepsEndMs - START_MS).toFixed(1)}%: ${minutes(sweepsEndMs - START_MS)}`,
    };
    yield await this.#compareSample('First load');
  }

  async *usualNight(): AsyncIterable<Finding> {
    const { settings } = this.#deployment;
    const heldBack = narrowSettings(this.#crm, { reconcile: { every: '30d' } });
    this.#deployment.settings = resolveSettings(heldBack, settings.file);
    const { fromMs, sweepsEndMs, requests, rows } = await this.#day(1);
    this.#deployment.settings = settings;
    yield {
      what: 'Usual night: accounts, contacts and the revision window',
      found: `${minutes(sweepsEndMs - fromMs)}: ${formatCount(rows)} rows, ${formatCount(requests.length)} requests`,
      holds: sweepsEndMs - fromMs < USUAL_NIGHT_MS,
    };
    yield await this.#compareSample('Usual night');
  }

  async *badNight(): AsyncIterable<Finding> {
    const nightMs = START_MS + 2 * DAY_MS;
    const [day, kills] = await Promise.all([this.#day(2), this.#makeTrouble(nightMs)]);
    const { sweepsEndMs, requests, rows, failures } = day;
    const unanswered = requests.filter(({ status }) => status === 503).length;
    yield {
      what: 'Bad night: also a seventh of the rest, a 45-minute outage and three kills',
      found: `ends at ${timeOfDay(sweepsEndMs)}: ${formatCount(rows)} rows, ${formatCount(requests.length)} requests, ${unanswered} into the outage; failed runs: ${failures}`,
      holds: sweepsEndMs - nightMs <= READY_AFTER_MS && unanswered > 0,
    };
    for (const [index, { atMs, functions }] of kills.entries()) {
      const lost = lostPages(requests, kills[index - 1]?.atMs ?? 0, atMs);
      const most = Math.max(0, ...lost);
      yield {
        what: `Bad night: pages read again after the kill at ${timeOfDay(atMs)}`,
        found: `${lost.reduce((sum, pages) => sum + pages, 0)} in all, at most ${most} in a slice; functions killed: ${functions}`,
        holds: functions > 0 && most <= CHECKPOINT_PAGES,
      };
    }
    yield await this.#compareSample('Bad night');
  }

  /** Each trouble comes when a share of the night's pages has been served, to suit any size. */
  async #makeTrouble(nightMs: number) {
    const { clock } = this.#deployment;
    const { requests, options } = this.#crm;
    const pages = (options.accounts + options.contacts + options.activities / 7) / PAGE_ROWS;
    const kills: { atMs: number; functions: number }[] = [];
    const kill = () =>
      kills.push({ atMs: clock.nowMs(), functions: this.#deployment.killExtracts() });
    const outage = () => this.#crm.outage(clock.nowMs(), OUTAGE_MS);
    await clock.until(nightMs);
    const served = () => requests.filter(({ atMs, status }) => atMs >= nightMs && status === 200);
    for (const [share, trouble] of [
      [0.15, kill],
      [0.4, kill],
      [0.7, outage],
      [0.95, kill],
    ] as const) {
      while (served().length < share * pages && clock.nowMs() < nightMs + READY_AFTER_MS) {
        await clock.sleep(TROUBLE_STEP_MS);
      }
      trouble();
    }
    return kills;
  }

  /** Runs the 24 hours from that day's 02:00, and tells of its sweeps. */
  async #day(day: number) {
    const fromMs = START_MS + day * DAY_MS;
    await this.#deployment.clock.until(fromMs - MINUTE_MS);
    if (day > 0) makeMischief(this.#crm, { edits: 200, everyId: SAMPLE_EVERY });
    const outcomes = await this.#deployment.runSchedule(fromMs, fromMs + DAY_MS);
    const troubled = outcomes.filter(({ verdict }) => verdict !== 'ok' && verdict !== 'skipped');
    // A sweep too short to sit an outage out fails, and a later run makes it up.
    const isOutage = ({ problems }: EntityOutcome) =>
      problems.every(({ message }) => message.includes('answered 503'));
    const unexplained = troubled.find((outcome) => !isOutage(outcome));
    if (unexplained) throw new Error(`A run was not ok: ${JSON.stringify(unexplained)}`);
    const sweepsOf = ({ reads }: EntityOutcome) =>
      reads.filter(({ kind, ending }) => kind === 'sweep' && ending === 'committed');
    const sweeping = outcomes.filter((outcome) => sweepsOf(outcome).length > 0);
    const sweepsEndMs = Math.max(...sweeping.map(({ endedAt }) => Date.parse(endedAt)));
    return {
      fromMs,
      sweepsEndMs,
      failures: troubled.length,
      requests: this.#crm.requests.filter(({ atMs }) => atMs >= fromMs && atMs < sweepsEndMs),
      rows: sweeping.flatMap(sweepsOf).reduce((sum, { rowsRead }) => sum + rowsRead, 0),
    };
  }

  async #compareSample(title: string): Promise<Finding> {
    const { warehouse } = this.#deployment;
    const query = async (sql: string) => (await warehouse.query(sql)).map(({ line }) => line);
    const comparisons: Comparison[] = [];
    for (const name of TABLE_NAMES.filter((each) => this.#crm.options[each] > 0)) {
      const table = this.#crm.tables[name];
      const list = ({ afterId = 0 } = {}): Row[] =>
        Array.from({ length: table.count() / SAMPLE_EVERY + 2 }, (_, at) => at * SAMPLE_EVERY)
          .filter((id) => id > afterId)
          .flatMap((id) => table.row(id) ?? []);
      comparisons.push(await compareCopy(name, { list }, query, NARROW[name]));
    }
    const sum = (measure: 'sourceRows' | 'wrongRows') =>
      formatCount(comparisons.reduce((total, each) => total + each[measure], 0));
    return {
      what: `${title}: every thousandth row against the source`,
      found: `${sum('wrongRows')} of ${sum('sourceRows')} wrong`,
      holds: comparisons.every(isExact),
    };
  }
}

function busiestMinute(requests: readonly ServedRequest[]): number {
  let first = 0;
  return requests.reduce((most, { atMs }, last) => {
    while (atMs - (requests[first] as ServedRequest).atMs >= MINUTE_MS) first++;
    return Math.max(most, last - first + 1);
  }, 0);
}

/** For each slice, the pages that were served in that time and again later. */
function lostPages(requests: readonly ServedRequest[], afterMs: number, upToMs: number): number[] {
  const pages = requests.filter(({ url, status }) => status === 200 && url.includes('limit='));
  const later = new Set(pages.filter(({ atMs }) => atMs > upToMs).map(({ url }) => url));
  const bySlice = new Map<string, number>();
  for (const { url, atMs } of pages) {
    if (atMs <= afterMs || atMs > upToMs || !later.has(url)) continue;
    const slice = url.replace(/after=\d+|&/g, '');
    bySlice.set(slice, (bySlice.get(slice) ?? 0) + 1);
  }
  return [...bySlice.values()];
}
