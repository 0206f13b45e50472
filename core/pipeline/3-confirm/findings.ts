import type { Collection } from '../../source/source.js';
import { textOf } from '../../storage/documents.js';
import { replyIn } from '../../storage/raw/parsed.js';
import type { Exchange } from '../../storage/raw/segment.js';
import type { DeadLetter } from '../../storage/read/dead-letters.js';
import type { RowTyper, TypedRow } from '../1-read/stage/type-row.js';
import { asListed } from './likeness.js';

/** What a confirmation concluded, stored as the last record of its segment. */
export interface Findings {
  readonly absent: readonly string[];
  /** Those whose rows came back fit to be copied. */
  readonly present: readonly string[];
  /** Those that are there, but came back in another shape than the list gives them. */
  readonly alive?: readonly string[];
  /** The members of the list's rows that have no column. A lookup's others are not copied. */
  readonly others?: readonly string[];
}

export function findingsRecord(entity: string, atMs: number, findings: Findings): Exchange {
  const body = Buffer.from(JSON.stringify(findings));
  return {
    entity,
    purpose: 'findings',
    url: '',
    status: 0,
    requestedAtMs: atMs,
    elapsedMs: 0,
    body,
  };
}

/** The tombstones of a confirmation's segment, and its near misses as the lookups returned them. */
export function readFindings(
  exchanges: readonly Exchange[],
  collection: Collection,
  typeRow: RowTyper,
): { tombstones: readonly string[]; nearMisses: (TypedRow | DeadLetter)[] } {
  const findings: Findings = JSON.parse(textOf((exchanges.at(-1) as Exchange).body));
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
    nearMisses: [...new Map(rows.map((row) => [row.key, row])).values()],
  };
}
