import { expect, it } from 'vitest';
import type { Role } from '../../core/base/task.js';
import { invoke } from '../../core/run/invoke.js';
import { readEntityState } from '../../core/storage/state/load.js';
import { DrivenHome } from '../support/driven-home.js';
import { expectExact } from '../support/exact.js';
import { FakeClock, HOUR_MS } from '../support/fake-clock.js';
import { ODataServer } from '../support/odata-server.js';
import { expectVerdict, loadedScenario, ordersTable, settingsFor } from '../support/scenario.js';
import { type Fault, type PortCall, WRITES, withFault } from './faulty-ports.js';
import { rewindableSite } from './rewindable-site.js';

it('can die after any write while a decimal grows, and no other row gets a new version', async () => {
  const clock = new FakeClock();
  const server = await ODataServer.start({ tables: { Orders: ordersTable(50) }, clock });
  const { site, mark, rewind } = await rewindableSite(clock);
  const settings = settingsFor(server, { source: { pageSize: 30 }, entity: { history: true } });
  const home = new DrivenHome(site, settings, clock, []);
  expectVerdict(await home.sync(), 'ok');
  clock.advance(HOUR_MS);
  server.tables.Orders.update(50, { Amount: '0.123456' });
  server.tables.Orders.updateUnstamped(7, { Amount: '33.333333333333333' });
  server.tables.Orders.delete(2);
  await home.query('DROP VIEW orders_history');
  await mark();

  const runWith = async (fault: Fault) => {
    await home.query('DROP VIEW IF EXISTS orders_history');
    await rewind();
    const mend = home.wrapPorts((ports) => withFault(ports, fault));
    const show = server.hide(['page', 'count'], ({ Id }) => Id === 7);
    await home.sync({ sweep: true }).catch(() => {});
    show();
    mend();
  };
  const calls: PortCall[] = [];
  await runWith((call, moment) => void (moment === 'before' && calls.push(call)));
  const writes = calls.filter(({ name }) => WRITES.test(name) && name !== 'objects.discardStaged');
  expect(writes.length).toBeGreaterThan(20);

  const versions = 'SELECT * FROM orders_history ORDER BY id, _loaded_at';
  for (const { index, name } of writes) {
    let isDead = false;
    await runWith((call, moment) => {
      isDead ||= call.index === index && moment === 'after';
      return isDead ? new Error('The process died.') : undefined;
    });
    const label = `after call ${index} (${name})`;
    expect(isDead, label).toBe(true);
    expectVerdict(await home.sync({ sweep: true }), 'ok');
    await expectExact(home, server, 'Orders');
    const history = await home.query(versions);
    expect(history, label).toHaveLength(52);
    expectVerdict(await home.rebuild(), 'ok');
    expect(await home.query(versions), label).toEqual(history);
  }
});

it('grows over many invocations, each of which is out of time at once', async () => {
  const { home, server, clock, poll, expectAllExact } = await loadedScenario({
    tables: { Orders: ordersTable(5) },
  });
  server.tables.Orders.update(1, { Quantity: 0 });
  await poll();
  clock.advance(HOUR_MS);
  server.tables.Orders.update(2, { Amount: '0.123456' });
  const task = { runId: 'hurried', entity: 'Orders', action: 'sync' } as const;
  const turn = (role: Role) =>
    (home as DrivenHome).site.withPorts((ports) =>
      role === 'source'
        ? invoke(task, home.settings, { ...ports, engine: undefined }, Infinity)
        : invoke(task, home.settings, { ...ports, source: undefined }, 0),
    );
  let pausesInRebuild = 0;
  let handoff = await turn('source');
  while (handoff.next !== 'done') {
    const { read, rebuild } = await readEntityState('orders', home);
    if (read && rebuild) pausesInRebuild++;
    handoff = await turn(handoff.next);
  }
  expect(pausesInRebuild).toBe(2);
  expect(handoff.outcome.verdict).toBe('ok');
  await expectAllExact();
});
