import type { Database, TextRow } from './database.js';

/** The table behind each view. */
const TABLES = {
  customers: 'o2c_customers',
  invoices: 'o2c_invoices',
  order_items: 'o2c_orderitems',
  orders: 'o2c_orders',
  prices: 'o2c_prices',
  products: 'o2c_products',
  products_texts: 'o2c_products_texts',
};

export const VIEWS = Object.keys(TABLES);

/** Every row of every view, as JSON of its cells' text. */
export const COPY_SQL = VIEWS.map(
  (view) => `SELECT '${view}' AS view, to_json(t)::varchar AS cells
    FROM (SELECT COLUMNS(* EXCLUDE (_loaded_at, _run_id))::varchar FROM ${view}) t`,
).join(' UNION ALL ');

/** A row that differs in any cell, or has another set of columns, is both missing and extra. */
export type Differences = Record<string, { missing: TextRow[]; extra: TextRow[] }>;

/** Compares the result of `COPY_SQL` with the database, and leaves out the views that equal it. */
export async function differences(
  copied: { view: string; cells: string }[],
  database: Database,
): Promise<Differences> {
  const found: Differences = {};
  for (const [view, table] of Object.entries(TABLES)) {
    const { types, rows } = await database.read(table);
    const typeOf = Object.fromEntries(Object.entries(types).map(([c, type]) => [bare(c), type]));
    const lineOf = (row: TextRow) => {
      const cells = Object.entries(row).map(([c, cell]) => [bare(c), plain(cell, typeOf[bare(c)])]);
      return JSON.stringify(cells.sort());
    };
    const missing = new Set(rows.map(lineOf));
    const extra = copied
      .filter((row) => row.view === view)
      .map(({ cells }) => lineOf(JSON.parse(cells)))
      .filter((line) => !missing.delete(line));
    const toRows = (lines: Iterable<string>) =>
      [...lines].sort().map((line) => Object.fromEntries(JSON.parse(line)));
    if (missing.size + extra.length > 0) {
      found[view] = { missing: toRows(missing), extra: toRows(extra) };
    }
  }
  return found;
}

const bare = (column: string) => column.replaceAll('_', '');

/** The two engines write all other types alike. */
function plain(cell: string | null, type: string): string | null {
  if (cell === null) return null;
  if (type === 'float8') return String(Number(cell));
  // OData v2 sends a day as its midnight, and a time of day as a duration.
  if (type === 'date') return cell.replace(/ 00:00:00$/, '');
  return type === 'time' ? cell.replace(/^PT(\d\d)H(\d\d)M(\d\d)S$/, '$1:$2:$3') : cell;
}
