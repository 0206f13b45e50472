import type { Order } from '../../base/task.js';
import type { CommitRecord } from './commit-log.js';

const APPROVALS_KEPT = 10;

/** What a person allowed, as `status` and the report tell it. The commit log has every one. */
export interface Approval extends Partial<Order> {
  /** Its record's. */
  readonly id: string;
  readonly atMs: number;
  /** The rows whose deletes were allowed. */
  readonly rows: number;
  /** They were to stay as archived. */
  readonly isKept?: true;
  /** The properties whose loss was allowed. */
  readonly columns: readonly string[];
}

/** The latest few, newest last, with the record's if it is of an approval. */
export function withApprovalIn(
  entry: CommitRecord,
  approvals: readonly Approval[] | undefined,
): readonly Approval[] | undefined {
  if (entry.kind !== 'approved' && entry.kind !== 'accepted') return approvals;
  const { id, atMs, by, reason } = entry;
  const allowed =
    entry.kind === 'approved'
      ? { rows: entry.list.count, isKept: entry.list.isKept, columns: [] }
      : { rows: 0, columns: entry.columns };
  const others = approvals?.filter((approval) => approval.id !== id) ?? [];
  return [...others, { id, atMs, by, reason, ...allowed }].slice(-APPROVALS_KEPT);
}
