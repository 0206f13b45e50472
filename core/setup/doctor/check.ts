/**
 * - `note`: runs will be right, but slower or less guarded than they could be.
 * - `warn`: runs will be wrong, degraded or late until a setting is changed.
 * - `fail`: runs cannot work.
 */
const STATUSES = ['ok', 'note', 'warn', 'fail'] as const;
export type Grade = (typeof STATUSES)[number];

export interface Check {
  readonly name: string;
  readonly status: Grade;
  /** Whole sentences: what was found and, unless all is well, the setting that fixes it. */
  readonly message: string;
}

export function check(name: string, status: Grade, message: string): Check {
  return { name, status, message };
}

export function worstStatus(checks: readonly Pick<Check, 'status'>[]): Grade {
  return STATUSES.findLast((status) => checks.some((each) => each.status === status)) ?? 'ok';
}

export function isProblem(status: Grade): boolean {
  return status === 'warn' || status === 'fail';
}
