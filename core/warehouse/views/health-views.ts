import { SPELLINGS } from '../sql/dialect.js';
import { renderSql } from '../sql/render.js';

type ViewColumnType = 'varchar' | 'bigint' | 'timestamp' | 'boolean';

export interface HealthView {
  /** No entity's view can start with an underscore. */
  readonly name: string;
  readonly description: string;
  /** Its file in sql/health/. */
  readonly template: string;
  /** The column that says since when a row is there. Undefined where rows change. */
  readonly since?: string;
  /** In the order of its SELECT. Glue must be told them. */
  readonly columns: Readonly<Record<string, ViewColumnType>>;
}

const STATUS_CLASSES = ['2xx', '429', '4xx', '5xx', 'network'];

const typed = (type: ViewColumnType, ...names: string[]) =>
  Object.fromEntries(names.map((name) => [name, type]));

/** They read the stored journals and audits in place, so a run spends nothing on them. */
export const HEALTH_VIEWS: readonly HealthView[] = [
  {
    name: '_runs',
    description: 'Each run of each entity, with its verdict.',
    template: 'runs',
    since: 'ended_at',
    columns: {
      ...typed('varchar', 'run_id', 'entity', 'view_name', 'verdict'),
      ...typed('timestamp', 'started_at', 'ended_at', 'last_read_at'),
      ...typed('bigint', 'live_rows', ...STATUS_CLASSES.map((name) => `requests_${name}`)),
      ...typed('varchar', 'problem_code', 'problems', 'code_version'),
    },
  },
  {
    name: '_reads',
    description: 'Each poll and sweep, with what it found and changed.',
    template: 'reads',
    since: 'run_ended_at',
    columns: {
      ...typed('varchar', 'run_id', 'view_name', 'read_id', 'company', 'kind', 'ending'),
      run_ended_at: 'timestamp',
      ...typed('bigint', 'source_count', 'rows_read', 'inserted', 'updated', 'unchanged'),
      ...typed('bigint', 'deleted', 'dead_lettered', 'near_misses', 'unstamped_changes'),
      time_by_step_ms: 'varchar',
      archived: 'bigint',
    },
  },
  {
    name: '_deleted_rows',
    description: 'Each row that left the copy, with all that it held.',
    template: 'deleted-rows',
    since: 'deleted_at',
    columns: {
      ...typed('varchar', 'run_id', 'view_name', 'read_id'),
      deleted_at: 'timestamp',
      ...typed('varchar', 'row_key', 'row_values'),
    },
  },
  {
    name: '_unstamped_columns',
    description: 'Each column that a sweep found changed although the stamp had not moved.',
    template: 'unstamped-columns',
    since: 'run_ended_at',
    columns: {
      ...typed('varchar', 'run_id', 'view_name', 'read_id', 'company'),
      run_ended_at: 'timestamp',
      column_name: 'varchar',
      ...typed('bigint', 'changed_rows', 'wrong_for_at_most_ms'),
    },
  },
  {
    name: '_freshness',
    description: 'Each entity, with how current it is.',
    template: 'freshness',
    columns: {
      ...typed('varchar', 'entity', 'view_name', 'verdict'),
      ...typed('timestamp', 'newest_event_at', 'last_read_at', 'last_sweep_at', 'last_load_at'),
      stale_at: 'timestamp',
      is_stale: 'boolean',
    },
  },
];

/** `values` says where a laptop's `folder` is. */
export function selectOf(
  { template }: HealthView,
  target: Parameters<typeof renderSql>[0],
  values: object = {},
): string {
  const all = {
    ...SPELLINGS[target.dialect].jsonFunctions,
    statusClasses: STATUS_CLASSES,
    ...values,
  };
  return renderSql(target, `health/${template}`, all);
}
