import type { Page, SourceRow } from '../../base/exchange.js';
import { exactJson, parseJson } from '../../base/json.js';
import { textOf } from '../documents.js';
import type { ListEnd } from '../read/cursor.js';
import type { Change, Exchange } from './segment.js';

/** A page, which may be an answer that was taken for the end; or a count. */
export type ParsedReply = (Page & { readonly end?: ListEnd }) | number | 'capped' | undefined;

/**
 * The exchange with its parsed reply for a body, each row as `keep` leaves it. Whatever else the
 * response held is gone, so no protocol needs an editor for its bodies.
 */
export function asParsed(
  { headers, charset, ...facts }: Exchange,
  changed: Change,
  reply: ParsedReply,
  keep: (row: SourceRow) => SourceRow,
): Exchange {
  const stored = typeof reply === 'object' ? storedPage(reply, keep) : (reply ?? null);
  return { ...facts, changed, body: Buffer.from(exactJson(stored)) };
}

/** Rows that stand under their parents are not stored a second time. */
function storedPage(
  { rows, families, envelope, ...page }: Page,
  keep: (row: SourceRow) => SourceRow,
) {
  return {
    ...page,
    rows: families ? [] : rows.map(keep),
    families: families?.map(({ parentRow, ...family }) => ({
      ...family,
      rows: family.rows.map(keep),
    })),
  };
}

/** The reply in a stored exchange of either form. `parse` reads one that is as served. */
export function replyIn<T extends ParsedReply>(
  exchange: Exchange,
  parse: (response: Exchange) => T,
): T {
  if (!exchange.changed) return parse(exchange);
  const stored = (parseJson(textOf(exchange.body)) ?? undefined) as ParsedReply;
  const families = typeof stored === 'object' ? stored.families : undefined;
  const rows = families?.flatMap((family) => family.rows);
  return (rows ? { ...(stored as Page), rows } : stored) as T;
}
