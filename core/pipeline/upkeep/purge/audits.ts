import { parseJson } from '../../../base/json.js';
import type { TextRow } from '../../../base/ports.js';
import { type EntitySchema, UNDECLARED_PROPERTIES } from '../../../schema/types.js';
import { canonicalJson } from '../../../schema/values-json.js';
import { isOmitted, type Omissions } from '../../../settings/omissions.js';
import { rowCutter } from '../../../source/omit/cut-row.js';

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
