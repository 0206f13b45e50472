import { asParsed, type ParsedReply, replyIn } from '../../storage/raw/parsed.js';
import type { Exchange } from '../../storage/raw/segment.js';
import type { OpenRead } from '../../storage/read/open-read.js';

/**
 * A reply to a request without the entity's filter, as raw keeps it. The user chose not to copy
 * those rows, and a source may send them whole though only their keys were asked for.
 */
export function keysOnly(
  { schema, settings }: OpenRead,
  exchange: Exchange,
  reply: ParsedReply,
): Exchange {
  if (typeof reply !== 'object') return exchange;
  const kept = [...schema.key, settings.entity.stamp ?? []].flat();
  return asParsed(
    exchange,
    'outside the filter',
    replyIn(exchange, () => reply),
    (row) => Object.fromEntries(kept.map((name) => [name, row[name]])),
  );
}
