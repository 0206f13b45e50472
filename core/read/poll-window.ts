import { HOUR_MS } from '../clock.js';
import type { CompanyState } from '../flow/state.js';
import type { EntitySchema } from '../schema/types.js';
import type { EntitySettings } from '../settings/settings.js';
import { instantOfStamp, lowestStamp, stampGrainMs } from '../source/stamp.js';

/** No two time zones are further apart. */
export const FURTHEST_ZONE_MS = 26 * HOUR_MS;

/** How far the polls have come, by the source's clock and by its stamps. */
export type Marks = Pick<CompanyState, 'watermarkMs' | 'reachedStamp'>;

/** How much further back than `overlap` the polls have been found to need. */
export function leadOf({ lead }: Pick<CompanyState, 'lead'>, entity: EntitySettings): number {
  return lead?.overlapMs === entity.overlap ? lead.ms : 0;
}

export function widenPolls(company: CompanyState, entity: EntitySettings, ms: number): boolean {
  if (ms <= leadOf(company, entity)) return false;
  company.lead = { ms, overlapMs: entity.overlap };
  return true;
}

/**
 * Where a poll starts. Stamps may come from a slower clock than the replies do, so it starts no
 * later than just after the newest stamp seen. That costs a healthy source nothing, since no row
 * lies between.
 */
export function pollStartMs(
  { watermarkMs = 0, reachedStamp }: Marks,
  leadMs: number,
  entity: EntitySettings,
  schema: EntitySchema,
): number {
  const stamped = schema.traits?.parent?.schema ?? schema;
  const grainMs = stampGrainMs(entity.parentEntity ?? entity, stamped);
  const unseenFromMs = reachedStamp ? instantOfStamp(entity, reachedStamp) + grainMs : -Infinity;
  const byStampMs = Math.max(unseenFromMs, watermarkMs - FURTHEST_ZONE_MS);
  return Math.min(watermarkMs - entity.overlap - leadMs, byStampMs);
}

/** A stamp value, in canonical text, no later than any that the next poll asks for. */
export function earliestPolled(
  company: Marks & Pick<CompanyState, 'lead'>,
  entity: EntitySettings,
  schema: EntitySchema,
): string {
  const startMs = pollStartMs(company, leadOf(company, entity), entity, schema);
  return `${lowestStamp(entity, schema, startMs)}.000000`;
}
