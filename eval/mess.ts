import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { z } from 'zod';
import { MINUTE_MS } from '../core/base/clock.js';
import { type Fault, settingsError, valueAt, wordIssue } from '../core/settings/faults.js';
import { didYouMean } from '../core/settings/nearest.js';
import { readYaml } from '../core/settings/yaml.js';

/** A number in quotes is still a number. */
function level(schema: z.ZodNumber) {
  const unquote = (value: unknown) =>
    typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  return z.preprocess(unquote, schema);
}

const percent = level(z.number().min(0).max(100));
const enabled = z.union([z.boolean(), z.stringbool()], { error: 'write true or false' });

function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  const names = Object.keys(shape);
  const hint = (name = '') => didYouMean(name, names) || ` Those here are ${names.join(', ')}.`;
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `there is no such setting.${hint(issue.keys[0])}`
        : undefined,
  });
}

/** Parses to its levels while it is switched on, and to undefined otherwise. */
function switched<Levels extends z.ZodRawShape>(levels: Levels) {
  return fields({ enabled, ...levels })
    .transform((value) => ((value as { enabled: boolean }).enabled ? value : undefined))
    .optional();
}

const messFile = fields({
  secondsPerRequest: level(z.number().min(0).max(1500)),
  pageSize: level(z.int().min(10).max(50_000)),
  tokenExpiry: switched({ lifetimeMinutes: level(z.number().min(1)), earlyPercent: percent }),
  throttling: switched({ percent, retryAfterSeconds: level(z.int().min(1).max(3600)) }),
  serverErrors: switched({ percent }),
  cutOffBodies: switched({ percent }),
  driftingPages: switched({}),
  paddedNumbers: switched({ percent }),
  legacyDates: switched({ percent }),
  silentPostings: switched({}),
  duplicateOrders: switched({ percent }),
  splitJobs: switched({ percent }),
  earlyEnds: switched({ percent }),
  lyingCounts: switched({ percent, hidesUpToPercent: percent }),
  lateCommits: switched({ percent, upToMinutes: level(z.int().min(0).max(1440)) }),
  clockSkew: switched({ behindMinutes: level(z.int().min(-1440).max(1440)) }),
});

export type Mess = z.output<typeof messFile>;

export function parseMess(bytes: Uint8Array, file: string): Mess {
  const { written, lineOf } = readYaml(bytes, file);
  const parsed = messFile.safeParse(written ?? {}, { error: wordIssue });
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map((issue): Fault => {
    const unknown = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    const path = [...issue.path, ...unknown];
    const lead = valueAt(written, path) === undefined ? 'this is missing: ' : '';
    return { path, message: lead + issue.message, line: lineOf(path) };
  });
  throw settingsError(file, faults);
}

export function bundledMess(): Mess {
  return parseMess(readFileSync(createRequire(import.meta.url).resolve('#mess')), 'mess.yaml');
}

/** The same ERP with every mess switched off. */
export function withoutMess({ secondsPerRequest, pageSize }: Mess): Mess {
  return { secondsPerRequest, pageSize };
}

/** What the ERP's clock adds to the true time. */
export function skewMs(mess: Mess): number {
  return -(mess.clockSkew?.behindMinutes ?? 0) * MINUTE_MS;
}
