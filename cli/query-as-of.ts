import { isoTime } from '../core/base/clock.js';
import { parseAsOf } from '../core/warehouse/as-of/as-of.js';
import type { QueryResult } from './output/results.js';
import type { CommandContext } from './with-home.js';

export async function queryAsOf(
  sql: string,
  asOf: string,
  { settings, home, terminal }: CommandContext,
): Promise<QueryResult> {
  const asOfMs = parseAsOf(asOf, settings.calendar.timeZone);
  const result = await home.queryAsOf(sql, asOfMs);
  terminal.clearProgress();
  process.stderr.write(`As of ${isoTime(asOfMs)}.\n`);
  return result;
}
