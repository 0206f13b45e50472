import type { Handoff } from '../../core/base/task.js';

/** Begin, Each entity and Report. */
export const STATES_OF_A_RUN = 3;

/** The states that the state machine enters for an entity whose invocations ended like this. */
export function statesOfEntity(handoffs: readonly Pick<Handoff, 'next'>[]): number {
  const [first, ...later] = handoffs;
  // Poll, and If unfinished.
  if (first?.next === 'done') return 2;
  const waits = handoffs.filter((handoff) => 'waitSeconds' in handoff && handoff.waitSeconds);
  // The second turn always goes to Curate, which passes it on if the source is next.
  const turns = later.length + (first?.next === 'source' ? 1 : 0);
  // Each later turn is a Task and a Choice, and Done follows the last.
  return 2 + 2 * turns + waits.length + 1;
}
