import { z } from 'zod';
import { isFuture } from '../../base/clock.js';
import { Damaged } from '../../base/errors.js';
import type { Ports } from '../../base/ports.js';
import { decodeDocument, withMembers } from '../documents.js';
import { layout } from '../layout.js';
import { CLOSE_SHAPE, READ_MEMBERS, readOfFormat1, SCHEMA_SHAPE } from '../raw/format-1.js';
import { oweSweep } from './company-transitions.js';
import type { EntityState } from './entity.js';

const checkedState = withMembers<EntityState>({
  ledgerLength: z.int().min(0),
  readsOpened: z.int().min(0),
  companies: z.record(
    z.string(),
    z.object({
      recent: z.object({}),
      applied: z.object({}),
      deadLetters: z.object({ listed: z.object({}) }),
      open: z.array(z.object({ code: z.string(), message: z.string() })),
    }),
  ),
  table: z
    .object({
      name: z.string(),
      schema: SCHEMA_SHAPE,
      rows: z.number(),
      loadedAtMs: z.number(),
      closes: z.array(CLOSE_SHAPE).optional(),
    })
    .optional(),
  read: z.object(READ_MEMBERS).optional(),
  closing: CLOSE_SHAPE.optional(),
});

/** Its sweeps took more on trust, so one is owed: it mends what they got wrong, and says how much is proven. */
function stateOfFormat1(state: EntityState, view: string): EntityState {
  for (const company of Object.values(checkedState(state).companies)) oweSweep(company);
  return { ...state, read: state.read && readOfFormat1(state.read), loose: [layout.raw(view)] };
}

export interface LoadedState {
  /** Empty where nothing is stored, or what is stored is damaged. */
  readonly state: EntityState;
  readonly version: string | undefined;
  readonly damage?: string;
}

export async function loadEntityState(
  view: string,
  ports: Pick<Ports, 'state'>,
): Promise<LoadedState> {
  const key = layout.entityState(view);
  const stored = await ports.state.read(key);
  const empty = { ledgerLength: 0, readsOpened: 0, companies: {} };
  if (!stored) return { state: empty, version: undefined };
  try {
    const state = decodeDocument<EntityState>(stored.text, key, (old) => stateOfFormat1(old, view));
    return { state, version: stored.version };
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    return { state: empty, version: stored.version, damage: error.finding };
  }
}

export const SYNC_REMAKES_STATE = '`truecopy sync` makes it again from raw, and nothing is lost.';

export async function readEntityState(
  view: string,
  ports: Pick<Ports, 'state'>,
): Promise<EntityState> {
  const { state, damage } = await loadEntityState(view, ports);
  if (damage) throw new Damaged(damage, SYNC_REMAKES_STATE);
  return state;
}

/** Whether a live run other than `runId` holds the entity. */
export function isHeld(state: EntityState, ports: Ports, runId?: string): boolean {
  const { run } = state;
  if (!run || run.runId === runId || ports.isSoleWriter) return false;
  const nowMs = ports.clock.nowMs();
  // A clock that was ahead would otherwise hold the entity until its own date came.
  return nowMs < run.leaseExpiresAtMs && !isFuture(run.startedAtMs, nowMs);
}
