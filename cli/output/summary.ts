import type { EntityOutcome, ReadRecord, RunOutcome } from '../../core/base/outcome.js';
import { counted } from '../../core/base/wording.js';
import { unprovenNote } from '../../core/monitor/health/proof.js';
import { formatCount, formatTable, printableLines } from './text.js';

const COUNTS = {
  Read: 'rowsRead',
  Inserted: 'inserted',
  Updated: 'updated',
  Deleted: 'deleted',
  Archived: 'archived',
  Dead: 'deadLettered',
} as const satisfies Record<string, keyof ReadRecord>;

type Count = (typeof COUNTS)[keyof typeof COUNTS];

function sum(counts: readonly number[]): string {
  return formatCount(counts.reduce((total, count) => total + count, 0));
}

function summaryRow(outcome: EntityOutcome, counts: readonly Count[]): string[] {
  const { reads } = outcome;
  const elapsedMs = Date.parse(outcome.endedAt) - Date.parse(outcome.startedAt);
  return [
    outcome.view,
    outcome.verdict,
    [...new Set(reads.map(({ kind }) => kind))].join(', '),
    ...counts.map((count) => (reads.length > 0 ? sum(reads.map((read) => read[count] ?? 0)) : '')),
    (elapsedMs / 1000).toFixed(1),
    outcome.completeness ?? '',
  ];
}

export function formatSummary(run: RunOutcome): string {
  const hasArchived = run.entities.some(({ reads }) => reads.some(({ archived }) => archived));
  const shown = Object.entries(COUNTS).filter(([, count]) => hasArchived || count !== 'archived');
  const head = ['View', 'Verdict', 'Kind', ...shown.map(([title]) => title), 'Seconds', 'Complete'];
  const counts = shown.map(([, count]) => count);
  const rows = run.entities.map((outcome) => summaryRow(outcome, counts));
  const passed = run.checks?.filter(({ verdict }) => verdict === 'ok').length;
  const checks = run.checks ? `${passed} of ${counted(run.checks.length, 'check')} passed.\n` : '';
  const note = unprovenNote(run.entities);
  const unproven = note ? `${note}\n` : '';
  return `${formatTable(head, rows)}${unproven}${checks}Run ${run.runId}: ${run.verdict}\n`;
}

/** Problems, then notices. A cause that several entities share, such as a source that is down, is told once. */
export function formatFindings({ entities, checks = [] }: RunOutcome): string {
  const ofChecks = checks.map(({ check, problems }) => ({ entity: check, problems }));
  const findings = [
    ...[...ofChecks, ...entities].flatMap(({ entity, problems }) =>
      problems.map(({ code, message }) => [entity, `[${code}] ${message}`] as const),
    ),
    ...entities.flatMap(({ entity, notices }) =>
      notices.map((notice) => [entity, `[notice] ${notice}`] as const),
    ),
  ];
  const owners = new Map<string, string[]>();
  for (const [entity, text] of findings) owners.set(text, [...(owners.get(text) ?? []), entity]);
  return printableLines(
    [...owners].map(([text, names]) => `${names.join(', ')}: ${text}\n`).join(''),
  );
}
