import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { systemClock } from '../../core/base/clock.js';
import { openProject } from '../support/command-line.js';
import { DrivenHome } from '../support/driven-home.js';
import { expectExact } from '../support/exact.js';
import { laptopSite } from '../support/laptop-site.js';
import { ODataServer } from '../support/odata-server.js';
import { expectVerdict, order, ordersTable, settingsFor } from '../support/scenario.js';

const SEED = Number(process.env.TRUECOPY_TEST_SEED ?? 2026);
const KILLS = Number(process.env.TRUECOPY_TEST_KILLS ?? 4);

async function openPair() {
  const server = await ODataServer.start({
    tables: { Orders: ordersTable(300), Quotes: ordersTable(300) },
    clock: { nowMs: Date.now },
  });
  const settings = settingsFor(server, { source: { pageSize: 100 } });
  const project = await openProject(settings);
  const options = { clock: systemClock, log() {}, credentials: {} };
  // The same folder from this process, for the runs that need none of their own.
  const site = laptopSite(join(project.folder, '.truecopy'), options);
  return { server, settings, project, home: new DrivenHome(site, settings, systemClock, []) };
}

/** Resolves at the server's next request for a page, and answers it once `until` has. */
function nextPage(server: ODataServer, until?: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const stop = server.on('page', async (_request, answer) => {
      stop();
      resolve();
      await until;
      return answer();
    });
  });
}

describe('the real command', () => {
  it(`reaches the exact copy after SIGKILL at random moments (seed ${SEED})`, async () => {
    const { server, settings, project, home } = await openPair();
    const trial = await openProject(settings);
    const began = nextPage(server).then(Date.now);
    expect(await trial.run('sync')).toMatchObject({ exitCode: 0 });
    const workMs = Date.now() - (await began);

    let kills = 0;
    const percents = fc.sample(fc.noBias(fc.nat(90)), { seed: SEED, numRuns: KILLS });
    for (const [round, percent] of percents.entries()) {
      for (const table of Object.values(server.tables)) {
        table.updateUnstamped(table.rows[100], { Quantity: -round });
        table.insert(order(1000 + round));
        if (round < 12) table.delete(round + 1);
      }
      const reading = nextPage(server);
      const { kill, ended } = project.start('sync', '--sweep');
      await Promise.race([ended, reading.then(() => sleep((workMs * percent) / 100))]);
      kill();
      const { signal, exitCode, stderr } = await ended;
      if (signal) kills += 1;
      else expect([0, 3], stderr).toContain(exitCode);
    }
    expect(kills).toBeGreaterThan(0);

    expectVerdict(await home.sync({ sweep: true }), 'ok');
    for (const entity of ['Orders', 'Quotes']) await expectExact(project, server, entity);
    const allRows = 'SELECT * FROM orders UNION ALL SELECT * FROM quotes ORDER BY ALL';
    const rows = await project.query(allRows);
    expectVerdict(await home.rebuild(), 'ok');
    expect(await project.query(allRows)).toEqual(rows);
  });

  it('harms nothing when two syncs start at once', async () => {
    const { server, project } = await openPair();
    const runs = [project.run('sync'), project.run('sync')];
    void nextPage(server, Promise.race(runs));

    const endings = await Promise.all(runs);
    expect(endings.map(({ exitCode }) => exitCode).sort()).toEqual([0, 3]);
    expect(endings.find(({ exitCode }) => exitCode === 3).stderr).toMatch(/another/i);
    for (const entity of ['Orders', 'Quotes']) await expectExact(project, server, entity);
  });

  it('answers a query while a long read is under way', async () => {
    const { server, project, home } = await openPair();
    await home.sync({ entities: ['Orders'] });
    server.tables.Orders.insert(order(301));
    let finishQuery;
    const reading = nextPage(server, new Promise((resolve) => (finishQuery = resolve)));
    const syncing = home.sync({ sweep: true, entities: ['Orders'] });
    await reading;

    const query = await project.run(
      'query',
      'SELECT count(*) AS n FROM orders',
      '--format',
      'json',
    );
    finishQuery();
    expect(JSON.parse(query.stdout)).toEqual([{ n: '300' }]);
    expectVerdict(await syncing, 'ok');
    await expectExact(project, server, 'Orders');
  });
});
