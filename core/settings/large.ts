import { z } from 'zod';
import { DAY_MS } from '../base/clock.js';
import { duration } from './fields.js';

const wholeDays = duration.refine(
  (ms) => ms >= DAY_MS && ms % DAY_MS === 0,
  'write whole days, such as 7d',
);

/** An entity's settings for tables that are too large to read whole every night. */
export const largeTableFields = {
  created: z
    .string()
    .min(1)
    .optional()
    .describe(
      'The property that says when a row was made. Each night then reads the revision window and a share of the older rows.',
    ),
  createdSince: z.iso
    .date('write a day, such as 2023-01-01')
    .optional()
    .describe(
      'About when the first rows were made, to slice the first load evenly. Default: five years ago.',
    ),
  revisionWindow: wholeDays
    .prefault('14d')
    .describe('How long after it was made a row is still read every night.'),
  reconcile: z
    .strictObject({
      every: wholeDays.prefault('7d'),
      spread: z.boolean().default(true).describe('`false` reads them all in one night.'),
    })
    .prefault({})
    .describe('How often the rows before the revision window are read.'),
  splitAt: z
    .array(z.union([z.string(), z.int()]).transform(String))
    .min(1)
    .max(255)
    .optional()
    .describe(
      "Keys, in the source's order, at which to slice a sweep. Default: those of the last sweep.",
    ),
  keySweepEvery: duration
    .optional()
    .describe('How often to read just the keys, to find deletes between sweeps.'),
  keyPageSize: z
    .int()
    .min(1)
    .max(1_000_000)
    .optional()
    .describe('Rows to ask for in one request of a key sweep. Default: pageSize.'),
};
