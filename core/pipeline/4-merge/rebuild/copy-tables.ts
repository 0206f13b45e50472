import { StatementFailed } from '../../../base/errors.js';
import { counted } from '../../../base/wording.js';
import { historyTableOf } from '../../../settings/kept.js';
import type { OpenRebuild } from '../../../storage/state/rebuild.js';
import { ownCloses, type Table } from '../../../storage/state/table.js';
import { storedColumns, unpartitioned } from '../../../warehouse/sql/columns.js';
import { statement } from '../../../warehouse/sql/render.js';
import type { EngineContext } from '../../context.js';
import { countLoads } from '../../table.js';
import { writeBatch } from './write-batch.js';

/** Fills a rebuild's tables from the present ones. Its cost follows their size, and a replay's that of raw. */
export async function copyTables(context: EngineContext, rebuild: OpenRebuild, original: Table) {
  const { name, schema, loadedAtMs, firstLoadMs } = original;
  const countRows = async (table: string) => (await countLoads(context, table, loadedAtMs)).rows;
  const copy = async (from: string, table: string, expected: number, shape = schema) => {
    const values = { original: from, table, columns: storedColumns(shape) };
    await writeBatch(context, rebuild, { table, rows: expected }, (part) =>
      statement(context.engine(), 'upkeep/copy-table', { ...values, part }, table),
    );
    const rows = await countRows(table);
    if (rows === expected) return;
    throw new StatementFailed(
      `A copy of ${from} has ${counted(rows, 'row')}, not ${expected}, so it is not used. \`truecopy rebuild\` makes the table again from raw.`,
    );
  };
  await copy(name, rebuild.table, original.rows);
  if (rebuild.hasHistory) {
    const history = historyTableOf(name);
    await copy(
      history,
      historyTableOf(rebuild.table),
      await countRows(history),
      unpartitioned(schema),
    );
  }
  if (original.archivedRows !== undefined) rebuild.hasArchived = true;
  const closes = ownCloses(original);
  Object.assign(rebuild, { loadedAtMs, firstLoadMs }, closes.length > 0 && { closes });
}
