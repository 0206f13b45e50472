import { describe, expect, it } from 'vitest';
import { messageOf } from '../../core/base/errors.js';
import { DrivenHome } from '../support/driven-home.js';
import { expectExact } from '../support/exact.js';
import { FakeClock, HOUR_MS } from '../support/fake-clock.js';
import { ODataServer } from '../support/odata-server.js';
import {
  expectVerdict,
  order,
  ordersTable,
  readLinesAt,
  settingsFor,
} from '../support/scenario.js';
import { type Fault, type PortCall, WRITES, withFault } from './faulty-ports.js';
import { rewindableSite } from './rewindable-site.js';

const ALL_ROWS = 'SELECT * FROM orders ORDER BY id';

/** A source with work waiting, and a home that goes back to just before the run that does it. */
async function stage(work: 'loads' | 'updates and deletes') {
  const clock = new FakeClock();
  const server = await ODataServer.start({ tables: { Orders: ordersTable(50) }, clock });
  const { site, mark, rewind } = await rewindableSite(clock);
  const home = new DrivenHome(site, settingsFor(server, { source: { pageSize: 30 } }), clock, []);
  const deletedIds = work === 'loads' ? [] : [2, 40];
  if (work !== 'loads') {
    expectVerdict(await home.sync(), 'ok');
    clock.advance(HOUR_MS);
    server.tables.Orders.update(1, { Quantity: 0 });
    server.tables.Orders.updateUnstamped(50, { Quantity: 0 });
    server.tables.Orders.insert(order(51));
    server.tables.Orders.delete(...deletedIds);
  }
  await mark();

  async function runWith(fault: Fault) {
    await rewind();
    const mend = home.wrapPorts((ports) => withFault(ports, fault));
    const ending = await home.sync({ sweep: true }).catch(messageOf);
    mend();
    return ending;
  }

  async function expectRecovery() {
    expectVerdict(await home.sync({ sweep: true }), 'ok');
    await expectExact(home, server, 'Orders');
    if (deletedIds.length > 0) {
      const audited = await readLinesAt(home, home.objects.locate('audit/orders'));
      expect(audited.map(({ row }) => Number(row.id)).sort()).toEqual(deletedIds);
    }
  }

  async function expectSameRebuilt() {
    const rows = await home.query(ALL_ROWS);
    expectVerdict(await home.rebuild(), 'ok');
    expect(await home.query(ALL_ROWS)).toEqual(rows);
  }

  const calls: PortCall[] = [];
  await runWith((call, moment) => void (moment === 'before' && calls.push(call)));
  expect(calls.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['http', 'state.write', 'objects.putIfAbsent', 'engine.merge']),
  );
  const writes = calls.filter(({ name }) => WRITES.test(name) && name !== 'objects.discardStaged');
  return { writes, runWith, expectRecovery, expectSameRebuilt };
}

async function labelled(label: string, check: () => Promise<void>): Promise<void> {
  await check().catch((error) => {
    error.message = `${label}: ${error.message}`;
    throw error;
  });
}

function fullDisk(isFullAt: (index: number) => boolean): Fault {
  const full = Object.assign(new Error('ENOSPC: no space left on device, write'), {
    code: 'ENOSPC',
  });
  return ({ name, index }, moment) =>
    isFullAt(index) && moment === 'before' && WRITES.test(name) ? full : undefined;
}

describe.each(['loads', 'updates and deletes'] as const)('a run that %s', (work) => {
  // Only writes leave anything behind, so a death at any other call equals one of these.
  it('can die after any write, and the next run reaches the exact copy', async () => {
    const { writes, runWith, expectRecovery, expectSameRebuilt } = await stage(work);
    for (const { index, name } of writes) {
      let isDead = false;
      await runWith((call, moment) => {
        isDead ||= call.index === index && moment === 'after';
        return isDead ? new Error('The process died.') : undefined;
      });
      expect(isDead).toBe(true);
      await labelled(`Died after call ${index} (${name})`, () =>
        expectRecovery().then(expectSameRebuilt),
      );
    }
  });

  it('loses nothing when the disk is full for any one write', async () => {
    const { writes, runWith, expectRecovery } = await stage(work);
    for (const { index, name } of writes) {
      await runWith(fullDisk((at) => at === index));
      await labelled(`Full at call ${index} (${name})`, expectRecovery);
    }
  });
});

// It leaves what a death at that write does, so the recovery is tested above.
it('names a disk that stays full from any write on', async () => {
  const { writes, runWith } = await stage('loads');
  for (const { index } of writes) {
    const ending = await runWith(fullDisk((at) => at >= index));
    expect(JSON.stringify(ending)).toContain('no space left');
  }
});
