import { isNamedLikeCurrency } from '../schema/currency.js';
import type { Period } from '../settings/calendar.js';
import type { EntityState } from '../storage/state/entity.js';
import { whyNoTotals } from '../warehouse/views/currency-groups.js';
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
    currencyDoubt(subject, state) ??
    (await zoneDoubt({ state, entity, calendar, period, next }, ask))
  );
}

function currencyDoubt(subject: ViewSubject, { metMembers = [] }: EntityState) {
  const { unknownCurrency, groups } = financeValues(subject);
  if (unknownCurrency || subject.entity.periods?.oneCurrency) return unknownCurrency;
  if (groups.some(({ source }) => isNamedLikeCurrency(source))) return undefined;
  // The rows of a REST source may carry it, though the settings give it no column.
  const unlisted = metMembers.find(isNamedLikeCurrency);
  return unlisted && whyNoTotals(unlisted);
}
