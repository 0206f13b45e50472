import { counted, cutTo } from '../../../core/base/wording.js';
import type { LeavingSample } from '../../../core/monitor/health/leaving/evidence.js';
import type { Review, ReviewedRefusal } from '../../../core/monitor/health/leaving/review.js';
import type { LeavingTotal, LeavingTotals } from '../../../core/monitor/health/leaving/totals.js';
import { formatCount, formatTable, printable } from '../../output/text.js';

const MAX_KEYS_SHOWN = 20;
const MAX_TOTALS_SHOWN = 60;
const MAX_CELL_LENGTH = 40;

export function formatReview(review: Review, keep = false): string {
  if (review.refusals.length === 0) {
    return `${printable(review.entity.name)} has no refused deletes.\n`;
  }
  return review.refusals.map((refusal) => formatRefusal(refusal, review, keep)).join('');
}

function formatRefusal(
  refusal: ReviewedRefusal,
  { entity, offeredWith }: Review,
  keep: boolean,
): string {
  const { company, count, reason, list, columns } = refusal;
  const whose = company === undefined ? '' : ` of company ${printable(company)}`;
  if (columns) {
    return `The source no longer sends values for ${printable(columns.join(', '))}${whose}. Once that is allowed, the copy lets go of those it has kept, and a property that is gone leaves the views, also for any archived rows. Raw keeps them.\n`;
  }
  return [
    '\n',
    reason ? `${printable(reason)}\n` : '',
    `The sweep lacked ${counted(count, 'row')}${whose} in ${printable(entity.name)}.\n`,
    formatEvidence(refusal, keep),
    offeredWith === undefined ? '' : formatStrays(refusal, printable(offeredWith)),
    `The whole list is at ${printable(list)}\n`,
  ].join('');
}

function formatEvidence(
  { evidence, count, keyColumns, keys }: ReviewedRefusal,
  keep: boolean,
): string {
  if (evidence && 'totals' in evidence) {
    return `${formatTotals(evidence, count, keep)}Some of the rows:\n${formatSample(evidence.sample)}`;
  }
  const shown = keys.slice(0, MAX_KEYS_SHOWN).map((key) => key.map(cell));
  const rest = count > shown.length ? `... and ${formatCount(count - shown.length)} more. ` : '';
  const why = evidence ? ` (${printable(cutTo(evidence.failure, 500))})` : '';
  return `The copy could not be asked what they hold${why}. These are their keys:\n${formatTable(keyColumns, shown)}${rest}`;
}

function formatTotals(
  { basis, groupColumns, amountColumns, totals }: LeavingTotals,
  count: number,
  keep: boolean,
) {
  const hasPeriods = totals.some(({ period }) => period !== null);
  const hasCompanies = totals.some(({ company }) => company !== null);
  const head = [
    ...(hasPeriods ? ['period'] : []),
    ...(hasCompanies ? ['company'] : []),
    ...groupColumns,
    'rows',
    ...amountColumns,
  ];
  const rows = totals
    .slice(0, MAX_TOTALS_SHOWN)
    .map(({ period, isClosed, company, group, rows, amounts }) => [
      ...(hasPeriods ? [`${cell(period)}${isClosed ? ' (closed)' : ''}`] : []),
      ...(hasCompanies ? [cell(company)] : []),
      ...group.map(cell),
      formatCount(rows),
      ...amounts.map((amount) => amount?.replace(/^-?\d+/, withCommas) ?? 'NULL'),
    ]);
  const hidden = totals.slice(MAX_TOTALS_SHOWN);
  const closed = totals.filter(({ isClosed }) => isClosed);
  const closedNames = printable([...new Set(closed.map(({ period }) => period))].join(', '));
  const absentRows = count - rowsIn(totals);
  return [
    `${printable(basis)}\n`,
    formatTable(head, rows),
    hidden.length > 0 &&
      `... and ${counted(rowsIn(hidden), 'more row')} in ${counted(hidden.length, 'total')}, which --json lists.\n`,
    closed.length > 0 &&
      `Closed periods hold ${formatCount(rowsIn(closed))} of these rows: ${closedNames}. What was reported stays, and ${keep ? 'archived rows make no adjustment' : 'their deletes become adjustments'}.\n`,
    absentRows > 0 && `The copy no longer holds ${formatCount(absentRows)} of the listed rows.\n`,
  ]
    .filter(Boolean)
    .join('');
}

function formatStrays({ strays, count }: ReviewedRefusal, parent: string): string {
  if (!strays)
    return `It could not be found out which of them belong to those rows of ${parent}.\n`;
  if (strays.count === 0) return `All of them belong to those rows of ${parent}.\n`;
  return `Those rows of ${parent} account for ${formatCount(count - strays.count)} of them, and not for the other ${formatCount(strays.count)}, such as:\n${formatSample(strays.sample)}`;
}

function formatSample({ columns, rows }: LeavingSample): string {
  return formatTable(
    columns,
    rows.map((row) => row.map((value) => cutTo(cell(value), MAX_CELL_LENGTH))),
  );
}

const cell = (value: string | null) => value ?? 'NULL';
const withCommas = (digits: string) => digits.replace(/\B(?=(\d{3})+$)/g, ',');

function rowsIn(totals: readonly LeavingTotal[]): number {
  return totals.reduce((sum, { rows }) => sum + rows, 0);
}
