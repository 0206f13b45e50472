import type { Log } from '../../core/base/ports.js';
import type { Settings } from '../../core/settings/settings.js';
import type { SqlTarget } from '../../core/warehouse/views/shown-columns.js';
import { awsNames } from '../../lambdas/contract/names.js';
import type { ViewSnapshot, WantedRows } from '../base/snapshot.js';
import { DUCKDB_TARGET } from '../laptop/duck-sql.js';

/** How a command writes SQL for the copy and gets long results out of it, in either home. */
export interface ServedRows {
  readonly target: SqlTarget;
  snapshot(
    wanted: readonly WantedRows[],
    scratch: string,
    memoryLimit?: string,
  ): Promise<ViewSnapshot[]>;
}

export function sqlTargetOf({ name }: Settings, aws: boolean | undefined): SqlTarget {
  return aws ? { dialect: 'athena', ...awsNames(name) } : DUCKDB_TARGET;
}

export function servedRows(settings: Settings, aws: boolean | undefined, log: Log): ServedRows {
  return {
    target: sqlTargetOf(settings, aws),
    snapshot: async (wanted, scratch, memoryLimit) =>
      aws
        ? (await import('../aws/snapshot.js')).snapshotOnAws(settings, wanted, scratch)
        : (await import('../laptop/snapshot.js')).snapshotInFolder(
            settings,
            wanted,
            scratch,
            log,
            memoryLimit,
          ),
  };
}
