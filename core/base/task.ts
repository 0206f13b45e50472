import { isoTime } from './clock.js';
import type { EntityOutcome } from './outcome.js';
import type { Ports } from './ports.js';

/** What a driver carries between invocations. It holds ids only. */
export interface Task {
  /** Letters, digits, `-` and `_`. Unique per run, and the same for all its entities. */
  readonly runId: string;
  /** As named in the settings. */
  readonly entity: string;
  /** `sweep` is a sync that sweeps whatever the hour. */
  readonly action: 'sync' | 'sweep' | 'rebuild' | CloseOrder;
}

export interface CloseOrder {
  /** The period's name. */
  readonly close: string;
  readonly force?: boolean;
}

/** Whether the action reads the source. */
export function isSync(action: Task['action']): boolean {
  return action === 'sync' || action === 'sweep';
}

export type Role = 'source' | 'engine';

/** Invoke `next` with the same task, after `waitSeconds`. */
export interface NextTurn {
  readonly next: Role;
  readonly waitSeconds: number;
}

/** How an invocation ends. */
export type Handoff = NextTurn | { readonly next: 'done'; readonly outcome: EntityOutcome };

export const ENTITIES_AT_ONCE = 3;

export function newRunId({ clock, random }: Pick<Ports, 'clock' | 'random'>): string {
  const time = isoTime(clock.nowMs()).replace(/[-:]|\.\d+/g, '');
  const suffix = Math.floor(random() * 2 ** 32).toString(16);
  return `${time}-${suffix.padStart(8, '0')}`;
}
