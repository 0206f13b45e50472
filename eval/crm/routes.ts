import { type ErpResponse, reply } from '../erp/messages.js';
import { BadQuery } from '../odata/subject.js';
import type { Row } from './rows.js';
import type { CrmTable, Filter } from './table.js';

export const PAGE_ROWS = 500;
/** A page of ids alone may be longer. */
export const KEY_PAGE_ROWS = 5000;

/** Answers `/{table}`, `/{table}/count` and `/{table}/deleted`. */
export function answer(table: CrmTable, route: string, query: URLSearchParams): ErpResponse {
  if (route === 'count') return reply(200, `{"count":${table.count(filterOf(query))}}`);
  if (route === 'deleted') return page(deletions(table, query), null);
  const ids = query.get('ids')?.split(',');
  const rows = ids
    ? ids.flatMap((id) => table.row(Number(id)) ?? []).slice(0, limitOf(query))
    : table.list(filterOf(query), limitOf(query));
  return page(rows, query.get('fields'));
}

function page(rows: readonly Row[], fields: string | null): ErpResponse {
  const data = JSON.stringify(rows, fields?.split(','));
  // Amounts go as numbers with their trailing zeros, which JSON.stringify cannot write.
  return reply(200, `{"data":${data.replace(/"amount":"(-?\d+\.\d+)"/g, '"amount":$1')}}`);
}

function deletions(table: CrmTable, query: URLSearchParams): Row[] {
  const sinceMs = timeOf(query, 'since') ?? 0;
  const afterId = numberOf(query, 'after') ?? 0;
  return table.bin
    .filter(({ id, deletedAtMs }) => id > afterId && deletedAtMs >= sinceMs)
    .sort((a, b) => a.id - b.id)
    .slice(0, limitOf(query))
    .map(({ id, deletedAtMs }) => ({ id, deleted_at: new Date(deletedAtMs).toISOString() }));
}

function limitOf(query: URLSearchParams): number {
  const most = query.get('fields') === 'id' ? KEY_PAGE_ROWS : PAGE_ROWS;
  return Math.min(most, numberOf(query, 'limit') ?? PAGE_ROWS);
}

function filterOf(query: URLSearchParams): Filter {
  return {
    afterId: numberOf(query, 'after'),
    upToId: numberOf(query, 'up_to'),
    createdFromMs: timeOf(query, 'created_from'),
    createdBeforeMs: timeOf(query, 'created_before'),
  };
}

function numberOf(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  if (text === null) return undefined;
  if (!/^\d{1,15}$/.test(text)) throw new BadQuery(`${name} takes a whole number.`);
  return Number(text);
}

function timeOf(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  if (text === null) return undefined;
  const atMs = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(atMs)) throw new BadQuery(`${name} takes a time in UTC, as ISO 8601.`);
  return atMs;
}
