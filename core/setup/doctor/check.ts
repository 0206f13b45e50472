/**
 * - `note`: runs will be right, but slower or less guarded than they could be.
 * - `warn`: runs will be wrong, degraded or late until a setting is changed.
 * - `fail`: runs cannot work.
 */
export const STATUSES = ['ok', 'note', 'warn', 'fail'] as const;
export type Status = (typeof STATUSES)[number];

export interface Check {
  readonly name: string;
  readonly status: Status;
  /** Whole sentences: what was found and, unless all is well, the setting that mends it. */
  readonly message: string;
}

export function check(name: string, status: Status, message: string): Check {
  return { name, status, message };
}

export function worstStatus(checks: readonly Pick<Check, 'status'>[]): Status {
  return STATUSES.findLast((status) => checks.some((each) => each.status === status)) ?? 'ok';
}

export function isProblem(status: Status): boolean {
  return status === 'warn' || status === 'fail';
}
