import type { Calendar } from '../../settings/finance.js';
import type { EntitySettings } from '../../settings/settings.js';
import type { Table } from '../../storage/state/table.js';
import type { SqlTarget } from './shown-columns.js';

export interface ViewSubject {
  readonly target: SqlTarget;
  readonly table: Table;
  readonly entity: EntitySettings;
  readonly calendar: Calendar;
  /** Makes the views as they stood at this time. */
  readonly asOfMs?: number;
}
