import type { Selection } from '../../base/exchange.js';
import { attempt, type Subject } from './subject.js';

export const NO_COUNT = 'Its reply holds no count.';

export interface AskedCount {
  readonly count?: number;
  /** Why the first way to count gave none. */
  readonly failure?: string;
  /** Set where a run would end at that failure. */
  readonly isFatal?: boolean;
}

/** A run tries the next counter after a refusal or a lasting error, and ends at an outage. */
export async function askCount(subject: Subject, selection: Selection = {}): Promise<AskedCount> {
  let failure: string | undefined;
  for (const counter of subject.collection.counters) {
    const trial = await attempt(subject, counter.request(selection), (reply) => ({
      count: counter.parse(reply),
      isCapped: counter.isCapped(reply),
    }));
    if ('failure' in trial) {
      if (!trial.rejection && !trial.isBroken) return { failure: trial.failure, isFatal: true };
      failure ??= trial.failure;
    } else if (trial.value.count !== undefined) return { count: trial.value.count, failure };
    else if (!trial.value.isCapped) failure ??= NO_COUNT;
  }
  return { failure };
}
