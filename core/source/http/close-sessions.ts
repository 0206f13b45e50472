import type { Ports } from '../../base/ports.js';
import { Deadline } from './deadline.js';
import { allSharedBy } from './shared.js';
import { Wire } from './wire.js';

/** The longest wait for the request budget. It fits in what a Lambda has left after its deadline. */
const PATIENCE_MS = 20_000;

/** Closes the cookie sessions that these ports have opened. The next request opens a new one. */
export async function closeSessions(ports: Ports): Promise<void> {
  const sourcePorts = ports.source;
  if (!sourcePorts) return;
  const deadline = new Deadline(ports.clock, ports.clock.nowMs() + PATIENCE_MS);
  for (const shared of allSharedBy(sourcePorts)) {
    const wire = new Wire({ ...shared, ports, sourcePorts, deadline, onResponse: () => {} });
    await shared.signIn.close({ ports, deadline, wire });
  }
}
