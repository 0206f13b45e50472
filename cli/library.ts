import type { RunOutcome } from '../core/base/outcome.js';
import type { Log } from '../core/base/ports.js';
import { DEFAULT_CONFIG } from '../core/base/wording.js';
import type { Status } from '../core/monitor/health/status.js';
import { entitiesFor, type SyncChoice, syncAction } from '../core/settings/chosen-days.js';
import type { Settings } from '../core/settings/settings.js';
import type { Integrity } from '../core/verify/integrity/result.js';
import type { Backend, QueryResult, RunOptions } from './base/backend.js';
import { loadOtherSources, loadSettings } from './base/settings-file.js';
import { openBackend } from './operations/open-backend.js';
import { readStatus } from './operations/read-status.js';
import type { VerifyReport } from './operations/verify.js';

export interface CopyOptions {
  /** The settings file. On a laptop the data is in its `dataFolder`, or beside it. @default truecopy.yaml */
  readonly config?: string;
  /** Use the deployed stack. @default false */
  readonly aws?: boolean;
  /** Receives progress and warnings. @default - they are dropped */
  readonly log?: Log;
}

interface Choice {
  /** As named in the settings. @default - all of them */
  readonly entities?: readonly string[];
}

/**
 * Each method gives what its command prints with `--json`. A run that fails resolves with that
 * verdict. Nothing is held between calls, so there is nothing to close.
 */
export interface Copy {
  readonly settings: Settings;
  sync(options?: Choice & SyncChoice): Promise<RunOutcome>;
  rebuild(options?: Choice): Promise<RunOutcome>;
  /** `with` names the settings files of other sources, whose views are then `truecopy_NAME.VIEW`. */
  query(sql: string, options?: { readonly with?: readonly string[] }): Promise<QueryResult>;
  /** `sample` is a number of random rows to ask for, in place of all. */
  verify(options?: Choice & { readonly sample?: number }): Promise<VerifyReport>;
  status(options?: Choice): Promise<Status>;
  /** `heads` are hashes of commit records that were kept elsewhere. */
  integrity(options?: Choice & { readonly heads?: readonly string[] }): Promise<Integrity>;
}

/** Rejects with `SettingsError` when the settings are wrong. */
export async function openCopy(options: CopyOptions = {}): Promise<Copy> {
  const { config = DEFAULT_CONFIG, aws, log = () => {} } = options;
  const settings = await loadSettings(config);
  const use = async <T>(work: (backend: Backend) => Promise<T>): Promise<T> => {
    const backend = await openBackend({ aws, settings, log });
    try {
      return await work(backend);
    } finally {
      await backend.close();
    }
  };
  const run = (action: RunOptions['action'], { entities }: Choice) =>
    use((backend) => backend.run({ action, entities: entitiesFor(action, settings, entities) }));
  return {
    settings,
    sync: async (choice = {}) => run(syncAction(choice, Date.now()), choice),
    rebuild: (choice = {}) => run('rebuild', choice),
    query: (sql, { with: files = [] } = {}) =>
      use(async (backend) => backend.query(sql, await loadOtherSources(settings, [files].flat()))),
    verify: ({ entities: entity, sample } = {}) =>
      use(async (backend) =>
        (await import('./operations/verify.js')).verify(settings, backend, { entity, sample }),
      ),
    status: ({ entities: entity } = {}) =>
      use((backend) => readStatus(settings, backend, { config, aws, entity })),
    integrity: (choice = {}) =>
      use(async (backend) =>
        (await import('./operations/integrity.js')).integrity(settings, backend, {
          ...choice,
          aws,
          log,
        }),
      ),
  };
}
