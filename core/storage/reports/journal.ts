import pMap from 'p-map';
import { z } from 'zod';
import { dayOf, dayText, HOUR_MS } from '../../base/clock.js';
import { Damaged } from '../../base/errors.js';
import { type EntityOutcome, VERDICTS } from '../../base/outcome.js';
import type { ObjectStore, Ports } from '../../base/ports.js';
import { decodeDocument, encodeDocument, textOf, withMembers } from '../documents.js';
import { layout } from '../layout.js';

// An entity's runs are stored a line each, in one object for each UTC day on which they began. With an
// object per run, a year of hourly runs of 100 entities would be 876,000 objects for the views to open.

/** A first load can go on for days. */
const LONGEST_RUN_DAYS = 14;
const READS_AT_ONCE = 32;

const checkedOutcome = withMembers<EntityOutcome>({
  runId: z.string(),
  verdict: z.enum(VERDICTS),
  startedAt: z.iso.datetime(),
  reads: z.array(z.object({ readId: z.string() })),
  problems: z.array(z.object({ message: z.string() })),
});

async function linesAt(objects: ObjectStore, key: string): Promise<string[]> {
  const bytes = await objects.get(key);
  return bytes
    ? textOf(bytes)
        .split('\n')
        .filter((line) => line.trim() !== '')
    : [];
}

/** The runs that began on a day, oldest first. */
async function runsOn(
  objects: ObjectStore,
  view: string,
  day: number,
  containing = '',
): Promise<EntityOutcome[]> {
  const key = layout.runs(view, dayText(day));
  const lines = (await linesAt(objects, key)).filter((line) => line.includes(containing));
  try {
    return lines.map((line) => decodeDocument(line, objects.locate(key), checkedOutcome));
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    const fix = "Restore it, or delete it, which loses only the records of that day's runs.";
    throw new Damaged(error.finding, fix);
  }
}

/**
 * Adds a run once, however often it is called. The caller holds the entity's lease. Other lines are
 * carried over unread, so that a damaged one fails no run.
 */
export async function journalRun(
  objects: ObjectStore,
  outcome: EntityOutcome,
  { keepsExisting = false } = {},
): Promise<void> {
  const { view, runId, startedAt } = outcome;
  const key = layout.runs(view, dayText(dayOf(Date.parse(startedAt))));
  const marks = [`"runId":${JSON.stringify(runId)},`, `"startedAt":"${startedAt}"`];
  const lines = await linesAt(objects, key);
  const others = lines.filter((line) => !marks.every((mark) => line.includes(mark)));
  if (keepsExisting && others.length < lines.length) return;
  await objects.put(key, Buffer.from([...others, encodeDocument(outcome)].join('\n')));
}

/** Finds a run that has just ended. */
export async function findRun(
  { objects, clock }: Pick<Ports, 'objects' | 'clock'>,
  view: string,
  runId: string,
): Promise<EntityOutcome | undefined> {
  // The clock that dated the run may be ahead of ours.
  const today = dayOf(clock.nowMs() + HOUR_MS);
  for (let day = today; day >= today - LONGEST_RUN_DAYS; day--) {
    const found = (await runsOn(objects, view, day, runId)).findLast((run) => run.runId === runId);
    if (found) return found;
  }
  return undefined;
}

/** The runs that began on these days, oldest first. */
export async function runsOnDays(
  objects: ObjectStore,
  view: string,
  days: readonly number[],
): Promise<EntityOutcome[]> {
  const read = (day: number) => runsOn(objects, view, day);
  return (await pMap(days, read, { concurrency: READS_AT_ONCE })).flat();
}
