import type { Period } from '../settings/calendar.js';
import type { EntityState } from '../storage/state/entity.js';
import { financeValues } from '../warehouse/views/history-views.js';
import type { ViewSubject } from '../warehouse/views/view-subject.js';
import type { AskCopy } from './draft-close.js';
import { zoneDoubt } from './zone-doubt.js';

/** Why the figures would hang on a guess. A setting always settles it, so `--force` does not overrule it. */
export async function doubtOfClose(
  subject: ViewSubject,
  { state, period, next }: { state: EntityState; period: Period; next: Period },
  ask: AskCopy,
): Promise<string | undefined> {
  const { entity, calendar } = subject;
  return (
    financeValues(subject).unknownCurrency ??
    (await zoneDoubt({ state, entity, calendar, period, next }, ask))
  );
}
