import { DAY_MS, HOUR_MS } from '../../core/base/clock.js';
import type { Clock, Http, HttpRequest } from '../../core/base/ports.js';
import { DEMO_CLIENT } from '../erp/sign-in.js';
import { keyOf, PLANT_TABLES, type Row, STAMP, type Table } from '../plant/tables.js';
import type { Extractor } from './extractor.js';

export const NIGHTLY_MS = 2 * HOUR_MS;
const RETRIES = 3;

/** The baselines get the ERP's odd spellings right, so that only their method is on trial. */
function cellOf(value: unknown): string | null {
  if (value === null) return null;
  const text = String(value);
  return text.startsWith('/Date(') ? new Date(Number(text.slice(6, -2))).toISOString() : text;
}

/**
 * The script most people write first. Each run signs in once, asks each table for stamps newer than
 * its newest, follows the links and upserts by key. A failed request is retried three times at
 * once. A table that still fails is left as it was, and the others go on.
 */
export class NaiveExtractor implements Extractor {
  readonly #origin: string;
  readonly #http: Http;
  readonly #copies = new Map<Table, { rows: Map<string, Row>; newest: string }>();

  constructor(origin: string, http: Http) {
    this.#origin = origin;
    this.#http = http;
  }

  async run(): Promise<number> {
    return (await this.read([])).length;
  }

  async rows(table: Table): Promise<readonly Row[]> {
    return [...(this.#copies.get(table)?.rows.values() ?? [])];
  }

  async keys(table: Table): Promise<Iterable<string>> {
    return this.#copies.get(table)?.rows.keys() ?? [];
  }

  /** Tables in `toSweep` are read in full and replaced by what came. Resolves to those that failed. */
  protected async read(toSweep: readonly Table[]): Promise<Table[]> {
    const token = await this.#signIn();
    const failed: Table[] = [];
    for (const table of PLANT_TABLES) {
      const known = toSweep.includes(table) ? undefined : this.#copies.get(table);
      const copy = known ?? { rows: new Map<string, Row>(), newest: '' };
      const rows = await this.#list(table, copy.newest, token).catch(() => void failed.push(table));
      for (const row of rows ?? []) {
        copy.rows.set(keyOf(table, row), row);
        if (String(row[STAMP]) > copy.newest) copy.newest = String(row[STAMP]);
      }
      if (rows) this.#copies.set(table, copy);
    }
    return failed;
  }

  async #signIn(): Promise<string> {
    const { id, secret } = DEMO_CLIENT;
    const grant = await this.#json<{ access_token: string }>({
      method: 'POST',
      url: `${this.#origin}/token`,
      headers: { 'content-type': 'application/x-www-form-urlencoded' },
      body: `grant_type=client_credentials&client_id=${id}&client_secret=${secret}`,
    });
    return grant.access_token;
  }

  async #list(table: Table, newerThan: string, token: string): Promise<Row[]> {
    type Page = { value: Record<string, unknown>[]; '@odata.nextLink'?: string };
    const filter = newerThan && `?$filter=${encodeURIComponent(`${STAMP} gt ${newerThan}`)}`;
    const headers = { authorization: `Bearer ${token}` };
    const rows: Row[] = [];
    let url: string | undefined = `${this.#origin}/odata/${table.name}${filter}`;
    while (url) {
      const page: Page = await this.#json({ method: 'GET', url, headers });
      for (const row of page.value) {
        for (const column in row) row[column] = cellOf(row[column]);
        rows.push(row as Row);
      }
      url = page['@odata.nextLink'];
    }
    return rows;
  }

  async #json<T>(request: Omit<HttpRequest, 'timeoutMs' | 'maxBodyBytes'>): Promise<T> {
    for (let retries = 0; ; retries++) {
      try {
        const limits = { timeoutMs: HOUR_MS, maxBodyBytes: 2 ** 28 };
        const { status, body } = await this.#http({ ...request, ...limits });
        if (status !== 200) throw new Error(`${request.url} answered ${status}.`);
        return JSON.parse(new TextDecoder().decode(body));
      } catch (error) {
        if (retries === RETRIES) throw error;
      }
    }
  }
}

/** The usual first repair: the same script, with a nightly sweep that deletes what it did not see. */
export class SweepingExtractor extends NaiveExtractor {
  readonly #clock: Clock;
  readonly #sweptOnNight = new Map<Table, number>();

  constructor(origin: string, http: Http, clock: Clock) {
    super(origin, http);
    this.#clock = clock;
  }

  /** A sweep that fails deletes nothing, and is tried again at the next run. */
  override async run(): Promise<number> {
    const night = Math.floor((this.#clock.nowMs() - NIGHTLY_MS) / DAY_MS);
    const due = PLANT_TABLES.filter((table) => this.#sweptOnNight.get(table) !== night);
    const failed = await this.read(due);
    for (const table of due) if (!failed.includes(table)) this.#sweptOnNight.set(table, night);
    return failed.length;
  }
}
