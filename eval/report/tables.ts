import { formatCount } from '../../cli/output/text.js';
import { counted } from '../../core/base/wording.js';
import { ABLATION, type Evaluation } from '../evaluate.js';
import { QUIET_DAYS } from '../follow.js';
import { type Score, wrongRows } from '../score/score.js';
import { SLACK_TABLE_ROWS } from '../slack.js';
import { EXTRACTORS } from '../trial.js';

export const EXTRACTOR_NAMES = {
  naive: 'Naive',
  sweeping: 'Sweep and delete',
  truecopy: 'Truecopy',
};

export function wrongPercent(score: Score): number {
  return (100 * wrongRows(score)) / score.rows;
}

/** Only an exact copy reads as 0. */
export function wrongText(score: Score): string {
  if (wrongRows(score) === 0) return '0';
  return wrongPercent(score) < 0.05 ? '<0.1%' : `${wrongPercent(score).toFixed(1)}%`;
}

/** Padded, so that it also reads well in a terminal. The first `labels` columns align left. */
function markdown(labels: number, head: string[], rows: (string | number)[][]): string {
  const lines = [head, ...rows].map((row) =>
    row.map((cell) => (typeof cell === 'number' ? formatCount(cell) : cell)),
  );
  const widths = head.map((_, at) => Math.max(...lines.map((line) => line[at]?.length ?? 0)));
  const rule = widths.map((width, at) => (at < labels ? '-' : ':').padStart(width, '-'));
  const pad = (cell: string, at: number) =>
    at < labels ? cell.padEnd(widths[at] ?? 0) : cell.padStart(widths[at] ?? 0);
  return lines
    .toSpliced(1, 0, rule)
    .map((line) => `| ${line.map(pad).join(' | ')} |`)
    .join('\n');
}

function headlineSection({ headline, honestStamps, seed, days }: Evaluation): string[] {
  if (!honestStamps) return [];
  const cellOf = (result: Evaluation['headline'][number]) => {
    const { liveButDeleted } = result;
    const lost = liveButDeleted > 0 ? `, after ${counted(liveButDeleted, 'wrongful delete')}` : '';
    return wrongText(result) + lost;
  };
  const rows = [...new Set(headline.map(({ erp }) => erp))].map((erp) => [
    erp,
    ...headline.filter((result) => result.erp === erp).map(cellOf),
  ]);
  return [
    `Rows wrong after ${counted(days, 'day')} of copying a simulated ERP of ${formatCount(honestStamps.rows)} rows (seed ${seed}):`,
    markdown(4, ['ERP', ...EXTRACTORS.map((name) => EXTRACTOR_NAMES[name])], rows),
  ];
}

function scoresSection({ headline, honestStamps, pollHours }: Evaluation): string[] {
  if (!honestStamps) return [];
  const head = ['ERP', 'Extractor', 'Wrong cells', 'Missed', 'Stale'];
  const tail = ['Deleted but kept', 'Live but deleted', 'Doubled', 'Errors raised'];
  const rows = headline.map((result) => [
    result.erp,
    EXTRACTOR_NAMES[result.extractor],
    result.wrongCells,
    result.missed,
    result.stale,
    result.deletedButKept,
    result.liveButDeleted,
    result.doubled,
    result.errors,
  ]);
  const { stale, missed, deletedButKept } = honestStamps;
  return [
    `Polled every ${counted(pollHours, 'hour')}, and scored after ${QUIET_DAYS} more days without a write:`,
    markdown(2, [...head, ...tail], rows),
    `With honest stamps, the naive copy of the messy ERP has ${counted(stale, 'stale row')}, ${formatCount(missed)} missed and ${formatCount(deletedButKept)} deleted but kept.`,
  ];
}

function marginSection({ headline, trueMargin }: Evaluation): string[] {
  if (!trueMargin?.[0]) return [];
  const columns = Object.keys(trueMargin[0]);
  const answers = [
    { name: 'The truth', margin: trueMargin },
    ...headline.map(({ extractor, margin }) => ({ name: EXTRACTOR_NAMES[extractor], margin })),
  ];
  const rows = answers.flatMap(({ name, margin }) =>
    margin ? [[name, ...columns.map((column) => margin[0]?.[column] ?? '')]] : [],
  );
  return [
    "The margin query's first row, on the messy ERP:",
    markdown(2, ['Copy', ...columns], rows),
  ];
}

function ablationSection({ ablation, days }: Evaluation): string[] {
  if (ablation.length === 0) return [];
  const head = ['Without', 'Wrong at the end', 'Wrong on the way', 'Live but deleted'];
  const rows = ablation.map((result) => [
    result.without.join(', ') || '(nothing)',
    wrongRows(result),
    result.wrongOnTheWay ?? 0,
    result.liveButDeleted,
    result.errors,
    result.requests,
  ]);
  return [
    `Ablation: ${ABLATION.tableNames.join(' and ')} for ${Math.min(days, ABLATION.days)} days, polled every ${ABLATION.pollHours} hours, with early ends, lying counts and late commits ${ABLATION.timesAsOften} times as often.`,
    markdown(1, [...head, 'Errors raised', 'Requests'], rows),
  ];
}

function slackSection({ slack }: Evaluation): string[] {
  if (slack.length === 0) return [];
  const head = ['Paging', 'Writes a minute', 'Whole sweeps', 'Called short'];
  const tail = ['Sweeps that lost a row', 'Hidden in the slack', 'Live but deleted'];
  const rows = slack.map((result) => [
    result.paging,
    result.writesPerMinute,
    result.whole,
    result.wholeCalledShort,
    result.lossy,
    result.lossyNotCalledShort,
    result.liveButDeleted,
  ]);
  return [
    `Slack: one-minute sweeps of about ${SLACK_TABLE_ROWS} rows, under inserts and deletes.`,
    markdown(1, [...head, ...tail], rows),
  ];
}

const SECTIONS = {
  headline: headlineSection,
  scores: scoresSection,
  margin: marginSection,
  ablation: ablationSection,
  slack: slackSection,
};

/** Markdown by name, for the parts that were run. */
export function sectionsOf(evaluation: Evaluation): Map<string, string> {
  const sections = Object.entries(SECTIONS).map(
    ([name, section]) => [name, section(evaluation).join('\n\n')] as const,
  );
  return new Map(sections.filter(([, text]) => text !== ''));
}

export function formatEvaluation(evaluation: Evaluation): string {
  return `${[...sectionsOf(evaluation).values()].join('\n\n')}\n`;
}
