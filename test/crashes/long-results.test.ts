import { expect, it } from 'vitest';
import type { EntityOutcome } from '../../core/base/outcome.js';
import type { Bookmark, Engine, Statement } from '../../core/base/ports.js';
import type { Task } from '../../core/base/task.js';
import { invoke } from '../../core/run/invoke.js';
import { loadedCrm } from '../support/crm.js';
import type { DrivenHome } from '../support/driven-home.js';
import { HOUR_MS } from '../support/fake-clock.js';
import { intercept } from '../support/intercept.js';
import { range } from '../support/scenario.js';

/** Two files' worth of keys, and of audited rows. */
const DELETED_ROWS = 10_300;

it('lists, audits and audits again more rows than an invocation has time for, each once', async () => {
  const { clock, contacts, ...scenario } = await loadedCrm({
    contacts: DELETED_ROWS + 20,
    requestsPerMinute: 100_000,
    settings: { contacts: { overCap: 'confirm' } },
  });
  const home = scenario.home as DrivenHome;
  /** For each result, the rows at which it was opened. */
  const openings = new Map<string, number[]>();
  /** As Athena's, with a row for a byte. Five thousand rows take all of an invocation's time. */
  async function* query(engine: Engine, statement: Statement, bookmark: Bookmark) {
    const first = bookmark.offsetBytes ?? 0;
    openings.set(statement.token, [...(openings.get(statement.token) ?? []), first]);
    let rows = 0;
    for await (const row of engine.query(statement)) {
      if (++rows <= first) continue;
      if (rows - first === 5000) clock.advance(HOUR_MS / 4);
      bookmark.offsetBytes = rows;
      yield row;
    }
  }
  async function run(runId: string, action: Task['action']): Promise<EntityOutcome> {
    for (let turns = 0; turns < 20; turns++) {
      const handoff = await home.site.withPorts((ports) => {
        const engine = intercept(ports.engine, (method, args, call) =>
          method === 'query' && args[1] ? query(ports.engine, args[0], args[1]) : call(...args),
        );
        const task = { runId, entity: 'contacts', action };
        return invoke(task, home.settings, { ...ports, engine }, clock.nowMs() + HOUR_MS / 6);
      });
      if (handoff.next === 'done') return handoff.outcome;
    }
    throw new Error('The run does not end.');
  }
  const audited = () =>
    home.query('SELECT count(*) AS n, count(DISTINCT row_key) AS keys FROM _deleted_rows');

  for (const id of range(1, DELETED_ROWS)) contacts.delete(id);
  expect(await run('first', 'sweep')).toMatchObject({
    verdict: 'ok',
    reads: [{ deleted: DELETED_ROWS }],
  });
  for (const id of range(1, 5)) contacts.delete(DELETED_ROWS + id);
  await run('second', 'sweep');
  const files = await home.listObjects('audit/contacts/');
  expect(files).toHaveLength(3);

  for (const key of files) await home.removeObject(key);
  expect((await run('third', 'rebuild')).verdict).toBe('ok');
  expect(await home.listObjects('audit/contacts/')).toEqual(files);
  expect(await audited()).toEqual([{ n: `${DELETED_ROWS + 5}`, keys: `${DELETED_ROWS + 5}` }]);
  const resumed = [0, 10_000];
  expect([...openings.values()]).toEqual([resumed, resumed, [0], [0], resumed]);
  await scenario.expectAllExact();
});
