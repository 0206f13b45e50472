import { join } from 'node:path';
import { formatCount, formatTable } from '../../cli/output/text.js';
import { DAY_MS, HOUR_MS } from '../../core/base/clock.js';
import { follow } from '../follow.js';
import { JOBS, type Row, type Table } from '../plant/tables.js';
import { EXTRACTOR_NAMES, wrongText } from '../report/tables.js';
import { MARGIN_SQL, marginOf } from '../score/margin.js';
import { scoreCopy } from '../score/score.js';
import { EXTRACTORS } from '../trial.js';
import { DEMO_DAYS, type Stage, setStage } from './stage.js';

/** Nightly runs alone keep the story short. The eval also polls by day. */
const SCHEDULE = { pollHours: 24, quietDays: 1 };
const HIDDEN_PERCENT = 12;
const MAX_TRIES = 10;
const METHODS = {
  naive: 'asks for rows stamped later than its newest',
  sweeping: 'reads everything, and deletes what it did not see',
  truecopy: 'reads everything, and asks about each missing row before deleting it',
};
const LINE_WIDTH = 92;
const DOLLARS = new Intl.NumberFormat('en-US', {
  style: 'currency',
  currency: 'USD',
  maximumFractionDigits: 0,
});

export interface Audience {
  readonly out: string;
  /** The words by which the user starts the CLI. */
  readonly command: readonly string[];
  /** A line that the next one replaces. */
  showStatus(text: string): void;
  print(text: string): void;
}

/** Wraps prose at spaces, so that a path stays whole. */
function paragraph(prose: string, indent = ''): string {
  const line = new RegExp(`\\S(.{0,${LINE_WIDTH - indent.length - 1}}(?= |$)|\\S*)`, 'g');
  const lines = prose.replace(/\s+/g, ' ').match(line) ?? [];
  return `${lines.map((each) => indent + each).join('\n')}\n\n`;
}

/** Resolves to the number of live rows that Truecopy lost. */
async function race(stage: Stage, { print, showStatus }: Audience): Promise<number> {
  const { history } = stage;
  const rowCount = history.tables.flatMap((table) => history.rowsAt(table, history.endMs)).length;
  print('1. Three extractors copy the same ERP\n\n');
  print(
    paragraph(`A simulated sheet-metal shop writes ${formatCount(rowCount)} rows in ${DEMO_DAYS}
      days. Its ERP, an OData service on this machine, misbehaves: tokens expire, requests are
      throttled, lists end early, cancelled jobs vanish, and the nightly labour batch changes rows
      without moving LastModified. These run every night:`),
  );
  for (const name of EXTRACTORS) print(`  ${EXTRACTOR_NAMES[name].padEnd(18)}${METHODS[name]}\n`);
  print('\nAt the end, every cell of each copy is compared with what the simulator wrote.\n\n');
  const rows: string[][] = [];
  let lostRows = 0;
  for (const name of EXTRACTORS) {
    const { extractor, clock } = stage[name];
    const afterRun = () => {
      const day = Math.ceil((clock.nowMs() - history.startMs) / DAY_MS);
      showStatus(`${EXTRACTOR_NAMES[name]}: day ${day} of ${DEMO_DAYS + SCHEDULE.quietDays}`);
    };
    const result = await follow(extractor, { history, clock, ...SCHEDULE, afterRun });
    const { missed, stale, deletedButKept, liveButDeleted } = result;
    const counts = [missed, stale, deletedButKept, liveButDeleted].map(formatCount);
    rows.push([EXTRACTOR_NAMES[name], wrongText(result), ...counts]);
    if (name === 'truecopy') lostRows = liveButDeleted;
  }
  showStatus('');
  const head = [
    'Extractor',
    'Rows wrong',
    'Missed',
    'Stale',
    'Deleted but kept',
    'Live but deleted',
  ];
  print(`${formatTable(head, rows)}\n`);
  print(
    paragraph(`The naive copy never hears of a posting or a delete. Sweep and delete does, but each
      list that ends early costs it live rows until a later night brings them back. The last column
      adds up those losses.`),
  );
  return lostRows;
}

