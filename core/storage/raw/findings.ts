import { textOf } from '../documents.js';
import type { Exchange } from './segment.js';

/** What a confirmation concluded, stored as the last record of its segment. */
export interface Findings {
  /** Those that are gone, and leave the copy. */
  readonly absent: readonly string[];
  /** Those that are gone, and stay. */
  readonly archived?: readonly string[];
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

/** The segment's checksum has vouched for the record. */
export function findingsIn(segment: readonly Exchange[]): Findings {
  return JSON.parse(textOf((segment.at(-1) as Exchange).body));
}
