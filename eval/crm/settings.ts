import type { FakeCrm } from './crm.js';
import { PAGE_ROWS } from './routes.js';
import { COLUMNS, TABLE_NAMES, type TableName } from './rows.js';

/** Never resolved: the CRM answers in place of the network. */
export const ORIGIN = 'https://crm.invalid';
/** What a page takes in a simulation. One request at a time would use 38% of the budget. */
export const LATENCY_MS = 800;

type Fields = Readonly<Record<string, unknown>>;

/** Fields to add to `source` and to each entity. */
export type MoreSettings = Partial<Record<TableName | 'source', Fields>>;

/** The truecopy.yaml that copies the fake CRM's tables, but for those with no rows. */
export function crmSettings(crm: FakeCrm, origin: string, more: MoreSettings = {}) {
  const { requestsPerMinute, hasRecycleBin } = crm.options;
  const entityOf = (name: TableName) => ({
    key: 'id',
    ...(name === 'activities'
      ? {
          created: 'created_at',
          createdSince: new Date(crm.historyFromMs).toISOString().slice(0, 10),
        }
      : { sweepEvery: '1d' }),
    columns: COLUMNS[name],
    rest: {
      count: { path: `${name}/count`, at: '/count' },
      ...(hasRecycleBin && { deleted: { path: `${name}/deleted`, since: 'since' } }),
    },
    ...more[name],
  });
  return {
    name: 'crm',
    source: {
      url: `${origin}/api`,
      protocol: 'rest',
      requestsPerMinute,
      pageSize: PAGE_ROWS,
      rest: {
        rows: '/data',
        paging: { type: 'key', parameter: 'after', sizeParameter: 'limit' },
        keyRange: { after: 'after', upTo: 'up_to' },
        created: { from: 'created_from', before: 'created_before' },
        fields: 'fields',
        lookup: { type: 'batch', parameter: 'ids' },
      },
      ...more.source,
    },
    entities: Object.fromEntries(
      TABLE_NAMES.filter((name) => crm.options[name] > 0).map((name) => [name, entityOf(name)]),
    ),
  };
}
