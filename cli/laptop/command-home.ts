import type { Settings } from '../../core/settings/settings.js';
import type { CommandHome } from '../home.js';
import type { Laptop, LaptopOptions } from './home.js';
import { queryViews } from './query.js';

const WAITING = "Waiting for DuckDB's lock: a run is writing to the copy.";

/** Takes the folder's lock, and loads the pipeline, only for a command that needs them. */
export function laptopCommandHome(settings: Settings, options: LaptopOptions): CommandHome {
  const { folder, env, log } = options;
  let laptop: Laptop | undefined;
  const withNetwork = async () => {
    const { networkOf } = await import('../network.js');
    return { ...options, network: await networkOf(settings, env) };
  };
  const ports: CommandHome['ports'] = async ({ onlyLooks } = {}) => {
    if (onlyLooks) return (await import('./home.js')).storePorts(options);
    laptop ??= await (await import('./turns.js')).openAhead(await withNetwork());
    return laptop.ports;
  };
  return {
    ports,
    run: async (wanted) => (await import('./run.js')).runInFolder(settings, folder, ports, wanted),
    verify: async (prepare) =>
      (await import('./verify.js')).verifyInFolder(settings, await withNetwork(), prepare),
    async query(sql) {
      await (await import('./lost-copy.js')).requireInStep(folder, settings.entities);
      return queryViews(folder, sql, () => log?.({ level: 'info', message: WAITING }));
    },
    close: async () => laptop?.close(),
  };
}
