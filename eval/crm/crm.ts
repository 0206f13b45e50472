import type { Clock } from '../../core/base/ports.js';
import {
  type ErpRequest,
  type ErpResponse,
  errorReply,
  refusingBadQueries,
  withHeaders,
} from '../erp/messages.js';
import { answer } from './routes.js';
import { account, activity, contact, DAY_MS, type TableName } from './rows.js';
import { CrmTable, type Formula } from './table.js';

const MINUTE_MS = 60_000;
const ROUTE = /^\/api\/(accounts|contacts|activities)(?:\/(count|deleted))?$/;

/** The payments company at full size. */
export const FULL_SIZE = { accounts: 300_000, contacts: 1_500_000, activities: 40_000_000 };
export const HISTORY_DAYS = 3 * 365;

export interface CrmOptions extends Readonly<Record<TableName, number>> {
  readonly clock: Pick<Clock, 'nowMs'>;
  /** The activities are spread evenly over these days, up to now. Default: three years. */
  readonly historyDays?: number;
  /** Whether activities go on being made at the same rate as the clock moves. */
  readonly grows?: boolean;
  /** In any 60 seconds. Default 200. */
  readonly requestsPerMinute?: number;
  readonly hasRecycleBin?: boolean;
  /** How long an answer takes, where the transport has a clock. */
  readonly latencyMs?: number;
}

export interface ServedRequest {
  readonly atMs: number;
  readonly url: string;
  readonly status: number;
}

/** A REST CRM with no stamps and no visible deletes, whose rows are computed when asked for. */
export class FakeCrm {
  readonly options: Required<CrmOptions>;
  readonly tables: Readonly<Record<TableName, CrmTable>>;
  /** When the first activity was made. */
  readonly historyFromMs: number;
  readonly requests: ServedRequest[] = [];
  readonly #outages: { fromMs: number; untilMs: number; status: number }[] = [];
  /** When the requests of the last minute were let in. */
  readonly #admittedMs: number[] = [];

  constructor(options: CrmOptions) {
    this.options = {
      historyDays: HISTORY_DAYS,
      grows: false,
      requestsPerMinute: 200,
      hasRecycleBin: false,
      latencyMs: 0,
      ...options,
    };
    const { clock, accounts, contacts, historyDays } = this.options;
    const tableOf = (formula: Formula) => new CrmTable(formula, () => clock.nowMs());
    this.historyFromMs = Math.floor(clock.nowMs() / 1000) * 1000 - historyDays * DAY_MS;
    this.tables = {
      accounts: tableOf({ lastId: () => accounts, row: account }),
      contacts: tableOf({ lastId: () => contacts, row: (id) => contact(id, accounts) }),
      activities: tableOf(activityFormula(this.options, this.historyFromMs)),
    };
  }

  /** Every request in that time is answered with `status`. */
  outage(fromMs: number, durationMs: number, status = 503): void {
    this.#outages.push({ fromMs, untilMs: fromMs + durationMs, status });
  }

  /** Suits both transports of the fake ERP: in process, and over HTTP. */
  readonly serve = (request: ErpRequest): ErpResponse => {
    const atMs = this.options.clock.nowMs();
    const response = this.#turnAway(atMs) ?? this.#route(new URL(request.url));
    this.requests.push({ atMs, url: request.url, status: response.status });
    return withHeaders(response, { date: new Date(atMs).toUTCString() });
  };

  #turnAway(nowMs: number): ErpResponse | undefined {
    const outage = this.#outages.find(({ fromMs, untilMs }) => fromMs <= nowMs && nowMs < untilMs);
    if (outage) return errorReply(outage.status, 'The service is unavailable.');
    const admitted = this.#admittedMs;
    while ((admitted[0] ?? nowMs) <= nowMs - MINUTE_MS) admitted.shift();
    if (admitted.length < this.options.requestsPerMinute) return void admitted.push(nowMs);
    const waitSeconds = Math.ceil(((admitted[0] as number) + MINUTE_MS - nowMs) / 1000);
    return withHeaders(errorReply(429, 'Too many requests.'), { 'retry-after': `${waitSeconds}` });
  }

  #route({ pathname, searchParams }: URL): ErpResponse {
    const [, table, route = ''] = ROUTE.exec(pathname) ?? [];
    if (!table || (route === 'deleted' && !this.options.hasRecycleBin)) {
      return errorReply(404, `There is nothing at ${pathname}.`);
    }
    const response = refusingBadQueries(() =>
      answer(this.tables[table as TableName], route, searchParams),
    );
    return { ...response, latencyMs: this.options.latencyMs };
  }
}

function activityFormula(options: Required<CrmOptions>, fromMs: number): Formula {
  const { clock, accounts, activities, historyDays, grows } = options;
  const apartSeconds = (historyDays * DAY_MS) / 1000 / Math.max(1, activities);
  const createdAtMs = (id: number) => fromMs + Math.floor((id - 1) * apartSeconds) * 1000;
  const firstIdFrom = (atMs: number) => {
    // Starts just under the answer, so that rounding cannot overshoot it.
    let id = Math.max(1, Math.floor((atMs - fromMs) / 1000 / apartSeconds) - 1);
    while (createdAtMs(id) < atMs) id++;
    return id;
  };
  return {
    lastId: () => (grows ? Math.max(activities, firstIdFrom(clock.nowMs()) - 1) : activities),
    row: (id, atMs = createdAtMs(id)) => activity(id, accounts, atMs),
    firstIdFrom,
  };
}
