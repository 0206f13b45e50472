import { isoTime } from '../../base/clock.js';
import type { Order } from '../../base/task.js';
import { counted, firstNames } from '../../base/wording.js';
import type { EntityState } from '../../storage/state/entity.js';

export interface OrderSummary {
  /** Null where the order named nobody: it was started by hand on AWS, or by an earlier release. */
  readonly by: string | null;
  readonly reason: string | null;
}

export interface ApprovalSummary extends OrderSummary {
  readonly approvedAt: string;
  /** The rows whose deletes were allowed. */
  readonly rows: number;
  /** Whether they were to stay as archived. */
  readonly isKept: boolean;
  /** The properties whose loss was allowed. */
  readonly columns: readonly string[];
}

export function orderSummaryOf({ by, reason }: Partial<Order>): OrderSummary {
  return { by: by ?? null, reason: reason ?? null };
}

/** The latest few, newest first. */
export function approvalSummariesOf({ approvals = [] }: EntityState): ApprovalSummary[] {
  return approvals.toReversed().map(({ atMs, rows, isKept = false, columns, ...order }) => ({
    approvedAt: isoTime(atMs),
    ...orderSummaryOf(order),
    rows,
    isKept,
    columns,
  }));
}

/** Ends a sentence such as `It was closed`. The reason is quoted, so it cannot pass for our words. */
export function whoAndWhy({ by, reason }: Partial<OrderSummary>): string {
  const who = by ? `by ${by}` : 'with no identity on record';
  return reason ? `${who}, for the reason ${JSON.stringify(reason)}` : who;
}

/** `8 deletes`, `the loss of Memo`. */
export function whatWasAllowed({ rows, isKept, columns }: ApprovalSummary): string {
  if (isKept) return `the archiving of ${counted(rows, 'row')}`;
  return columns.length > 0 ? `the loss of ${firstNames(columns)}` : counted(rows, 'delete');
}
