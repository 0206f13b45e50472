import { DAY_MS, dayOf } from '../../base/clock.js';
import type { SourceRow } from '../../base/exchange.js';
import { counted } from '../../base/wording.js';
import { LEEWAY_DAYS } from '../../pipeline/1-read/within-days.js';
import { keyReader } from '../../schema/values.js';
import { openProtocol } from '../../source/protocols/open-protocol.js';
import { askCount } from '../trials/ask-count.js';
import { attemptPage, type Subject } from '../trials/subject.js';
import { type Check, check } from './check.js';
import type { PageTiming } from './guarantee.js';
import type { SampledRows } from './paging.js';

const REMOVE_CREATED = 'Name another property as `created`, or remove the setting.';

/** Tries the filter by which a sweep is cut into days. `nightRows` is how many a usual night reads. */
export async function checkCreated(
  subject: Subject,
  sample: SampledRows,
  count: number | undefined,
): Promise<{ checks: Check[]; nightRows?: number }> {
  const { created, revisionWindow, reconcile } = subject.entity;
  if (created === undefined) return { checks: [] };
  const fault = await filterFault(subject, sample);
  if (fault) return { checks: [check('created', 'fail', `${fault} ${REMOVE_CREATED}`)] };
  const works = check('created', 'ok', `The source filters on ${created}.`);
  if (count === undefined) return { checks: [works] };

  const from = dayOf((sample.page.serverTimeMs ?? sample.page.requestedAtMs) - revisionWindow);
  const { count: older } = await askCount(subject, { created: { before: from } });
  const { count: recent } = await askCount(subject, { created: { from } });
  if (older === undefined || recent === undefined) return { checks: [works] };
  // A count that has fallen meanwhile explains a difference.
  const undated = Math.min(count, (await askCount(subject)).count ?? 0) - older - recent;
  const share = reconcile.spread ? DAY_MS / reconcile.every : 0;
  const lacking = `${counted(undated, 'row')} with no ${created} would be in no read by day.`;
  return {
    checks: [undated > 0 ? check('created', 'warn', `${lacking} ${REMOVE_CREATED}`) : works],
    nightRows: recent + Math.ceil(older * share),
  };
}

/** Asks for the days around the first row's, and then for those before them. */
async function filterFault(
  subject: Subject,
  { start, page }: SampledRows,
): Promise<string | undefined> {
  const { schema, entity } = subject;
  const column = schema.columns.find(({ source }) => source === entity.created);
  if (!column) return undefined;
  const read = keyReader(column);
  const dayOfRow = (row: SourceRow) =>
    dayOf(Date.parse(read(row[column.source])?.slice(0, 10) ?? ''));
  const day = page.value.rows.map(dayOfRow).find((each) => each > 0);
  if (day === undefined) return undefined;
  const from = day - LEEWAY_DAYS;
  const around = await attemptPage(subject, start, {
    created: { from, before: day + 1 + LEEWAY_DAYS },
  });
  if ('failure' in around) return around.failure;
  if (around.value.rows.length === 0) {
    return `The filter on ${entity.created} misses rows that it should match.`;
  }
  const earlier = await attemptPage(subject, start, { created: { before: from } });
  if ('failure' in earlier) return earlier.failure;
  const isIgnored = earlier.value.rows.some((row) => dayOfRow(row) >= day);
  return isIgnored ? `The source ignores the filter on ${entity.created}.` : undefined;
}

/** Tries the first page of a key sweep, where one is set. */
export async function checkKeySweep(
  subject: Subject,
  { start }: SampledRows,
): Promise<{ checks: Check[]; page?: PageTiming }> {
  const { source, entity, schema, company } = subject;
  if (entity.keySweepEvery === undefined) return { checks: [] };
  const pageSize = entity.keyPageSize ?? entity.pageSize;
  const collection = openProtocol(source).collection({ ...entity, pageSize }, schema, company);
  const page = await attemptPage({ ...subject, collection }, start, { onlyKeys: true });
  if ('failure' in page) {
    const fix = 'Lower `keyPageSize`, or remove `keySweepEvery`.';
    return { checks: [check('key sweep', 'fail', `${page.failure} ${fix}`)] };
  }
  const { value, elapsedMs } = page;
  const message = `A page holds ${counted(value.rows.length, 'key')}.`;
  const rows = (value.families ?? value.rows).length;
  return { checks: [check('key sweep', 'ok', message)], page: { rows, elapsedMs } };
}
