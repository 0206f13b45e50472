import { timestampText } from '../../base/clock.js';
import { holdsValues } from '../../storage/read/kinds.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { companyState } from '../../storage/state/entity.js';
import type { Table } from '../../storage/state/table.js';
import { indexOfSource, stagedValue, storedValue } from '../../warehouse/sql/columns.js';
import { rowsOf, statement } from '../../warehouse/sql/render.js';
import { earliestPolled } from '../1-read/poll-window.js';
import type { EngineContext } from '../context.js';
import { batchValues } from './batch.js';

/** Undefined unless the table already has the stamp's column. */
export function stampValues(context: EngineContext, read: OpenRead) {
  const { entity } = read.settings;
  const stored = context.state.table?.schema;
  const index = stored ? indexOfSource(stored, entity.stamp) : -1;
  const company = companyState(context.state, read.company);
  const { watermarkMs, definition } = company;
  // Under a new definition rows differ for reasons of our own.
  if (!stored || index < 0 || definition !== read.definition || !holdsValues(read))
    return undefined;
  return {
    staged: stagedValue(read.schema, index, 'line'),
    stored: storedValue(context.engine().dialect, stored, index, 't'),
    polledUpTo:
      watermarkMs === undefined ? timestampText(0) : earliestPolled(company, entity, read.schema),
  };
}

/** For the stamp check. It must run before the merge, which overwrites the evidence. */
export async function countUnstampedColumns(
  context: EngineContext,
  read: OpenRead,
  seed: string,
): Promise<Record<string, number>> {
  const engine = context.engine();
  const { schema } = context.state.table as Table;
  const compared = schema.columns.flatMap(({ name, retired }, index) => {
    const staged = stagedValue(read.schema, index, 'line');
    return retired
      ? []
      : [{ name, staged, stored: storedValue(engine.dialect, schema, index, 't') }];
  });
  const values = { ...batchValues(context, read), compared, stamp: stampValues(context, read) };
  const [row] = await rowsOf(engine, statement(engine, 'unstamped-columns', values, seed));
  const counts = compared.map(({ name }) => [name, Number(row?.[name])] as const);
  return Object.fromEntries(counts.filter(([, count]) => count > 0));
}
