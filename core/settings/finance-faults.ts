import { dayOf, dayText } from '../base/clock.js';
import type { Fault } from './faults.js';
import type { Calendar } from './finance.js';
import { extraViewsOf } from './kept.js';
import type { EntitySettings } from './settings.js';

export function calendarFaults({ periods }: Calendar): Fault[] {
  if (!periods) return [];
  const inOrder = Object.entries(periods).sort(([, a], [, b]) => a.from.localeCompare(b.from));
  if (inOrder.length === 0) {
    return [{ path: ['calendar', 'periods'], message: 'list some, or take it out for months' }];
  }
  return inOrder.flatMap(([name, { from, to }], index) => {
    const fault = (message: string) => [{ path: ['calendar', 'periods', name], message }];
    if (to < from) return fault('its last day is before its first');
    const [earlierName, earlier] = inOrder[index - 1] ?? [];
    const expected = earlier ? dayText(dayOf(Date.parse(earlier.to)) + 1) : from;
    if (from === expected) return [];
    return fault(`every day needs one period, so after ${earlierName} write \`from: ${expected}\``);
  });
}

export function financeFaults(
  entity: EntitySettings,
  entities: readonly EntitySettings[],
): Fault[] {
  const taken = extraViewsOf(entity).map(({ view }) => view);
  const faults: Fault[] = entities
    .filter(({ view }) => taken.includes(view))
    .map(({ name, view }) => ({
      path: ['entities', name],
      message: `its view, ${view}, is also one of ${entity.name}'s. Give it another with \`view:\``,
    }));
  const add = (setting: string, message: string) =>
    faults.push({ path: ['entities', entity.name, setting], message });
  if (entity.businessDate && !entity.history) {
    add('businessDate', 'this is a column of the history, so add `history: true`');
  }
  if (entity.activeCount && entity.count === 'none') {
    add('activeCount', 'this needs a source that counts, and `count` is none');
  }
  return faults;
}
