import { z } from 'zod';
import { oneStatement } from '../base/user-sql.js';
import { emailAddresses } from './addresses.js';
import { duration, nameList, sqlName, timeOfDay, timeZone } from './fields.js';

const property = z.string().min(1);
const day = z.iso.date('write a day, such as 2026-01-31');
const ownZone = timeZone.optional().describe('Default: calendar.timeZone.');

/** Athena takes 256 KiB, and a check is wrapped in a little more SQL. */
const MAX_CHECK_LENGTH = 50_000;
const sql = z
  .string()
  .trim()
  .min(1)
  .max(MAX_CHECK_LENGTH, `write at most ${MAX_CHECK_LENGTH} characters`)
  .refine((text) => oneStatement(text) !== undefined, 'write one statement')
  .transform((text) => oneStatement(text) as string);

const periods = z.strictObject({
  date: property.describe('The date or time that decides the period of a row.'),
  amounts: nameList.describe('The numbers that are reported.'),
  groupBy: nameList
    .optional()
    .describe('What they are reported by. The company and the currency are added by themselves.'),
  oneCurrency: z
    .boolean()
    .optional()
    .describe('No group under groupBy mixes currencies, so nothing is added to it.'),
  watchUnclosed: z
    .boolean()
    .optional()
    .describe('Also alert when a past period changes that was never closed.'),
  alertPercent: z
    .number()
    .min(0)
    .max(100)
    .default(0.5)
    .describe("Alert when a closed period's changes pass this share of its total."),
});

const activeCount = z.strictObject({
  source: property.describe("Which rows are active, as a filter in the source's own syntax."),
  copy: sql.describe('The same as an SQL condition on the view.'),
  toleranceRows: z.int().min(0).default(0).describe('A difference of this many rows passes.'),
});

/** An entity's settings for keeping more than today's rows, and for vouching for them. */
export const financeFields = {
  deletes: z
    .enum(['remove', 'mark'])
    .default('remove')
    .describe('`mark` also keeps deleted rows, in the view NAME_all.'),
  history: z
    .boolean()
    .default(false)
    .describe('Keep every version of every row, in the view NAME_history.'),
  businessDate: property
    .optional()
    .describe('The property that says which day a row counts for. Default: periods.date.'),
  timesAreLocal: z
    .boolean()
    .optional()
    .describe(
      'A time counts for the day that the source wrote, with no change of zone. Default: true with a stampTimeZone.',
    ),
  periods: periods.optional().describe('Lets `truecopy close` lock its periods.'),
  readyBy: z
    .union(
      [
        timeOfDay.transform((at): DailyTime => ({ at })),
        z.strictObject({ at: timeOfDay, timeZone: ownZone }),
      ],
      {
        error: 'write a 24-hour time, such as "07:00", or { at: "07:00", timeZone: Europe/Berlin }',
      },
    )
    .optional()
    .describe("Alert when the night's sweep is not complete at this time of day."),
  maxLag: duration.optional().describe('Alert when the source was last read longer ago than this.'),
  activeCount: activeCount
    .optional()
    .describe("After each sweep, compare the source's count of active rows with ours."),
};

export interface DailyTime {
  readonly at: string;
  readonly timeZone?: string;
}

export const calendar = z
  .strictObject({
    timeZone: timeZone
      .optional()
      .meta({ default: 'UTC', description: "The zone in which the business's days begin." }),
    periods: z
      .record(z.string(), z.strictObject({ from: day, to: day }))
      .optional()
      .describe('Fiscal periods by name, with their first and last day. Default: calendar months.'),
  })
  // A close may rest on UTC where someone chose it, and not where it is only the default.
  .transform(({ timeZone, ...rest }) => ({
    timeZone: timeZone ?? 'UTC',
    ...rest,
    ...(timeZone === 'UTC' && { isUtcChosen: true }),
  }))
  .prefault({})
  .describe("The business's days and reporting periods.");

export const dailyEmail = z
  .strictObject({ email: emailAddresses, at: timeOfDay.default('07:00'), timeZone: ownZone })
  .describe('An email each day that says how fresh every entity is.');

const READABLE = /^([a-z0-9_]+\.[a-z0-9_]+|s3:\/\/[a-z0-9][a-z0-9.-]+(\/[^*?$]*)?)$/;

const check = z.strictObject({
  sql: sql.describe('A query that must return no rows. Its first rows are shown in the alert.'),
  reads: z
    .array(z.string().regex(READABLE, 'write database.table in lower case, or s3://bucket/prefix/'))
    .default([])
    .describe('On AWS: the Glue tables outside the copy that it reads, and their s3:// prefixes.'),
  with: nameList
    .optional()
    .describe(
      'On a laptop: the settings files of sources that it names and that are not beside this one.',
    ),
});

export const checks = z
  .record(sqlName, check, {
    error: ({ code }) =>
      code === 'invalid_key' ? 'name a check in lower-case letters, digits and _' : undefined,
  })
  .default({})
  .describe('Queries that run after each sync and must return no rows, by name.');

export type PeriodSettings = z.output<typeof periods>;
export type Calendar = z.output<typeof calendar>;
