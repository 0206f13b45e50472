import { DateTime } from 'luxon';
import { HOUR_MS, MINUTE_MS } from '../../core/base/clock.js';
import { counted } from '../../core/base/wording.js';
import type { Activity, ActivityCounts } from '../../core/monitor/health/activity.js';
import { roughly } from '../../core/setup/doctor/duration.js';
import { formatCount } from '../output/text.js';
import { type Chart, drawChart, type Series } from './charts.js';

type Bars = Partial<Record<keyof ActivityCounts, Omit<Series, 'values'>>>;

/** The four charts. Each has a sentence that says what it shows, and its numbers as a table. */
export function figuresOf({ unit, intervals }: Activity, timeZone: string) {
  if (intervals.length === 0) return [];
  const format = unit === 'day' ? 'd LLL' : 'd LLL HH:mm';
  const labels = intervals.map(({ startsAt }) =>
    DateTime.fromISO(startsAt, { zone: timeZone, locale: 'en' }).toFormat(format),
  );
  const total = (...names: (keyof ActivityCounts)[]) =>
    intervals.flatMap((each) => names.map((name) => each[name])).reduce((a, b) => a + b);
  const told = (name: keyof ActivityCounts) => formatCount(total(name));
  const bars = (parts: Bars): Chart => ({
    kind: 'bar',
    labels,
    series: Object.entries(parts).map(([count, part]) => ({
      ...part,
      values: intervals.map((each) => each[count as keyof ActivityCounts]),
    })),
  });
  const runs = counted(total('runsOk', 'runsDegraded', 'runsRefusedOrFailed'), 'run');
  const requests = total('requestsAnswered', 'requestsThrottled', 'requestsFailed');
  const loaded =
    total('loaded') > 0 ? ` The first load of ${counted(total('loaded'), 'row')} is left out.` : '';
  return [
    figure(
      `Runs by ${unit}`,
      `Of ${runs}, counting each table's, ${told('runsOk')} did their whole job.`,
      bars({
        runsOk: { name: 'OK', look: 'plain' },
        runsDegraded: { name: 'Degraded', look: 'hatched' },
        runsRefusedOrFailed: { name: 'Refused or failed', look: 'alarming' },
      }),
    ),
    figure(
      `Changed rows by ${unit}`,
      `${told('inserted')} added, ${told('updated')} updated and ${told('deleted')} deleted.${loaded}`,
      bars({
        inserted: { name: 'Added', look: 'plain' },
        updated: { name: 'Updated', look: 'hatched' },
        deleted: { name: 'Deleted', look: 'dark' },
      }),
    ),
    lagFigure({ unit, intervals }, labels),
    figure(
      `Requests by ${unit}`,
      `Of ${counted(requests, 'request')} to the source, ${told('requestsThrottled')} were told to wait and ${told('requestsFailed')} failed. A run retries those.`,
      bars({
        requestsAnswered: { name: 'Answered', look: 'plain' },
        requestsThrottled: { name: 'Told to wait', look: 'hatched' },
        requestsFailed: { name: 'Failed', look: 'alarming' },
      }),
    ),
  ];
}

function lagFigure({ unit, intervals }: Activity, labels: readonly string[]) {
  const longestMs = Math.max(...intervals.map(({ longestLagMs }) => longestLagMs ?? 0));
  const [scale, scaleMs] = longestMs >= 2 * HOUR_MS ? [' h', HOUR_MS] : [' min', MINUTE_MS];
  const scaled = (lag: 'longestLagMs' | 'meanLagMs') =>
    intervals.map(({ [lag]: lagMs }) => lagMs && Math.round((lagMs / scaleMs) * 10) / 10);
  const summary =
    longestMs > 0
      ? `How old a table's copy had become when a run ended: ${roughly(longestMs)} at the most.`
      : 'Lag is measured from the second run on.';
  return figure(`Lag by ${unit}`, summary, {
    kind: 'line',
    labels,
    unit: scale,
    series: [
      { name: 'Longest', look: 'dark', values: scaled('longestLagMs') },
      { name: 'Average', look: 'dark', values: scaled('meanLagMs') },
    ],
  });
}

function figure(title: string, summary: string, chart: Chart) {
  const { labels, series, unit = '' } = chart;
  const cell = (value: number | null = null) => (value === null ? '' : formatCount(value) + unit);
  return {
    title,
    summary,
    svg: drawChart(chart),
    names: series.map(({ name }) => name),
    numbers: labels.map((label, at) => ({
      label,
      cells: series.map(({ values }) => cell(values[at])),
    })),
  };
}
