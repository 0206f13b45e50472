import { HOUR_MS } from '../../base/clock.js';
import type { EntitySettings } from '../../settings/settings.js';
import { instantOfStamp } from '../../source/stamp.js';
import { reachedStampOf } from '../../storage/read/open-read.js';
import { pagesOf } from './collections.js';
import type { Trial } from './trial.js';

/** By how much a source may shift the time in a filter. A day's worth covers a filter by day. */
const SHIFTS_MS = [0, 1, 2, 4, 8, 16, 32].map((hours) => hours * HOUR_MS);
/** A source may read "since" as "after". */
const JUST_BEFORE_MS = 1000;

/** Asks, as a poll would, for the newest row that the sweep saw. Undefined where that shows nothing. */
export async function filterShiftMs(trial: Trial): Promise<number | null | undefined> {
  const { context, read, readers } = trial;
  const { source, entity } = read.settings;
  const stamp = reachedStampOf(read);
  if (!stamp || context.run.isOnlyLooking) return undefined;
  // By the stamp alone, or a new row would answer for it.
  const alone = (each: EntitySettings) => ({ ...each, insertStamp: undefined });
  const parentEntity = entity.parentEntity && alone(entity.parentEntity);
  const settings = { source, entity: { ...alone(entity), parentEntity } };
  const { collection, pageSize } = pagesOf(context.protocol(), { ...read, settings });
  const fullRows = Math.min(
    pageSize,
    ...read.slices.map(({ cursor }) => cursor.provenPageRows || Infinity),
  );
  let hasRows = false;
  for (const shiftMs of SHIFTS_MS) {
    const stampedFromMs = instantOfStamp(entity, stamp) - JUST_BEFORE_MS - shiftMs;
    const page = await trial.firstPage({ stampedFromMs, onlyKeys: true }, collection);
    // A filter that is turned down fails each poll in plain sight.
    if (!page) return undefined;
    const stamps = page.families?.map((one) => one.stamp) ?? page.rows.map(readers.readStamp);
    // Later ones may be new, or placeholders that any filter brings.
    const isReached = stamps.some((each) => each === undefined || (each && each <= stamp));
    if (isReached || stamps.length >= fullRows) return shiftMs;
    hasRows ||= stamps.length > 0;
  }
  return hasRows ? undefined : null;
}
