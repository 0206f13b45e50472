import type { Turn } from './contract/run.js';
import { commonPorts, names, settings } from './deployment.js';
import { deployedEngine } from './engine.js';
import { deadlineOf, type LambdaContext, type TurnResult, takeTurn } from './turn.js';

export async function handler(turn: Turn, context: LambdaContext): Promise<TurnResult> {
  // To save a transition, the state machine comes here after the first extract without looking.
  if (turn.next !== 'engine') return { ...turn, unfinished: [true] };
  const ports = commonPorts(turn);
  const deadlineMs = deadlineOf(context);
  const engine = deployedEngine({ workGroup: names.workGroup, clock: ports.clock, deadlineMs });
  return takeTurn(turn, settings, { ...ports, engine }, deadlineMs);
}
