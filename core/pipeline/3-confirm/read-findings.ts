import type { Collection } from '../../source/source.js';
import { findingsIn } from '../../storage/raw/findings.js';
import { replyIn } from '../../storage/raw/parsed.js';
import type { Exchange } from '../../storage/raw/segment.js';
import type { DeadLetter } from '../../storage/read/dead-letters.js';
import type { RowTyper, TypedRow } from '../1-read/stage/type-row.js';
import { asListed } from './likeness.js';

/** The tombstones and archived keys of a confirmation's segment, and its near misses as the lookups returned them. */
export function readFindings(
  exchanges: readonly Exchange[],
  collection: Collection,
  typeRow: RowTyper,
): {
  tombstones: readonly string[];
  archived: readonly string[];
  nearMisses: (TypedRow | DeadLetter)[];
} {
  const findings = findingsIn(exchanges);
  const present = new Set(findings.present);
  const rows = exchanges
    .filter(({ purpose, rejection }) => purpose === 'lookup' && rejection === undefined)
    .flatMap((exchange) => {
      const lookup = collection.lookups[exchange.lookup ?? 0];
      const page = replyIn(exchange, () => lookup?.parse(exchange, exchange.keys ?? []));
      const { rows = [] } = page ?? {};
      return lookup?.hasOwnRoute ? rows.map((row) => asListed(row, findings.others)) : rows;
    })
    .map(typeRow)
    .filter(({ key }) => present.has(key));
  return {
    tombstones: findings.absent,
    archived: findings.archived ?? [],
    nearMisses: [...new Map(rows.map((row) => [row.key, row])).values()],
  };
}
