import { auditFile, type DeletedRow } from '../audit/deleted-rows.js';
import type { Context } from '../flow/context.js';
import type { Table } from '../flow/state.js';
import { rowCutter } from '../omit/cut-row.js';
import { isOmitted, type Omissions } from '../omit/omissions.js';
import type { TextRow } from '../ports.js';
import { getLedgerEntry } from '../raw/ledger.js';
import { type EntitySchema, UNDECLARED_PROPERTIES } from '../schema/types.js';
import { canonicalJson } from '../schema/values-json.js';
import { parseJson } from '../source/json.js';
import type { OpenPurge } from './follow-omissions.js';
import { rewriteDocuments } from './rewrite.js';

/** Takes what is left out from the deleted rows, which `_deleted_rows` and the report read in place. */
export async function cleanAudits(context: Context, purge: OpenPurge, omissions: Omissions) {
  const { state, entity, ports } = context;
  const cut = auditCutter(omissions, (state.table as Table).schema);
  const clean = (line: DeletedRow) => ({ ...line, row: cut(line.row) });
  while (purge.entry < state.ledgerLength) {
    const entry = await getLedgerEntry(ports.objects, entity.view, purge.entry + 1);
    let hasMore = entry?.kind === 'merged' && entry.confirmations.length > 0;
    for (let part = 1; entry && hasMore; part++) {
      hasMore = await rewriteDocuments(
        ports.objects,
        auditFile(entity.view, entry.id, part),
        clean,
      );
    }
    purge.entry++;
    await context.saveNowAndThen();
    context.pauseIfOutOfTime();
  }
}

/** An audit holds a row as text, by the view's column names. */
export function auditCutter(omissions: Omissions, schema: EntitySchema): (row: TextRow) => TextRow {
  const cutRow = rowCutter(omissions, schema);
  return (row) => {
    const held = schema.columns.filter(({ name }) => name in row);
    const cells = Object.fromEntries(
      held.map(({ source, name }) => {
        const text = row[name] ?? null;
        return [source, source === UNDECLARED_PROPERTIES && text ? parseJson(text) : text];
      }),
    );
    const whole = { ...cells };
    cutRow(cells);
    const left = { ...row };
    for (const { source, name } of held) {
      const cell = cells[source];
      if (isOmitted(omissions, schema, source)) delete left[name];
      else if (cell !== whole[source])
        left[name] = typeof cell === 'string' || cell === null ? cell : canonicalJson(cell);
    }
    return left;
  };
}
