import type { EntitySettings } from './settings.js';

interface ExtraView {
  readonly view: string;
  /** The file in sql/ that holds its SELECT. */
  readonly template: string;
}

const PERIOD_VIEWS = Object.entries({
  reported: 'finance/view-reported',
  adjustments: 'finance/view-adjustments',
  current: 'finance/view-current',
  periods: 'finance/view-periods',
});

/** The views that an entity's settings add to its own. They need its history table. */
export function extraViewsOf(
  entity: Pick<EntitySettings, 'view' | 'history' | 'deletes' | 'periods'>,
): ExtraView[] {
  const extra = (suffix: string, template: string) => ({
    view: `${entity.view}_${suffix}`,
    template,
  });
  return [
    ...(entity.history ? [extra('history', 'history/view-versions')] : []),
    ...(entity.deletes === 'mark' ? [extra('all', 'history/view-all')] : []),
    ...(entity.periods ? PERIOD_VIEWS.map(([suffix, template]) => extra(suffix, template)) : []),
  ];
}

/** The entity's own view, and those beside it. */
export function viewNamesOf(entity: EntitySettings): string[] {
  return [entity, ...extraViewsOf(entity)].map(({ view }) => view);
}

/** The names that any settings could give the views of a copy. */
export function everyViewNameOf(view: string): string[] {
  const suffixes = ['history', 'all', ...PERIOD_VIEWS.map(([suffix]) => suffix)];
  return [view, ...suffixes.map((suffix) => `${view}_${suffix}`)];
}

export function needsHistory(entity: EntitySettings): boolean {
  return extraViewsOf(entity).length > 0;
}

export function historyTableOf(table: string): string {
  return `${table}__history`;
}
