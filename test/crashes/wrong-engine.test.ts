import { describe, it } from 'vitest';
import { DAY_MS } from '../support/fake-clock.js';
import { expectVerdict } from '../support/scenario.js';
import { smallCopy } from './small-copy.js';

describe('an engine that', () => {
  it('deletes another row than it was told to fails the audit, and the next run restores it', async () => {
    const { home, orders, sweep, onEngine, expectExact } = await smallCopy();
    orders.delete(9);
    const mend = onEngine('merge', (engine, { token }, target) => {
      const sql = `DELETE FROM ${engine.tablesDatabase}.${target.table} WHERE id = 8`;
      return engine.merge({ sql, token }, target);
    });
    expectVerdict(await sweep(), 'failed', 'audit-failed');

    mend();
    // The wrong delete has used up the day's cap.
    home.clock.advance(DAY_MS);
    expectVerdict(await home.sync(), 'ok');
    await expectExact();
  });

  it('lists fewer missing keys than it counted fails the preflight', async () => {
    const { orders, sweep, onEngine } = await smallCopy();
    orders.delete(9);
    onEngine('query', async function* (engine, statement) {
      for await (const row of engine.query(statement)) if (!('_key' in row)) yield row;
    });
    expectVerdict(await sweep(), 'failed', 'preflight-failed');
  });

  it('does not account for every staged key degrades the run', async () => {
    const { orders, sweep, onEngine } = await smallCopy();
    orders.update(1, { Quantity: 0 });
    onEngine('query', async function* (engine, statement) {
      for await (const row of engine.query(statement)) yield { ...row, unchanged: '0' };
    });
    expectVerdict(await sweep(), 'degraded', 'counts-differ');
  });
});
