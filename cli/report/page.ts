import Mustache from 'mustache';
import { packageVersion } from '../../core/base/version.js';
import { counted } from '../../core/base/wording.js';
import { NOT_PROVEN, unprovenNote } from '../../core/monitor/health/proof.js';
import { groupedOpenItems } from '../output/status.js';
import { printableLines } from '../output/text.js';
import { approvalsSection } from './approvals.js';
import { checksSection } from './checks.js';
import { figuresOf } from './figures.js';
import type { Report } from './gather.js';
import { proseOf } from './layout.js';
import { periodsSection } from './periods.js';
import { deletesSection, incidentsSection, stampsSection, tablesSection } from './sections.js';
import { STYLE } from './style.js';
import { PAGE, PARTIALS } from './template.js';
import { problemTitle, timeIn, VERDICT_WORDS } from './words.js';

/** Marks the page as one that the next report may replace. */
export const GENERATOR = 'Truecopy report';

export function renderReport(report: Report): string {
  const { status, activity, timeZone } = report;
  const day = (time: string) => timeIn(timeZone, time, 'd LLL yyyy');
  const days = new Set([day(activity.intervals[0]?.startsAt ?? report.until), day(report.until)]);
  const openItems = groupedOpenItems(status).map(({ code, views, message, command }) => ({
    title: problemTitle(code),
    views: views.join(', '),
    message: proseOf(message),
    command,
  }));
  const words = VERDICT_WORDS[status.verdict];
  const unproven = unprovenNote(status.entities);
  const values = {
    ...words,
    ...(unproven &&
      status.verdict === 'ok' && { headline: `${words.headline}, but ${NOT_PROVEN}` }),
    unproven,
    generator: GENERATOR,
    version: packageVersion,
    style: STYLE,
    name: status.name,
    verdict: status.verdict,
    at: timeIn(timeZone, status.at),
    timeZone,
    facts: keyFacts(report),
    openItems,
    hasOpenItems: openItems.length > 0,
    tablesSection: tablesSection(report),
    span: `Activity, ${[...days].join(' to ')}`,
    figures: figuresOf(activity, timeZone),
    sections: [
      incidentsSection,
      deletesSection,
      stampsSection,
      periodsSection,
      approvalsSection,
      checksSection,
    ].flatMap((section) => section(report) ?? []),
  };
  // Control characters are spelled out, so that source text cannot reorder the line around it.
  const escaped = (value: unknown) => Mustache.escape(printableLines(String(value)));
  return Mustache.render(PAGE, values, PARTIALS, { escape: escaped });
}

/** Each time is that of the table that has waited longest. */
function keyFacts({ status: { entities }, timeZone }: Report) {
  const oldest = (times: (string | null | undefined)[]) => {
    const known = times.filter((time) => typeof time === 'string').sort();
    if (known.length === 0 || known.length === times.length) return timeIn(timeZone, known[0]);
    return `Only ${known.length} of ${times.length} tables`;
  };
  const rows = entities.reduce((total, entity) => total + (entity.rows ?? 0), 0);
  const proven = entities.filter(({ completeness }) => completeness === 'proven');
  return [
    {
      label: 'The copy holds',
      value: `${counted(rows, 'row')} in ${counted(entities.length, 'table')}`,
    },
    { label: 'Up to date as of', value: oldest(entities.map(({ lastReadAt }) => lastReadAt)) },
    { label: 'Last read in full', value: oldest(entities.map(({ lastSweepAt }) => lastSweepAt)) },
    { label: 'Proven complete', value: `${proven.length} of ${counted(entities.length, 'table')}` },
    {
      label: 'Last checked, cell by cell',
      value: oldest(entities.map(({ lastFullVerifyAt }) => lastFullVerifyAt)),
    },
  ];
}
