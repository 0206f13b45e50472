import { LeaseLost, TruecopyError } from '../base/errors.js';
import { isBroken } from '../pipeline/1-read/ask.js';
import {
  confirmDescription,
  forgetDescription,
  StaleDescription,
} from '../pipeline/1-read/description.js';
import { rowsGainedUnseen } from '../pipeline/6-record/poll-reach.js';
import { deadLettersOf, readRecord } from '../pipeline/6-record/read-record.js';
import type { SourceContext } from '../pipeline/context.js';
import { readAgain } from '../pipeline/follow-up.js';
import { SourceDown } from '../source/http/retries.js';
import { matchesBaseline } from '../storage/read/completeness.js';
import { expectedRows } from '../storage/read/kinds.js';
import type { OpenRead } from '../storage/read/open-read.js';
import { companyState, type EntityState } from '../storage/state/entity.js';

/** Whether a finished read from memory must not be merged before `$metadata` has been fetched. */
export function doubtsDescription(state: EntityState, read: OpenRead): boolean {
  if (!read.isFromMemory || !read.hasManifest || read.write) return false;
  if (expectedRows(read) === 'all') return !matchesBaseline(read);
  const company = companyState(state, read.company);
  const untyped = Object.keys(deadLettersOf(read).listed);
  if (untyped.some((key) => !Object.hasOwn(company.deadLetters.listed, key))) return true;
  // Under a key that has gained a part, a new row would be merged over an old one.
  const { census } = read;
  return !!census && (census.conflicting > 0 || (rowsGainedUnseen(read, company) ?? 0) > 0);
}

export const describeStep = (context: SourceContext, read: OpenRead) =>
  confirmDescription(context, read);

/** Has the entity described again, and the run's reads planned anew, where a read from memory proves stale. */
export function orDescribeAgain<Read extends OpenRead>(
  step: (context: SourceContext, read: Read) => Promise<void>,
): typeof step {
  return async (context, read) => {
    try {
      await step(context, read).catch(async (error) => {
        if (read.isFromMemory && mayStemFromSchema(error)) await confirmDescription(context, read);
        throw error;
      });
    } catch (error) {
      if (!(error instanceof StaleDescription)) throw error;
      forgetDescription(context.state);
      context.run.reads.push(readRecord(read, 'abandoned', context.ports.objects));
      readAgain(context);
    }
  };
}

/** Some services answer a request that names an unknown property with 500, and not with 400. */
function mayStemFromSchema(error: unknown): boolean {
  if (error instanceof SourceDown) return isBroken(error);
  if (!(error instanceof TruecopyError) || error instanceof LeaseLost) return false;
  return error.code !== 'sign-in-failed';
}
