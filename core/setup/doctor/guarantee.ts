import { MINUTE_MS } from '../../base/clock.js';
import { LONG_READ_PAGES } from '../../base/limits.js';
import type { EntitySettings } from '../../settings/settings.js';
import type { Subject } from '../trials/subject.js';
import { roughly } from './duration.js';

/** Two counts, and the empty page that proves the end. */
const REQUESTS_BESIDE_PAGES = 3;

export interface Guarantee {
  readonly changes: string;
  readonly deletes: string;
}

export interface Cost {
  readonly requests: number;
  readonly durationMs: number;
}

export interface PageTiming {
  readonly rows: number;
  readonly elapsedMs: number;
}

/** What was found to work. */
interface Abilities {
  readonly canPoll: boolean;
  readonly hasLookup: boolean;
  readonly hasCount: boolean;
  readonly sweepsKeys: boolean;
}

export function guaranteeOf(entity: EntitySettings, abilities: Abilities): Guarantee {
  const { keySweepEvery } = entity;
  const byKeys =
    abilities.sweepsKeys && keySweepEvery
      ? ` A key sweep finds deletes every ${roughly(keySweepEvery)}.`
      : '';
  return { changes: changesOf(entity, abilities) + byKeys, deletes: deleteProof(abilities) };
}

function changesOf(entity: EntitySettings, { canPoll }: Abilities): string {
  const { stamp, created, parentEntity, revisionWindow, reconcile, sweepEvery } = entity;
  const cadence = sweepEvery ? ` (every ${roughly(sweepEvery)})` : '';
  const byDay =
    created &&
    `with the next sweep${cadence} for rows made in the last ${roughly(revisionWindow)}, and within ${roughly(reconcile.every)} for older rows`;
  if (!canPoll) {
    return `Changes arrive ${byDay || `only with a sweep${cadence}, which compares every row`}.`;
  }
  const later = byDay || `with the next sweep${cadence}`;
  if (parentEntity) {
    return `Changes that move ${parentEntity.name}.${parentEntity.stamp} arrive with each run; others, and the loss of a parent, ${later}.`;
  }
  return stamp === created
    ? `New rows arrive with each run; edits and deletes ${later}.`
    : `Stamped changes arrive with each run; other edits, and deletes, ${later}.`;
}

function deleteProof({ hasLookup, hasCount }: Abilities): string {
  if (hasLookup)
    return 'A row is deleted only when the source, asked for its key, says it is gone.';
  return hasCount
    ? 'Weaker proof: a row is deleted when two counted sweeps in a row lack it.'
    : 'Weaker proof: with no lookup and no count, every delete waits for `approve`.';
}

/** Of reading that many rows in pages like this one. */
export function estimateCost(
  rows: number | undefined,
  page: PageTiming | undefined,
  { source, entity, collection }: Pick<Subject, 'source' | 'entity' | 'collection'>,
): Cost | undefined {
  if (rows === undefined || !page) return undefined;
  const requests = Math.ceil(rows / Math.max(1, page.rows)) + REQUESTS_BESIDE_PAGES;
  const { requestsPerMinute = Infinity, requestsAtOnce = Infinity } = source;
  const isSliced = (collection.keyRanges ?? entity.created) && requests > LONG_READ_PAGES;
  const atOnce = isSliced ? Math.min(entity.parallel, requestsAtOnce) : 1;
  const requestMs = Math.max(page.elapsedMs / atOnce, MINUTE_MS / requestsPerMinute);
  return { requests, durationMs: Math.round(requests * requestMs) };
}
