import { MissingCredential, messageOf, Pause } from '../../../base/errors.js';
import type { EntityOutcome } from '../../../base/outcome.js';
import type { Bookmark, Engine, Ports, Statement } from '../../../base/ports.js';
import type { NextTurn, Task } from '../../../base/task.js';
import { invoke } from '../../../run/invoke.js';
import type { Settings } from '../../../settings/settings.js';
import type { Verification } from '../../../storage/verify/result.js';
import type { VerifyTask } from '../../../storage/verify/task.js';
import { invokeVerification } from '../../../verify/invoke.js';
import { type Bench, HandOver } from '../bench/bench.js';
import { type Edition, sampleHttp, sampleSettings } from './source.js';

type Entity = 'books' | 'limits';

/** One run of the real pipeline over the sample, with the turns that any run takes. */
export async function runSample(
  bench: Bench,
  entity: Entity,
  action: Task['action'],
  edition: Edition,
): Promise<EntityOutcome> {
  const task = { runId: bench.runId, entity, action };
  const { outcome } = await takeSampleTurn(bench, edition, (settings, ports) =>
    invoke(task, settings, inParts(ports, entity, edition), bench.station.deadlineMs),
  );
  if (outcome.verdict === 'ok') return outcome;
  const problems = outcome.problems.map(({ code, message }) => `${code}: ${message}`);
  throw new Error(`The run ended ${outcome.verdict}. ${problems.join(' ')}`);
}

export async function verifySample(
  bench: Bench,
  entity: Entity,
  edition: Edition,
  extent?: Pick<VerifyTask, 'certifiesArchive'>,
): Promise<Verification> {
  const task = { runId: bench.runId, entity, ...extent };
  const { result } = await takeSampleTurn(bench, edition, (settings, ports) =>
    invokeVerification(task, settings, inParts(ports, entity, edition), {
      deadlineMs: bench.station.deadlineMs,
    }),
  );
  if (result && result.verdict !== 'failed') return result;
  throw new Error(result?.problems.map(({ message }) => message).join(' '));
}

/** Has the books loaded, verified and rebuilt in two or three statements each, as a large table is. */
function inParts(ports: Ports, entity: Entity, edition: Edition): Ports {
  if (!ports.engine || entity !== 'books') return ports;
  const maxStatementValues = edition === 'wider' ? 80 : 20;
  return {
    ...ports,
    engine: Object.create(ports.engine, { maxStatementValues: { value: maxStatementValues } }),
  };
}

const NO_CREDENTIALS = {
  get: () => Promise.reject(new MissingCredential('The sample takes no credentials.')),
};

async function takeSampleTurn<Done extends { readonly next: 'done' }>(
  bench: Bench,
  edition: Edition,
  turn: (settings: Settings, ports: Ports) => Promise<NextTurn | Done>,
): Promise<Done> {
  const { progress, station } = bench;
  const source = {
    http: sampleHttp(progress, edition, bench.ports.clock),
    credentials: NO_CREDENTIALS,
  };
  const failures: Error[] = [];
  const ports: Ports = {
    ...bench.ports,
    source: station.role === 'source' ? source : undefined,
    engine: station.role === 'source' ? undefined : watched(bench.engine(), failures),
  };
  const handoff = await turn(sampleSettings(progress, edition), ports).catch((error) => {
    throw failures[0] ?? error;
  });
  if (failures[0]) throw failures[0];
  if (handoff.next !== 'done') throw new HandOver(handoff.next, handoff.waitSeconds);
  return handoff;
}

/** The pipeline works round some failed statements, and the selftest must still hear of them. */
function watched(engine: Engine, failures: Error[]): Engine {
  const note = (error: unknown, first: unknown) => {
    const verb = /^\w+( (TABLE|OR REPLACE VIEW|VIEW))?/.exec((first as Statement)?.sql ?? '')?.[0];
    // A column is widened in whichever of two spellings Athena takes.
    if (!(error instanceof Pause) && verb !== 'ALTER TABLE') {
      failures.push(verb ? new Error(`${verb}: ${messageOf(error)}`) : (error as Error));
    }
    throw error;
  };
  async function* query(statement: Statement, bookmark?: Bookmark) {
    try {
      yield* engine.query(statement, bookmark);
    } catch (error) {
      note(error, statement);
    }
  }
  return new Proxy(engine, {
    get(_, name: keyof Engine) {
      const member: unknown = engine[name];
      if (name === 'query') return query;
      if (typeof member !== 'function') return member;
      return (...given: unknown[]) =>
        member.apply(engine, given).catch((error: unknown) => note(error, given[0]));
    },
  });
}
