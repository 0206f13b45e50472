import { expect } from 'vitest';
import type { Engine } from '../../core/base/ports.js';
import { DrivenHome } from '../support/driven-home.js';
import { expectExact } from '../support/exact.js';
import { FakeClock, HOUR_MS } from '../support/fake-clock.js';
import { intercept } from '../support/intercept.js';
import { ODataServer } from '../support/odata-server.js';
import { expectVerdict, ordersTable, settingsFor } from '../support/scenario.js';
import { type PortCall, withFault } from './faulty-ports.js';
import { rewindableSite } from './rewindable-site.js';

/** Thirty loaded orders in a home that, like AWS, cannot know that it is the only writer. */
export async function smallCopy() {
  const clock = new FakeClock();
  const server = await ODataServer.start({ tables: { Orders: ordersTable(30) }, clock });
  const { site } = await rewindableSite(clock);
  const home = new DrivenHome(site, settingsFor(server), clock, []);
  home.wrapPorts((ports) => ({ ...ports, isSoleWriter: false }));
  expectVerdict(await home.sync(), 'ok');
  return {
    clock,
    server,
    home,
    orders: server.tables.Orders,
    expectExact: () => expectExact(home, server, 'Orders'),
    sweep() {
      clock.advance(HOUR_MS);
      return home.sync({ sweep: true });
    },
    /** Stands in for one method of the engine, until the returned function is called. */
    onEngine(name: keyof Engine, instead: (engine: Engine, ...args: any[]) => unknown) {
      return home.wrapPorts((ports) => ({
        ...ports,
        engine: intercept(ports.engine, (method, args, call) =>
          method === name ? instead(ports.engine, ...args) : call(...args),
        ),
      }));
    },
    async dieBefore(isFatal: (call: PortCall) => boolean, run: () => Promise<unknown>) {
      let isDead = false;
      const mend = home.wrapPorts((ports) =>
        withFault(ports, (call, moment) => {
          isDead ||= moment === 'before' && isFatal(call);
          return isDead ? new Error('The process died.') : undefined;
        }),
      );
      await run();
      mend();
      expect(isDead).toBe(true);
    },
  };
}
