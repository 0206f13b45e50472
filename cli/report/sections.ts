import { HOUR_MS } from '../../core/base/clock.js';
import type { KeyParts } from '../../core/base/exchange.js';
import type { TextRow } from '../../core/base/ports.js';
import { counted } from '../../core/base/wording.js';
import type { Incident } from '../../core/monitor/health/incidents.js';
import { HEALTHS } from '../../core/monitor/health/status.js';
import { roughly } from '../../core/setup/doctor/duration.js';
import { unstampedColumnList, verifyFinding } from '../output/status.js';
import { formatCount } from '../output/text.js';
import type { Report } from './gather.js';
import { proseOf, type ReportCell, type Section, tableOf } from './layout.js';
import { PROOF_WORDS, problemTitle, timeIn, VERDICT_WORDS } from './words.js';

const MAX_INCIDENTS = 15;
const MAX_VALUE_LENGTH = 300;
const FIRST_VALUES = 2;
const MAX_FIRST_VALUE_LENGTH = 40;

const sum = (counts: readonly number[]) => counts.reduce((total, count) => total + count, 0);

export function tablesSection({ status, timeZone }: Report): Section {
  const worstFirst = status.entities.toSorted(
    (a, b) => HEALTHS.indexOf(b.verdict) - HEALTHS.indexOf(a.verdict),
  );
  const rows = worstFirst.map(({ view, verdict, rows, completeness, lastVerify, ...times }) => {
    const { sign, label } = VERDICT_WORDS[verdict];
    const swept = timeIn(timeZone, times.lastSweepAt);
    const checked = timeIn(timeZone, lastVerify?.endedAt, 'd LLL yyyy');
    return [
      view,
      { text: `${sign} ${label}`, tone: verdict },
      rows === null ? '' : formatCount(rows),
      timeIn(timeZone, times.lastReadAt),
      completeness && times.lastSweepAt ? `${swept}: ${PROOF_WORDS[completeness]}` : swept,
      lastVerify ? `${checked}: ${verifyFinding(lastVerify)}` : checked,
    ] as const;
  });
  const columns = [
    ['Table', ''],
    ['State', ''],
    ['Rows', 'number'],
    ['Last read', 'short'],
    ['Last full read', ''],
    ['Last check', ''],
  ] as const;
  const paragraphs = [
    'A read brings in what the source says has changed. A full read (a sweep) goes through the rows themselves, and finds deletes and unmarked edits. A table is proven complete when its full read tied with a count by the source. A check (verify) is separate: it compares the finished copy with the source, cell by cell.',
  ];
  return { id: 'tables', title: 'Tables', paragraphs, tables: [tableOf(columns, rows)] };
}

export function incidentsSection({ incidents, status, timeZone }: Report): Section {
  const section = { id: 'incidents', title: 'What went wrong' };
  const groups = groupIncidents(incidents);
  if (groups.length === 0)
    return { ...section, paragraphs: ['Nothing, in these days.'], tables: [] };
  const rows = groups.slice(0, MAX_INCIDENTS).map((group) => {
    const { beganAt, code, message } = group.at(-1) as Incident;
    const views = [...new Set(group.map(({ view }) => view))].sort();
    const isEveryTable = views.length > 1 && views.length === status.entities.length;
    const clearedMs = Math.max(...group.map(({ clearedAt }) => Date.parse(clearedAt ?? '')));
    return [
      timeIn(timeZone, beganAt),
      { text: problemTitle(code), more: { message: proseOf(message), pairs: [] } },
      isEveryTable ? `All ${views.length}` : views.join(', '),
      Number.isNaN(clearedMs)
        ? { text: '▲ Still open', tone: 'degraded' }
        : `After ${roughly(clearedMs - Date.parse(beganAt))}`,
    ] as const;
  });
  const columns = [
    ['When', 'short'],
    ['What happened', 'wide'],
    ['Tables', ''],
    ['Cleared', 'short'],
  ] as const;
  const lasting = groups.filter((group) => group.some(({ clearedAt }) => !clearedAt)).length;
  const state = lasting > 0 ? `Still open: ${formatCount(lasting)}.` : 'None is still open.';
  const note =
    groups.length > rows.length
      ? `These are the latest ${rows.length}. The view _runs has them all.`
      : '';
  const paragraphs = [`${counted(groups.length, 'problem')} came up. ${state}`];
  return { ...section, paragraphs, tables: [tableOf(columns, rows, { note })] };
}

/** An outage strikes every table, and is one problem to the reader. Newest first, as they come. */
function groupIncidents(incidents: readonly Incident[]): Incident[][] {
  const groups: Incident[][] = [];
  const latest = new Map<string, Incident[]>();
  for (const incident of incidents) {
    const group = latest.get(incident.code);
    const gapMs = Date.parse(group?.[0]?.beganAt ?? '') - Date.parse(incident.beganAt);
    if (group && gapMs < HOUR_MS && group.every(({ view }) => view !== incident.view)) {
      group.push(incident);
    } else {
      groups.push([incident]);
      latest.set(incident.code, groups.at(-1) as Incident[]);
    }
  }
  return groups;
}

