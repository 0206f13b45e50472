import { DAY_MS, dayText } from '../../base/clock.js';
import { SettingsError } from '../../base/errors.js';
import type { DayRange, Page } from '../../base/exchange.js';
import { keyReader } from '../../schema/values.js';
import type { OpenRead } from '../../storage/read/open-read.js';

/** A source may read the bounds in its own time zone. */
export const LEEWAY_DAYS = 1;

/** A source that ignores the bounds would serve the whole table once for every slice. */
export function checkWithinDays({ settings, schema }: OpenRead, days: DayRange, page: Page): void {
  const { name, created } = settings.entity;
  const column = schema.columns.find(({ source }) => source === created);
  if (!column) return;
  const { from = -Infinity, before = Infinity } = days;
  const daysAtEnds = [page.rows[0], page.rows.at(-1)].map(
    (row) => Date.parse(keyReader(column)(row?.[column.source])?.slice(0, 10) ?? '') / DAY_MS,
  );
  const stray = daysAtEnds.find((day) => day < from - LEEWAY_DAYS || day >= before + LEEWAY_DAYS);
  if (stray === undefined) return;
  const asked = [days.from && `from ${dayText(from)}`, days.before && `before ${dayText(before)}`];
  throw new SettingsError(
    `entities.${name}.created: asked for rows made ${asked.filter(Boolean).join(' and ')}, the source sent ` +
      `one of ${dayText(stray)}. Check that it can filter by ${created}.`,
  );
}
