import { MINUTE_MS } from '../../../core/base/clock.js';
import type { EntitySettings } from '../../../core/settings/settings.js';
import type { Checker } from '../checks/checker.js';
import { auditLines, checkAudit, ledgerOf } from '../checks/records.js';
import type { Parts } from '../homes/homes.js';
import { Violation } from '../world/scheduler.js';
import { viewAsOf } from './looks.js';

/** Only the member that is left out has these. */
export const EXCLUDED_VALUES = /\brush\b|O'Neil|Größe/;

export function viewsOf({ view, history, deletes, periods }: EntitySettings): string[] {
  const suffixes = [
    ...(history ? ['history'] : []),
    ...(deletes === 'mark' ? ['all'] : []),
    ...(periods ? ['reported', 'adjustments', 'current', 'periods'] : []),
  ];
  return [view, ...suffixes.map((suffix) => `${view}_${suffix}`)];
}

/** Within an event. `claim` is what has just said that all is well. */
export async function checkEveryView(parts: Parts, checker: Checker, claim: string) {
  const { settings, objects, world } = parts;
  const { views, forgotten } = checker.catalog;
  const wanted = settings.entities.flatMap(viewsOf);
  const judged = [...views.keys()].filter((view) => wanted.includes(view) || !forgotten.has(view));
  if (judged.length < views.size) world.count('excused: a view that only the catalog knows');
  const [found, due] = [judged, wanted].map((names) => names.sort().join(', '));
  if (found !== due)
    throw new Violation('served', `${claim}, but the views are ${found}, where ${due} are due.`);
  const [unserved] = [...checker.fixedNames.byView.keys()].filter((view) => !views.has(view));
  if (unserved) throw new Violation('fixed', `${claim}, but ${unserved} has only its fixed name.`);
  for (const entity of settings.entities) {
    const copy = checker.copyOf(entity.name);
    copy.timeline.requireCurrent(`${claim} for ${copy.view}`);
    copy.requireSame(await copy.rowsNow(), copy.timeline.current?.rows);
    await copy.checkKept(entity);
    checkAudit(objects.contents, copy.view, copy.timeline);
    const stray = await firstStray(parts, checker, entity);
    if (stray) throw new Violation('served', `${claim}, but ${stray}.`);
    // While our clock is wrong, nothing tells it from a source whose clock is.
    if (entity.history && world.clockErrorMs === 0) await checkPast(parts, checker, entity);
  }
}

/** A company or a value that the settings do not ask for. */
async function firstStray({ objects, state }: Parts, checker: Checker, entity: EntitySettings) {
  const { catalog, likeness } = checker;
  const { name, view, companies } = entity;
  for (const { row } of checker.copyOf(name).rows?.values() ?? []) {
    if (Array.isArray(companies) && !companies.includes(row.Company ?? ''))
      return `${view} has rows of ${row.Company}`;
  }
  if (likeness.excludedNow.length === 0) return undefined;
  const records = JSON.stringify([ledgerOf(objects.contents, view), ...state.records.values()]);
  // One that a lost record named is in no view, and only the catalog knows it.
  const isKnown = (table: string) => records.includes(table.split('__', 2).join('__'));
  const tables = (await catalog.tables()).filter(
    (one) => one.startsWith(`${view}__`) && isKnown(one),
  );
  for (const place of [...tables.map((table) => catalog.nameOf(table)), ...viewsOf(entity)]) {
    if (EXCLUDED_VALUES.test(await catalog.textOf(place))) return `${place} has an excluded value`;
  }
  const isInAudit = EXCLUDED_VALUES.test(auditLines(objects.contents, view).join());
  return isInAudit ? `the audit of ${view} has an excluded value` : undefined;
}

/** Between any two merges, `--as-of` shows what the first left. */
async function checkPast(parts: Parts, checker: Checker, { name, view }: EntitySettings) {
  const copy = checker.copyOf(name);
  const { steps } = copy.timeline;
  for (const [index, step] of steps.entries()) {
    const next = steps[index + 1];
    const untilMs = next?.fromMs ?? parts.world.nowMs;
    // A clock that was behind from the first load on contradicts nothing.
    const isUntold = next && steps.slice(0, index + 2).every((one) => one.isClockBehind);
    if (untilMs - step.untilMs < MINUTE_MS || isUntold) continue;
    const atMs = Math.round((step.untilMs + untilMs) / 2);
    const select = await viewAsOf(parts, view, atMs);
    const fault =
      select instanceof Error
        ? `is refused: ${select.message}`
        : checker.likeness.firstDifference(
            await copy.read(select),
            step.rows?.all.map(([, copied]) => copied) ?? [],
          );
    if (fault)
      throw new Violation('past', `${view} as of ${new Date(atMs).toISOString()} ${fault}.`);
  }
}
