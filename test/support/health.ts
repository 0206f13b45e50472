import { gatherReport } from '../../cli/report/gather.js';
import type { Ports } from '../../core/base/ports.js';
import { statusOf } from '../../core/monitor/health/status.js';
import type { Home } from './home.js';

/** What a command that only looks is given. */
export function lookingPorts({ objects, state, clock }: Home): Ports {
  return { objects, state, clock, random: Math.random, log() {}, codeVersion: 'test' };
}

export function statusIn(home: Home) {
  return statusOf(home.settings, lookingPorts(home));
}

export async function reportIn(home: Home, { days = 30, showsValues = true } = {}) {
  const query = async (sql: string) => {
    const rows = await home.query(sql);
    return { columns: Object.keys(rows[0] ?? {}), rows: rows.map((row) => Object.values(row)) };
  };
  const ports = async () => lookingPorts(home);
  return gatherReport(home.settings, { ports, query }, await statusIn(home), { days, showsValues });
}
