import { timestampText } from '../../base/clock.js';
import { SettingsError } from '../../base/errors.js';
import type { Problem } from '../../base/outcome.js';
import { uniqueName } from '../../schema/naming.js';
import { dayZoneOf } from '../../settings/calendar.js';
import { extraViewsOf, historyTableOf } from '../../settings/kept.js';
import { showsArchivedAt } from '../sql/archive.js';
import { renderSql } from '../sql/render.js';
import { formerValues, withReportableCloses } from './former-history.js';
import { periodValues } from './period-values.js';
import { ShownColumns } from './shown-columns.js';
import type { ViewSubject } from './view-subject.js';

/** The columns that the view of marked deletes adds. */
const MARKS = ['deleted_at', 'is_active'];

export interface View {
  readonly view: string;
  readonly select: string;
}

export interface ViewOfProperties extends View {
  /** Those that show a property of the source. */
  readonly columns: readonly { source: string; name: string }[];
}

/** What the files of sql/history/ need. */
export function historyValues({ target, table, entity, asOfMs }: ViewSubject) {
  const shown = new ShownColumns(target, table.schema, entity.name);
  const names = new Set(shown.all.map(({ name }) => name));
  const columns = shown.all.map(({ source, name, value }) => ({
    source,
    name,
    value,
    nameBesideMarks: MARKS.includes(name) ? uniqueName(`source_${name}`, names) : name,
  }));
  const asOf = asOfMs === undefined ? undefined : timestampText(asOfMs);
  const tables = { table: table.name, history: historyTableOf(table.name) };
  return { shown, ...tables, columns, asOf, showsArchivedAt: showsArchivedAt(entity, table) };
}

/** What the files of sql/finance/ need. Throws where the settings do not fit the table. */
export function financeValues(subject: ViewSubject) {
  const values = historyValues(subject);
  return { ...values, ...closedPeriodValues(subject, values.shown) };
}

/** Closed periods reach back into the entity's former copies. */
function closedPeriodValues(subject: ViewSubject, shown: ShownColumns) {
  const table = withReportableCloses(subject.table);
  return {
    ...periodValues({ ...subject, table }, shown),
    ...formerValues(subject.target.dialect, table),
  };
}

/**
 * The views beside the entity's own. A setting that does not fit the table costs only what depends
 * on it, since the column that it names may arrive with the next read.
 */
export function extraViews(subject: ViewSubject): {
  views: ViewOfProperties[];
  hasPeriods: boolean;
  faults: Problem[];
} {
  const { target, table, entity, calendar } = subject;
  if (!table.hasHistory) return { views: [], hasPeriods: false, faults: [] };
  const faults: Problem[] = [];
  const ifItFits = <T>(make: () => T): T | undefined => {
    try {
      return make();
    } catch (error) {
      if (!(error instanceof SettingsError)) throw error;
      faults.push({ code: error.code, message: error.message });
      return undefined;
    }
  };
  const values = historyValues(subject);
  const { shown } = values;
  const { businessDate, periods } = entity;
  const ofPeriods = periods && ifItFits(() => closedPeriodValues(subject, shown));
  const reportedBy = ofPeriods
    ? [ofPeriods.dateColumn, ...ofPeriods.amounts, ...ofPeriods.namedGroups]
    : [];
  for (const { source, retired } of table.schema.columns) {
    if (!retired || !reportedBy.some((column) => column.source === source)) continue;
    const cause = `${source} is gone from the source, so new rows lack it and edits to it go unseen. Name what replaced it.`;
    faults.push({ code: 'bad-settings', message: shown.fault('periods', cause).message });
  }
  if (ofPeriods?.unknownCurrency)
    faults.push({ code: 'bad-settings', message: ofPeriods.unknownCurrency });
  const businessDay = businessDate
    ? ifItFits(() =>
        shown.dayOf(shown.findDate('businessDate', businessDate), dayZoneOf(entity, calendar)),
      )
    : ofPeriods?.day;
  const { labels = [], amounts = [], groups = [] } = ofPeriods ?? {};
  const otherColumns: Record<string, ViewOfProperties['columns']> = {
    'history/view-all': values.columns.map((each) => ({ ...each, name: each.nameBesideMarks })),
    'finance/view-adjustments': [...labels, ...amounts],
    'finance/view-periods': groups,
  };
  const views = extraViewsOf({ ...entity, periods: ofPeriods && periods }).map(
    ({ view, template }) => ({
      view,
      columns: otherColumns[template] ?? shown.all,
      select: renderSql(target, template, {
        ...values,
        ...(template.startsWith('finance/') && ofPeriods),
        businessDay,
      }),
    }),
  );
  return { views, hasPeriods: ofPeriods !== undefined, faults };
}
