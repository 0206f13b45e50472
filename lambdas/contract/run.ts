import { z } from 'zod';
import { SettingsError } from '../../core/base/errors.js';
import type { Role, Task } from '../../core/base/task.js';
import type { Ending } from '../../core/monitor/alerts/endings.js';
import { isChecked } from '../../core/monitor/checks/checks.js';
import { findEntities } from '../../core/settings/parse.js';
import type { Settings } from '../../core/settings/settings.js';
import { LAMBDA_RETRY } from './timing.js';

/** Step Functions fails an execution at 25,000 events. The rest is for the run's own states. */
const EVENTS_FOR_ENTITIES = 24_500;
/** The Maps, the first curate, which may do no work, and the hand-over to a further execution. */
const EVENTS_PER_ENTITY = 45;
/** A Choice, a Wait and a Task, and three events for each retry. */
const EVENTS_PER_TURN = 9 + 3 * LAMBDA_RETRY.attempts;
/** Past this, an entity has no room for the two turns of a plain merge. */
export const MAX_ENTITIES = 300;

/** The names by which the CLI finds its way in the state machine's definition and history. */
export const BEGIN_STATE = 'Begin';
export const REPORT_STATE = 'Report';
/** The error of an execution that reached its end with an entity failed or refused. */
export const RUN_FAILED = 'RunFailed';

const runInput = z.strictObject({
  action: z
    .union([
      z.enum(['sync', 'sweep', 'rebuild', 'verify']),
      z.strictObject({ close: z.string(), force: z.boolean().optional() }),
    ])
    .default('sync'),
  entities: z.array(z.string()).min(1).optional(),
  /** Given when one execution carries on the work of another. */
  runId: z
    .string()
    .regex(/^[\w-]{1,80}$/)
    .optional(),
});

export interface BegunRun {
  readonly runId: string;
  readonly isVerify?: true;
  readonly turns: readonly Turn[];
  /** Set where the report must first run the checks. */
  readonly hasChecks?: true;
}

interface StatesError {
  readonly Error?: string;
  readonly Cause?: string;
}

export interface EndedRun extends Omit<BegunRun, 'turns'> {
  readonly turns: readonly (Ending & {
    /** The ending of an entity that needed more than one turn. */
    readonly later?: readonly Ending[];
    readonly error?: StatesError;
  })[];
}

/** Checks an execution's input, and gives each entity its first turn and its share of the history. */
export function planTurns(executionName: string, input: unknown, settings: Settings): BegunRun {
  const checked = runInput.safeParse(input);
  if (!checked.success) {
    throw new SettingsError(`The execution's input is wrong. ${z.prettifyError(checked.error)}`);
  }
  const { action, entities, runId = executionName.replace(/[^\w-]/g, '_') } = checked.data;
  const chosen = findEntities(settings, entities);
  const events = EVENTS_FOR_ENTITIES / chosen.length - EVENTS_PER_ENTITY;
  const turnsLeft = Math.floor(events / EVENTS_PER_TURN);
  const turns = chosen.map(
    ({ name }): Turn => ({
      runId,
      entity: name,
      action,
      next: 'source',
      waitSeconds: 0,
      turnsLeft,
    }),
  );
  if (action === 'verify') return { runId, turns, isVerify: true };
  // An execution that carries on one entity leaves the checks to the one that started it.
  const hasChecks = isChecked(settings, action) && checked.data.runId === undefined;
  return { runId, turns, ...(hasChecks && { hasChecks }) };
}

export function endingsOf({ turns }: EndedRun): Ending[] {
  return turns.map((first) => {
    const { entity, verdict } = first.later?.[0] ?? first;
    return { entity, verdict, crash: first.error && describeError(first.error) };
  });
}

/** A function's error has its message inside a JSON cause; any other's cause is plain text. */
export function describeError({ Error: name, Cause: cause }: StatesError): string {
  let message = cause;
  try {
    message = JSON.parse(cause ?? '').errorMessage ?? cause;
  } catch {}
  return [name, message].filter(Boolean).join(': ');
}

/** One invocation of extract or curate, as the state machine asks for it. */
export interface Turn extends Omit<Task, 'action'> {
  readonly action: Task['action'] | 'verify';
  readonly next: Role;
  readonly waitSeconds: number;
  /** Of this entity's share of the execution's history. */
  readonly turnsLeft: number;
}
