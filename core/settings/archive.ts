import { DateTime } from 'luxon';
import { z } from 'zod';

const AGE = /^([1-9]\d{0,3}) ?(d|days?|mo|months?|y|years?)$/i;
const AGE_HELP = 'write a number of days, months or years, such as 90d, 18mo or 7y';
const UNITS = { d: 'days', m: 'months', y: 'years' } as const;

export const archive = z
  .strictObject({
    column: z.string().min(1).describe('The date or time by which the source archives rows.'),
    before: z.iso
      .date('write a day, such as 2024-01-01')
      .optional()
      .describe('The rule covers the rows of earlier days.'),
    olderThan: z
      .string({ error: AGE_HELP })
      .regex(AGE, AGE_HELP)
      .optional()
      .describe('In place of `before`: an age, such as 90d, 18mo or 7y.'),
  })
  .refine(
    ({ before, olderThan }) => (before === undefined) !== (olderThan === undefined),
    'write either `before` or `olderThan`',
  )
  .describe('Such rows stay in the views, with `_archived_at`, when the source drops them.');

export type ArchiveRule = z.output<typeof archive>;

interface WithRule {
  readonly archive?: ArchiveRule;
  readonly parentEntity?: WithRule;
}

/** Its own, or else that of the parent, which covers the rows under it too. */
export function archiveRuleOf(entity: WithRule): ArchiveRule | undefined {
  return entity.archive ?? entity.parentEntity?.archive;
}

/** The first day that the rule does not cover, as `YYYY-MM-DD`. */
export function firstUncoveredDay(rule: ArchiveRule, nowMs: number, timeZone: string): string {
  if (rule.before) return rule.before;
  const [, count, unit = ''] = AGE.exec(rule.olderThan ?? '') ?? [];
  const age = { [UNITS[unit[0]?.toLowerCase() as keyof typeof UNITS]]: Number(count) };
  const day = DateTime.fromMillis(nowMs, { zone: timeZone }).minus(age);
  return day.year < 1000 ? '1000-01-01' : (day.toISODate() as string);
}
