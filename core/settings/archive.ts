import { DateTime } from 'luxon';
import { z } from 'zod';
import { SettingsError } from '../base/errors.js';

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
  readonly name: string;
  readonly archive?: ArchiveRule;
  readonly parentEntity?: WithRule;
}

/** Its own, or else that of the parent, which covers the rows under it too. */
export function archiveRuleOf(entity: WithRule): ArchiveRule | undefined {
  return entity.archive ?? entity.parentEntity?.archive;
}

/** The property by which an archived row is told from a new one with the same key. */
export function archiveDateOf(entity: WithRule & { readonly created?: string }) {
  return entity.archive?.column ?? entity.created;
}

/** The first day that the rule does not cover, as `YYYY-MM-DD`. It is never later than today. */
export function firstUncoveredDay(rule: ArchiveRule, nowMs: number, timeZone: string): string {
  const now = DateTime.fromMillis(nowMs, { zone: timeZone });
  const today = now.toISODate() as string;
  if (rule.before) return [rule.before, today].sort()[0] as string;
  const [, count, unit = ''] = AGE.exec(rule.olderThan ?? '') ?? [];
  const day = now.minus({ [UNITS[unit[0]?.toLowerCase() as keyof typeof UNITS]]: Number(count) });
  return day.year < 1000 ? '1000-01-01' : (day.toISODate() as string);
}

/** A mistyped year would let the source lose nearly every row. */
export function checkRule({ name, archive, parentEntity }: WithRule, nowMs: number): void {
  const inAYear = DateTime.fromMillis(nowMs, { zone: 'utc' }).plus({ years: 1 });
  if (archive?.before && DateTime.fromISO(archive.before, { zone: 'utc' }) > inAYear) {
    throw new SettingsError(
      `entities.${name}.archive.before: ${archive.before} is more than a year away, so the rule would cover nearly every row. Write the first day that the source does not archive, or use \`olderThan\`.`,
    );
  }
  if (parentEntity) checkRule(parentEntity, nowMs);
}
