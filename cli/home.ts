import type { RunOutcome } from '../core/base/outcome.js';
import type { Log, Ports } from '../core/base/ports.js';
import type { Task } from '../core/base/task.js';
import type { Settings } from '../core/settings/settings.js';
import type { Verification } from '../core/storage/verify/result.js';
import type { VerifyTask } from '../core/storage/verify/task.js';
import type { QueryResult } from './output/results.js';

export interface RunOptions {
  readonly action: Task['action'];
  /** As named in the settings. All of them when undefined. */
  readonly entities?: string[];
}

/** Stages what the tasks need. They all have one run id. */
export type PrepareVerification = (ports: Ports) => Promise<VerifyTask[]>;

/** What a command needs of the place where the copy lives, so that it is written once for both. */
export interface CommandHome {
  run(options: RunOptions): Promise<RunOutcome>;
  verify(prepare: PrepareVerification, options?: { needsCopy: boolean }): Promise<Verification[]>;
  query(sql: string): Promise<QueryResult>;
  /** Answers as the views stood at that time, or rejects. */
  queryAsOf(sql: string, asOfMs: number): Promise<QueryResult>;
  /**
   * With `onlyLooks`, the caller reads objects and state and nothing else. A laptop then takes no
   * lock, so the command works while a run is under way. It rejects where it has no copy to look at,
   * unless `mayBeEmpty`.
   */
  ports(options?: { onlyLooks?: boolean; mayBeEmpty?: boolean }): Promise<Ports>;
  close(): Promise<void>;
}

export interface HomeOptions {
  readonly aws?: boolean;
  readonly settings: Settings;
  readonly log: Log;
}

export async function openHome(options: HomeOptions): Promise<CommandHome> {
  const home = await openChosenHome(options);
  const guard = async (sql: string) => {
    const { refuseWhatLeft } = await import('../core/pipeline/upkeep/copies/query-guard.js');
    await refuseWhatLeft(sql, options.settings, await home.ports({ onlyLooks: true }));
  };
  return {
    ...home,
    query: (sql) => guard(sql).then(() => home.query(sql)),
    queryAsOf: (sql, asOfMs) => guard(sql).then(() => home.queryAsOf(sql, asOfMs)),
  };
}

/** Loads only the chosen home: DuckDB and the AWS SDK are both slow to start. */
async function openChosenHome({ aws, settings, log }: HomeOptions): Promise<CommandHome> {
  if (aws) return (await import('./aws/home.js')).openAwsHome(settings, log);
  const { laptopCommandHome } = await import('./laptop/command-home.js');
  const { claimDataFolder, findDataFolder } = await import('./laptop/data-folder.js');
  const folder = await findDataFolder(settings);
  const claim = () => claimDataFolder(settings, log);
  return laptopCommandHome(settings, { folder, claim, env: process.env, log });
}
