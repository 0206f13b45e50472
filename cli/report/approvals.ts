import { whatWasAllowed } from '../../core/monitor/health/orders.js';
import type { Report } from './gather.js';
import { type Section, tableOf } from './layout.js';
import { timeIn } from './words.js';

const COLUMNS = [
  ['Table', ''],
  ['When', 'short'],
  ['Allowed', ''],
  ['By', 'wide'],
  ['Reason', 'wide'],
] as const;

export function approvalsSection({ status: { entities }, timeZone }: Report): Section | undefined {
  const rows = entities
    .flatMap(({ view, approvals }) => approvals.map((approval) => ({ view, ...approval })))
    .sort((a, b) => b.approvedAt.localeCompare(a.approvedAt))
    .map(
      (one) =>
        [
          one.view,
          timeIn(timeZone, one.approvedAt),
          whatWasAllowed(one),
          one.by ?? 'No identity on record',
          one.reason ?? 'None given',
        ] as const,
    );
  if (rows.length === 0) return undefined;
  return {
    id: 'approvals',
    title: 'Approvals',
    paragraphs: [
      'Many deletes at once, or the loss of a column, wait until a person allows them. These are the last ten approvals for each table.',
    ],
    tables: [tableOf(COLUMNS, rows)],
  };
}
