import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import type { ReadRecord, RunOutcome, Verdict } from '../../core/base/outcome.js';
import type { ProblemCode } from '../../core/base/problems.js';
import { expectExact } from './exact.js';
import { FakeClock, HOUR_MS } from './fake-clock.js';
import { type Home, openHome } from './home.js';
import type { Row, TableSpec } from './odata/table.js';
import { ODataServer, type ServerOptions } from './odata-server.js';

export function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

export function order(id: number): Row {
  return { Id: id, Customer: `Customer ${id % 7}`, Quantity: id * 3, Amount: `${id}.25` };
}

/** Orders 1 to `count`, last changed long before any test's clock starts. */
export function ordersTable(count: number): TableSpec {
  return {
    columns: {
      Id: 'Edm.Int32',
      Customer: 'Edm.String',
      Quantity: 'Edm.Int32',
      Amount: 'Edm.Decimal(19,4)',
      Modified: 'Edm.DateTimeOffset',
    },
    key: ['Id'],
    stamp: 'Modified',
    rows: range(1, count).map((id) => ({ ...order(id), Modified: '2026-01-15T12:00:00Z' })),
  };
}

export interface ScenarioOptions extends Omit<ServerOptions, 'clock'> {
  /** Added to the settings' `source`. */
  source?: Record<string, unknown>;
  /** Added to each entity's settings. */
  entity?: Record<string, unknown>;
  /** Added to the top level of the settings. */
  settings?: Record<string, unknown>;
}

/** Settings that copy every table of the server, by its stamp where it has one. */
export function settingsFor(server: ODataServer, more: Omit<ScenarioOptions, 'tables'> = {}) {
  const entities = Object.entries(server.tables).map(([name, { stamp }]) => [
    name,
    { ...(stamp && { stamp }), ...more.entity },
  ]);
  const source = server.source(more.source);
  return { name: 'erp', source, entities: Object.fromEntries(entities), ...more.settings };
}

/** A server, and an empty home that copies all its tables, on one clock. */
export async function openScenario(options: ScenarioOptions) {
  const clock = new FakeClock();
  const server = await ODataServer.start({ ...options, clock });
  const home = await openHome(settingsFor(server, options), { clock });
  return {
    clock,
    server,
    home,
    /** The next hour's run. */
    poll() {
      clock.advance(HOUR_MS);
      return home.sync();
    },
    /** The next hour's run, made a sweep. */
    sweep() {
      clock.advance(HOUR_MS);
      return home.sync({ sweep: true });
    },
    async expectAllExact() {
      for (const { name } of home.settings.entities) await expectExact(home, server, name);
    },
  };
}

/** As `openScenario`, after a first run that was `ok`. */
export async function loadedScenario(options: ScenarioOptions) {
  const scenario = await openScenario(options);
  expectVerdict(await scenario.home.sync(), 'ok');
  return scenario;
}

/** Checks the verdict and that the problems include `codes`. Returns their messages, or else all. */
export function expectVerdict(run: RunOutcome, verdict: Verdict, ...codes: ProblemCode[]): string {
  const problems = run.entities.flatMap((entity) => entity.problems);
  const shown = JSON.stringify(problems);
  expect(run.verdict, shown).toBe(verdict);
  expect(
    problems.map(({ code }) => code),
    shown,
  ).toEqual(expect.arrayContaining(codes));
  return problems
    .filter(({ code }) => codes.length === 0 || codes.includes(code))
    .map(({ message }) => message)
    .join('\n');
}

/** The last read of the named entity, or of the only one. */
export function lastRead(run: RunOutcome, entity?: string): ReadRecord {
  const outcome = run.entities.find((each) => entity === undefined || each.entity === entity);
  const read = outcome?.reads.at(-1);
  if (!read) throw new Error(`The run made no read: ${JSON.stringify(run)}`);
  return read;
}

/** The object's bytes, unzipped where its name ends in .gz. */
export async function readObject(home: Home, key: string): Promise<Buffer> {
  const bytes = await home.objects.get(key);
  if (!bytes) throw new Error(`There is no object ${key}.`);
  return key.endsWith('.gz') ? gunzipSync(bytes) : Buffer.from(bytes);
}

/** The JSON lines at a place that an outcome or a message gave. */
export async function readLinesAt(home: Home, place: string | undefined): Promise<Row[]> {
  const keys = [...(await home.listObjects('lists/')), ...(await home.listObjects('audit/'))];
  const found = keys.filter((key) => place && home.objects.locate(key).startsWith(place));
  if (found.length === 0) throw new Error(`Nothing is stored at ${place}.`);
  const files = await Promise.all(found.map((key) => readObject(home, key)));
  return files
    .flatMap((file) => String(file).split('\n').filter(Boolean))
    .map((line) => JSON.parse(line));
}
