import { type Problem, VERDICTS, type Verdict, worstVerdict } from '../../base/outcome.js';
import { meaningOf } from '../../base/problems.js';
import { withOptions } from '../../base/wording.js';
import { withoutValues } from './without-values.js';

/** SNS takes a subject of under 100 printable characters, and a body of 256 KiB. */
const MAX_SUBJECT_LENGTH = 99;
const MAX_BODY_BYTES = 200_000;
const MAX_MESSAGE_LENGTH = 4000;

export interface Condition extends Problem {
  readonly entity: string;
  readonly verdict: Verdict;
}

export interface Alert {
  readonly subject: string;
  readonly body: string;
}

export function runbookEntry(heading: string): string {
  return `Runbook: docs/runbook.md#${heading} in the truecopy package.`;
}

/** Plain text, worst first. Entities with the same cause share a paragraph. */
export function composeAlert(
  name: string,
  runId: string | undefined,
  conditions: readonly Condition[],
): Alert {
  const rank = (one: Condition) =>
    isUrgent(one) ? VERDICTS.length : VERDICTS.indexOf(one.verdict);
  const worstFirst = conditions.toSorted((a, b) => rank(b) - rank(a));
  const paragraphs = paragraphsOf(worstFirst);
  let sizeBytes = 0;
  const shown = paragraphs.filter((paragraph) => {
    sizeBytes += Buffer.byteLength(paragraph);
    return sizeBytes <= MAX_BODY_BYTES;
  });
  const hidden = paragraphs.length - shown.length;
  const body = [
    `${runId ? `Run ${runId}` : 'The copy'} of ${name} needs a look.`,
    ...shown,
    ...(hidden > 0 ? [`${hidden} more did not fit. The log of the run has them all.`] : []),
    'You will hear of each of these at most once a day, for as long as it lasts.',
  ];
  return { subject: subjectOf(name, worstFirst), body: body.join('\n\n') };
}

const isUrgent = ({ code }: Condition) => meaningOf(code).isUrgent;

function paragraphsOf(conditions: readonly Condition[]): string[] {
  const entitiesByText = new Map<string, Set<string>>();
  for (const { entity, verdict, code, message } of conditions) {
    // Pasted as the pipeline words it, a command would act on the reader's laptop.
    const cause = shortened(withOptions(withoutValues(message), ' --aws'), MAX_MESSAGE_LENGTH);
    const text = `${verdict} (${code})\n${cause}\n${runbookEntry(code)}`;
    entitiesByText.set(text, (entitiesByText.get(text) ?? new Set<string>()).add(entity));
  }
  return [...entitiesByText].map(([text, entities]) => `${[...entities].join(', ')}: ${text}`);
}

function subjectOf(name: string, conditions: readonly Condition[]): string {
  const verdict = worstVerdict(conditions.map((condition) => condition.verdict));
  const entities = [...new Set(conditions.map(({ entity }) => entity))].join(', ');
  const priority = conditions.some(isUrgent) ? 'URGENT: ' : '';
  const subject = `${priority}Truecopy ${name} ${verdict}: ${entities}`.replace(/[^ -~]/gu, '?');
  return shortened(subject, MAX_SUBJECT_LENGTH);
}

function shortened(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 3).toWellFormed()}...`;
}
