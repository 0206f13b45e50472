import { updateDeadLetters } from '../../storage/read/dead-letters.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import type { CompanyState } from '../../storage/state/company.js';
import { learn } from '../../storage/state/company-transitions.js';
import { deadLettersOf } from './read-record.js';

/** After a read of some of the rows: the dead letters that it did not see stay open. */
export function carryDeadLetters(read: OpenRead, company: CompanyState): void {
  const found = deadLettersOf(read);
  const cleared = [
    ...read.slices.flatMap(({ tally }) => tally.mended),
    ...(read.confirmation?.clearedDeadLetters ?? []),
  ];
  learn(company, { deadLetters: updateDeadLetters(company.deadLetters, found, cleared) });
  const { reconciliation } = company;
  if (reconciliation?.deadLetters) {
    reconciliation.deadLetters = updateDeadLetters(reconciliation.deadLetters, found, cleared);
  }
}
