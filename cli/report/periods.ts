import type { ClosedPeriod, PeriodTotal } from '../../core/monitor/health/closed-periods.js';
import { whoAndWhy } from '../../core/monitor/health/orders.js';
import type { Report } from './gather.js';
import { type Section, tableOf } from './layout.js';
import { timeIn } from './words.js';

const MAX_TOTALS = 24;

const COLUMNS = [
  ['Amount', ''],
  ['As reported', 'number'],
  ['Adjustments', 'number'],
  ['Now', 'number'],
  ['Change', 'number'],
  ['Gross adjustments', 'number'],
] as const;

const PERCENT = new Intl.NumberFormat('en-US', {
  style: 'percent',
  minimumFractionDigits: 2,
  signDisplay: 'exceptZero',
});

export function periodsSection({ closedPeriods, timeZone }: Report): Section {
  const lead =
    closedPeriods.length > 0
      ? 'What was reported never changes. Later changes at the source are adjustments, and the two add up to the figure now. Gross adds the adjustments without their signs.'
      : 'No period has been closed.';
  const tables = closedPeriods.map((closed) => periodTable(closed, timeZone));
  return { id: 'periods', title: 'Closed periods', paragraphs: [lead], tables };
}

function periodTable(closed: ClosedPeriod, timeZone: string) {
  const { view, period, closedAt, restatedAt, overruled, totals, failure } = closed;
  const hidden = totals.length - MAX_TOTALS;
  const order = `It was closed ${whoAndWhy(closed)}.`;
  const note = [
    failure && `Its figures could not be read. ${failure}`,
    restatedAt && `▲ The adjustments passed the alert limit on ${timeIn(timeZone, restatedAt)}.`,
    hidden > 0 && `The view ${view}_periods has ${hidden} more.`,
    overruled.length > 0 && `It was closed by force, despite this: ${overruled.join(' ')}`,
  ];
  return tableOf(COLUMNS, totals.slice(0, MAX_TOTALS).map(totalRow), {
    heading: `${period} in ${view}, closed ${timeIn(timeZone, closedAt)}`,
    note: [order, ...note.flatMap((text) => (text ? text.replaceAll('`', '') : []))].join(' '),
  });
}

function totalRow({ amount, group, reported, net, gross, current }: PeriodTotal) {
  const by = Object.entries(group).map(([column, value]) => `${column} ${value ?? 'none'}`);
  const share = Number(net) / Math.abs(Number(reported));
  // One number of decimals for the row, with no digit lost.
  const decimals = Math.max(...[reported, net, current, gross].map(decimalsOf));
  const shown = (figure: string) => amountText(figure, decimals);
  return [
    [amount, ...by].join(', '),
    ...[reported, net, current].map(shown),
    Number.isFinite(share) ? PERCENT.format(share) : '',
    shown(gross),
  ] as const;
}

function decimalsOf(decimal: string): number {
  return (decimal.split('.')[1] ?? '').replace(/(?<=\d\d)0+$/, '').length;
}

/** Intl takes a string as an exact decimal. */
function amountText(decimal: string, digits: number): string {
  const format = { minimumFractionDigits: Math.min(digits, 20), maximumFractionDigits: 20 };
  return new Intl.NumberFormat('en-US', format).format(decimal as Intl.StringNumericLiteral);
}