export function deletesSection({ deletes, latestDeletedRows, timeZone }: Report): Section {
  const deleted = sum(deletes.map((each) => each.deleted));
  const paragraphs = [
    `${deleted > 0 ? counted(deleted, 'row') : 'No row'} left the copy. A row that a read misses is asked for again, and stays if the source still has it. What a deleted row held is stored. A read that lacks too many rows is refused.`,
    ...deletes.flatMap(({ view, archived }) =>
      archived > 0
        ? `The source dropped ${counted(archived, 'row')} of ${view}, which the copy keeps as archived.`
        : [],
    ),
  ];
  const totals = deletes
    .filter((each) => each.deleted + each.nearMisses + each.refusals > 0)
    .map(
      ({ view, deleted, nearMisses, refusals }) =>
        [view, ...[deleted, nearMisses, refusals].map(formatCount)] as const,
    );
  const totalColumns = [
    ['Table', ''],
    ['Deleted', 'number'],
    ['Missed but kept', 'number'],
    ['Reads refused', 'number'],
  ] as const;
  const latest = latestDeletedRows.map(({ deletedAt, view, key, row }) => {
    const held = row ? [heldCell(row, key)] : [];
    return [
      timeIn(timeZone, deletedAt),
      view,
      key.map((part) => shortened(part)).join(', '),
      ...held,
    ] as const;
  });
  const latestColumns = [
    ['When', 'short'],
    ['Table', ''],
    ['Key', ''],
    ...(latestDeletedRows[0]?.row ? [['What it held', 'wide'] as const] : []),
  ] as const;
  const note = deleted > latest.length ? 'The view _deleted_rows has them all.' : '';
  const tables = [
    tableOf(totalColumns, totals),
    tableOf(latestColumns, latest, { heading: 'The latest to leave', note }),
  ].filter(({ rows }) => rows.length > 0);
  return { id: 'deletes', title: 'Deleted rows', paragraphs, tables };
}

function shortened(value: string | null, maxLength = MAX_VALUE_LENGTH): string {
  const text = value ?? '';
  return text.length > maxLength ? `${text.slice(0, maxLength).toWellFormed()}…` : text;
}

/** A few values show at once, and in print. */
function heldCell(row: TextRow, key: KeyParts): ReportCell {
  const values = Object.entries(row);
  const first = values
    .filter(([, value]) => value && !key.includes(value))
    .slice(0, FIRST_VALUES)
    .map(([name, value]) => `${name} ${shortened(value, MAX_FIRST_VALUE_LENGTH)}`);
  const pairs = values.map(([name, value]) => ({ name, value: shortened(value) }));
  return { text: first.join(' · ') || 'Only its key', more: { message: [], pairs } };
}

export function stampsSection({ stampAudits }: Report): Section {
  const section = { id: 'stamps', title: 'Edits the source did not mark' };
  if (stampAudits.length === 0) {
    return {
      ...section,
      paragraphs: ["No table relies on the source's modified date."],
      tables: [],
    };
  }
  const affected = stampAudits
    .filter(({ foundBySweeps }) => foundBySweeps > 0)
    .sort((a, b) => b.foundBySweeps - a.foundBySweeps);
  const found = sum(affected.map(({ foundBySweeps }) => foundBySweeps));
  if (found === 0) {
    const sweeps = counted(sum(stampAudits.map((check) => check.sweeps)), 'full read');
    return {
      ...section,
      paragraphs: [
        `${sweeps} found no row that changed while its modified date (its stamp) did not.`,
      ],
      tables: [],
    };
  }
  const rows = affected.map(
    (check) =>
      [
        check.view,
        `${formatCount(check.foundBySweeps)} of ${formatCount(check.updates)}`,
        `${check.sweepsWithFinds} of ${check.sweeps}`,
        check.wrongForAtMostMs === null ? 'Unknown' : roughly(check.wrongForAtMostMs),
        unstampedColumnList(check),
      ] as const,
  );
  const columns = [
    ['Table', 'short'],
    ['Unmarked edits', 'number'],
    ['Full reads with any', 'number'],
    ['Wrong for at most', 'short'],
    ['Columns (edits)', ''],
  ] as const;
  const clean = stampAudits.length - affected.length;
  const note = clean > 0 ? `None was found in ${counted(clean, 'other table')}.` : '';
  const paragraphs = [
    `Full reads found and corrected ${counted(found, 'edit')} that did not move the row's modified date (its stamp). An extract that asks only for newer dates misses such edits.`,
  ];
  return { ...section, paragraphs, tables: [tableOf(columns, rows, { note })] };
}