async function refusedSweep(stage: Stage, { print }: Audience): Promise<void> {
  const { history, hiddenPercents, sweeping, truecopy } = stage;
  const liveCount = history.rowsAt(JOBS, history.endMs).length;
  print('2. The ERP lies about what it holds\n\n');
  hiddenPercents.set(JOBS, HIDDEN_PERCENT);
  for (const { clock } of [sweeping, truecopy]) await clock.sleep(DAY_MS);
  // A run that fails sweeps nothing, so the baseline gets further tries.
  for (let tries = 0; tries < MAX_TRIES && (await sweeping.extractor.run()) > 0; tries++) {
    await sweeping.clock.sleep(HOUR_MS);
  }
  const { verdict, problems } = await truecopy.extractor.sync(JOBS, 'sweep');
  const [theirs, ours] = [await sweeping.extractor.rows(JOBS), await truecopy.extractor.rows(JOBS)];
  print(
    paragraph(`Tonight the ERP leaves out ${HIDDEN_PERCENT}% of its ${liveCount} jobs, with a clean
      200 and a count that agrees. Sweep and delete is left with ${theirs.length} and says nothing.
      Truecopy keeps ${ours.length}, and its run is ${verdict}:`),
  );
  for (const { message } of problems) print(paragraph(message, '    '));
  hiddenPercents.set(JOBS, 0);
  await truecopy.clock.sleep(DAY_MS);
  const next = await truecopy.extractor.sync(JOBS, 'sweep');
  print(
    `The next night the jobs are back. Nobody has stepped in, and the run is ${next.verdict}.\n\n`,
  );
}

function amount(cell: string | null | undefined): string {
  return DOLLARS.format(Number(cell));
}

function setupRatio(row: Row): string {
  const ratio = Number(row.setup_hours) / Number(row.standard_setup_hours);
  return Number.isFinite(ratio) ? ratio.toFixed(1) : '';
}

async function marginFinding({ truecopy, naive }: Stage, { print }: Audience): Promise<void> {
  const margin = await truecopy.extractor.query(MARGIN_SQL);
  const worst = margin[0] ?? {};
  const onNaive = (await marginOf((table) => naive.extractor.rows(table))).find(
    ({ work_centre, shift }) => work_centre === worst.work_centre && shift === worst.shift,
  );
  print('3. The exact copy finds lost money\n\n');
  print(
    paragraph(`The ERP costs every job at standard hours. One query rebuilds the margin from the hours
      really worked, for the finished jobs that passed through each work centre and shift:`),
  );
  const head = ['Work centre', 'Shift', 'Jobs', 'Setup / standard', 'Cost over standard'];
  const rows = margin.slice(0, 4).map((row) => {
    const names = [row.work_centre, row.shift, row.jobs].map(String);
    return [...names, setupRatio(row), amount(row.overrun_cost)];
  });
  print(`${formatTable(head, rows)}\n`);
  print(
    paragraph(`Shift ${worst.shift} on ${worst.work_centre} takes ${setupRatio(worst)} times its
      standard setup time. The ERP says those jobs made ${amount(worst.erp_margin)}; they really
      made ${amount(worst.actual_margin)}. A report of the ERP's margin from the naive copy, which
      missed the labour postings, would say ${amount(onNaive?.erp_margin)}.`),
  );
}

function shellWord(text: string): string {
  return /^[\w./\\:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function nextSteps({ folder, settingsFile }: Stage, audience: Audience): void {
  const command = audience.command.map(shellWord).join(' ');
  const query = `${command} query -c ${shellWord(settingsFile)}`;
  audience.print(`4. Your turn

The copy is in ${folder}. Try:

  ${query} "select status, count(*) from jobs group by 1"
  ${query} "$(cat ${shellWord(join(folder, 'margin.sql'))})"

Then point it at your own service:

  ${command} init https://erp.example.com/odata
`);
}

/** Resolves to whether Truecopy's copy stayed true. Every figure told is measured as it runs. */
export async function tellStory(audience: Audience): Promise<boolean> {
  const stage = await setStage(audience.out);
  try {
    const lostRows = await race(stage, audience);
    await refusedSweep(stage, audience);
    await marginFinding(stage, audience);
    nextSteps(stage, audience);
    const copy = (table: Table) => stage.truecopy.extractor.rows(table);
    const { wrongCells } = await scoreCopy(stage.history, copy, stage.history.endMs);
    return wrongCells === 0 && lostRows === 0;
  } finally {
    await stage.close();
  }
}
