import { expect } from 'vitest';
import type { Verdict } from '../../core/base/outcome.js';
import { DAY_MS } from './fake-clock.js';
import { invoicesTable } from './finance.js';
import type { Home } from './home.js';
import type { Row, TableSpec } from './odata/table.js';
import {
  expectVerdict,
  loadedScenario,
  range,
  type ScenarioOptions,
  settingsFor,
} from './scenario.js';

/** It covers invoices 1 to 40. */
export const RULE = { column: 'Posted', before: '2026-01-11' };

/** Invoices 1 to 100, of as many euros as their number. Four were posted on each day of January. */
export function januaryInvoices(): TableSpec {
  const day = (id: number) => `2026-01-${String(Math.ceil(id / 4)).padStart(2, '0')}`;
  return invoicesTable(range(1, 100).map((id) => [id, day(id), `${id}.00`]));
}

export async function loadedInvoices(entity: Row, more: Partial<ScenarioOptions> = {}) {
  const options = { tables: { Invoices: januaryInvoices() }, entity, ...more };
  const scenario = await loadedScenario(options);
  const { home, server, clock } = scenario;
  return {
    ...scenario,
    Invoices: server.tables.Invoices,
    /** A sweep with a cap of its own. */
    night() {
      clock.advance(DAY_MS);
      return home.sync({ sweep: true });
    },
    configure: (changed: Row) => home.configure(settingsFor(server, { ...more, entity: changed })),
    archivedIds: (view = 'invoices') => idsWhere(home, view, '_archived_at IS NOT NULL'),
    liveIds: (view = 'invoices') => idsWhere(home, view, '_archived_at IS NULL'),
  };
}

async function idsWhere(home: Home, view: string, condition: string): Promise<number[]> {
  const rows = await home.query(`SELECT id FROM ${view} WHERE ${condition} ORDER BY id`);
  return rows.map(({ id }) => Number(id));
}

/** Every cell of these views is the same after a rebuild. */
export async function expectRebuildToAgree(
  home: Home,
  views: string[],
  verdict: Verdict = 'ok',
): Promise<void> {
  const cells = async () => {
    const all = [];
    for (const view of views)
      all.push(
        (await home.query(`SELECT * FROM ${view}`)).map((row) => JSON.stringify(row)).sort(),
      );
    return all;
  };
  const before = await cells();
  expectVerdict(await home.rebuild(), verdict);
  expect(await cells()).toEqual(before);
}
