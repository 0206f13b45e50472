import type { Exchange } from '../raw/segment.js';
import type { OpenRead } from './open-read.js';
import type { Reply } from './questions.js';

/**
 * A reply to a request without the entity's filter, as raw keeps it. The user chose not to copy
 * those rows, and a source may send them whole though only their keys were asked for.
 */
export function keysOnly(
  { schema, settings }: OpenRead,
  exchange: Exchange,
  reply: Reply,
): Exchange {
  if (typeof reply !== 'object') return exchange;
  const kept = [...schema.key, settings.entity.stamp ?? []].flat();
  const rows = reply.rows.map((row) =>
    Object.fromEntries(kept.map((name) => [name, row[name]?.toString()])),
  );
  const page = { ...reply, rows, envelope: undefined };
  return { ...exchange, changed: 'outside the filter', body: Buffer.from(JSON.stringify(page)) };
}
