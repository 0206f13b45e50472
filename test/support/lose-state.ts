import type { Home } from './home.js';
import { intercept } from './intercept.js';

/** Runs find nothing under each key until they have written it again. No store can delete. */
export async function loseState(home: Home, ...keys: string[]): Promise<void> {
  const lostVersions = new Map<string, string | undefined>();
  for (const key of keys) lostVersions.set(key, (await home.state.read(key))?.version);
  home.wrapPorts((ports) => ({
    ...ports,
    state: intercept(ports.state, async (method, [key, text, version], call) => {
      if (!lostVersions.has(key)) return call(key, text, version);
      if (method === 'read') return undefined;
      const lostVersion = lostVersions.get(key);
      lostVersions.delete(key);
      return call(key, text, lostVersion);
    }),
  }));
}
