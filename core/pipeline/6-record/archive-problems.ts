import type { Problem } from '../../base/outcome.js';
import { counted, firstNames, subjectOf } from '../../base/wording.js';
import { archiveDateOf, archiveRuleOf } from '../../settings/archive.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import type { CompanyState } from '../../storage/state/company.js';
import type { StepContext } from '../context.js';

/** What a merge left to raw alone. `company` still has the dead letters of before the read. */
export function archiveProblems(read: OpenRead, company: CompanyState): Problem[] {
  const { entity } = read.settings;
  const subject = subjectOf(entity.name, read.company);
  const { archived, archivedDeadLetters: keys } = read.confirmation ?? {};
  const { unlisted } = company.deadLetters;
  const { reused } = read.finalCensus ?? read.census ?? {};
  const older = "The kept values are older than the source's last, and raw has the newer ones.";
  const messages = [
    keys &&
      `The source archived ${counted(keys.length, 'row')} of ${subject} whose last version could not be typed: ${firstNames(keys, 50)}. ${older}`,
    archived &&
      unlisted > 0 &&
      `${subject} had ${counted(unlisted, 'dead letter')} beyond those that are listed, and any of them may be among the rows that were just archived. ${older}`,
    reused &&
      `${counted(reused.rows, 'archived row')} of ${subject}, such as ${reused.firstKey}, came back with another ${archiveDateOf(entity)}, so the source may have given the key to a new row. ` +
        "The views now show the source's row. The archived one is still in raw, and `history: true` shows it.",
  ];
  return messages
    .filter((message) => typeof message === 'string')
    .map((message) => ({ code: 'archive-incomplete', message }));
}

/** Advice that costs a live row nothing, since the source still has it, may hide an archived row's only values. */
export function withArchiveWarning(
  problem: Problem,
  { entity, state }: Pick<StepContext, 'entity' | 'state'>,
): Problem {
  if (!state.table?.archivedRows && !archiveRuleOf(entity)) return problem;
  const { code, message } = problem;
  const warning = message.includes('new `view`')
    ? "A new copy has only what the source still has, so the entity's view would lack every row that the source has archived."
    : code === 'column-lost' &&
      'If the column leaves the views, so do its values in archived rows, which only raw then has.';
  return warning ? { ...problem, message: `${message} ${warning}` } : problem;
}
