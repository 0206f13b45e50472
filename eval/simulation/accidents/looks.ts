import { TruecopyError } from '../../../core/errors.js';
import { loadEntityState } from '../../../core/flow/state.js';
import { statusOf } from '../../../core/health/status.js';
import { sqlAsOf } from '../../../core/history/as-of.js';
import type { Ports } from '../../../core/ports.js';
import { standingOfTables } from '../../../core/recover/check-tables.js';
import type { Parts } from '../homes.js';

/** For commands that only look. They run within one event, so no fault strikes them. */
function portsToLook({ world, objects, state, withoutDefences }: Parts): Ports {
  const clock = { nowMs: () => world.nowMs + world.clockErrorMs, sleep: async () => {} };
  return { objects, state, clock, random: () => 0, log() {}, codeVersion: '', withoutDefences };
}

/** Whether `truecopy status` exits 0. Only on a laptop can it see the tables. */
export async function isStatusOk(parts: Parts): Promise<boolean> {
  const { settings, world, warehouse } = parts;
  const ports = portsToLook(parts);
  const { verdict } = await statusOf(settings, ports);
  if (verdict !== 'ok' || world.swarm.home === 'aws') return verdict === 'ok';
  for (const { view } of settings.entities) {
    const { state } = await loadEntityState(view, ports);
    if (state.run || (await standingOfTables(warehouse.marks, view, state)) !== 'agrees')
      return false;
  }
  return true;
}

/** What `--as-of` puts in the view's place, or its reason to refuse. */
export async function viewAsOf(parts: Parts, view: string, asOfMs: number) {
  const past = { settings: parts.settings, ports: portsToLook(parts), asOfMs };
  try {
    return `(${await sqlAsOf(`SELECT * FROM ${view}`, { ...past, target: parts.warehouse.marks })})`;
  } catch (error) {
    if (error instanceof TruecopyError) return error;
    throw error;
  }
}
