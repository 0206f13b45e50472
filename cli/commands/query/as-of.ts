import { isoTime } from '../../../core/base/clock.js';
import { parseAsOf } from '../../../core/warehouse/as-of/as-of.js';
import type { QueryResult } from '../../base/backend.js';
import type { CommandContext } from '../shared/with-backend.js';

export async function queryAsOf(
  sql: string,
  asOf: string,
  { settings, backend, terminal }: CommandContext,
): Promise<QueryResult> {
  const asOfMs = parseAsOf(asOf, settings.calendar.timeZone);
  const result = await backend.queryAsOf(sql, asOfMs);
  terminal.clearProgress();
  process.stderr.write(`As of ${isoTime(asOfMs)}.\n`);
  return result;
}
