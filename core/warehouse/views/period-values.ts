import { DAY_MS, dayOf, dayText, timestampText } from '../../base/clock.js';
import { namesOf } from '../../schema/renames.js';
import { decimalFacets } from '../../schema/types.js';
import { dayZoneOf, fiscalPeriodsOf } from '../../settings/calendar.js';
import type { PeriodSettings } from '../../settings/finance.js';
import type { Close } from '../../storage/closes.js';
import { textLiteral } from '../sql/dialect.js';
import { currencyGroups } from './currency-groups.js';
import type { ShownColumn, ShownColumns } from './shown-columns.js';
import type { ViewSubject } from './view-subject.js';

/** Finer than any currency, and coarse enough to round away a float's noise. */
export const FLOAT_SCALE = 6;

/** An entity's periods and closes, as pieces of SQL. */
export function periodValues(
  { table, entity, calendar, asOfMs = Infinity }: ViewSubject,
  shown: ShownColumns,
) {
  const periods = entity.periods as PeriodSettings;
  const dateColumn = shown.findDate('periods.date', periods.date);
  const columnsOf = (setting: string, written: readonly string[] = []) => [
    ...new Set(written.map((each) => shown.find(setting, each))),
  ];
  const amounts = columnsOf('periods.amounts', periods.amounts);
  const namedGroups = columnsOf('periods.groupBy', periods.groupBy);
  const { groups: implied, unknownCurrency } = currencyGroups({ table, entity }, shown, amounts);
  const groups = [...new Set([...namedGroups, ...implied])];
  const keys = shown.all.filter(({ source }) => table.schema.key.includes(source));
  const labels = [...new Set([...keys, ...groups])];
  const both = amounts.find((amount) => labels.includes(amount));
  if (both) {
    throw shown.fault('periods.amounts', `${both.source} is also in the key or under \`groupBy\`.`);
  }
  const closes = (table.closes ?? []).filter(({ closedAtMs }) => closedAtMs <= asOfMs);
  const fiscal = fiscalPeriodsOf(calendar);
  return {
    dateColumn,
    day: shown.dayOf(dateColumn, dayZoneOf(entity, calendar)),
    amounts: amounts.map((column) => ({ ...column, ...summedAs(column, shown) })),
    namedGroups,
    groups,
    unknownCurrency,
    labels,
    closes: closes.map((close) => ({
      ...closeValues(close, closes, shown),
      days: !namesOf(dateColumn).includes(close.date) && daysOf(close),
    })),
    hasFiscalPeriods: fiscal !== undefined,
    fiscalPeriods: fiscal?.map((period) => ({ ...period, period: textLiteral(period.name) })),
  };
}

/** Amounts are added as decimals, so that totals do not depend on the order of the rows. */
export function summedAs({ source, type }: ShownColumn, shown: ShownColumns) {
  if (type === 'double') return { cast: 'TRY_CAST', type: `decimal(38,${FLOAT_SCALE})` };
  const scale = type === 'int' || type === 'bigint' ? 0 : decimalFacets(type)?.scale;
  if (scale !== undefined) return { cast: 'CAST', type: `decimal(38,${scale})` };
  throw shown.fault(
    'periods.amounts',
    `${source} is of type ${type}. Name a number, or give it a decimal type under \`columns\`.`,
  );
}

function daysOf({ from, startsMs, endsMs }: Close) {
  const length = Math.round((endsMs - startsMs) / DAY_MS);
  return { from, before: dayText(dayOf(Date.parse(from)) + length) };
}

function closeValues(close: Close, closes: readonly Close[], shown: ShownColumns) {
  // After a change of calendar, the period that follows is closed under another name.
  const nextCutMs = closes.find(
    ({ period, startsMs, endsMs }) =>
      endsMs > close.endsMs && (period === close.nextPeriod || startsMs <= close.endsMs),
  )?.cutMs;
  return {
    period: textLiteral(close.period),
    date: shown.findDate(`periods.date, as it was when ${close.period} was closed`, close.date)
      .typed,
    starts: timestampText(close.startsMs),
    ends: timestampText(close.endsMs),
    closedAt: timestampText(close.closedAtMs),
    cut: timestampText(close.cutMs),
    next: textLiteral(close.nextPeriod),
    nextCut: nextCutMs === undefined ? 'NULL' : `TIMESTAMP '${timestampText(nextCutMs)}'`,
  };
}
