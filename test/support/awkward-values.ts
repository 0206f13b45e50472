import { DuckDBInstance } from '@duckdb/node-api';
import '../../cli/laptop/duckdb.js';
import type { TableSpec } from './odata/table.js';

/** Text that a writer, or a spreadsheet that opens its file, is likely to change. */
export const AWKWARD_TEXTS = [
  '00123',
  '12345678901234567890',
  '=1+1',
  '@SUM(A1)',
  '',
  null,
  'NULL',
  '\ufeffmarked',
  '  two spaces  ',
  'a,"b"\nc',
  'carriage\rreturn',
  '_x0041_ and _x0041\u0001 and \u001f',
  '<b>&amp; Zoë 😀 \\',
  'TRUE',
];

const COLUMNS: Record<string, [type: string, ...values: unknown[]]> = {
  Long: ['Edm.Int64', '9223372036854775807', '-9007199254740993', '1'],
  Count: ['Edm.Int64', '999999999999999', '-1', '0'],
  Wide: ['Edm.Decimal(38,10)', '1234567890123456789012345678.0123456789', '-0.0000000001'],
  Amount: ['Edm.Decimal(19,4)', '1234567890123.4500', '-0.0100', '100.0000'],
  Ratio: ['Edm.Double', 0.1, -1.5e-7, 'INF', 'NaN'],
  Day: ['Edm.Date', '2024-02-29', '0001-01-01', '1900-02-28', '1900-03-01', '9999-12-31'],
  Fine: ['Edm.DateTimeOffset', '2024-03-31T01:30:00.123456Z', '2024-03-31T01:30:00.000000Z'],
  Seen: ['Edm.DateTimeOffset', '2024-03-31T01:30:59.999000Z', '1969-12-31T23:59:59.000000Z'],
  Paid: ['Edm.Boolean', true, false],
  Bytes: ['Edm.Binary', 'AP8Q'],
};

export const AWKWARD_TABLE: TableSpec = {
  columns: {
    Id: 'Edm.Int32',
    Note: 'Edm.String',
    ...Object.fromEntries(Object.entries(COLUMNS).map(([name, [type]]) => [name, type])),
  },
  key: ['Id'],
  rows: AWKWARD_TEXTS.map((Note, at) => ({
    Id: at + 1,
    Note,
    ...Object.fromEntries(
      Object.entries(COLUMNS).map(([name, [, ...values]]) => [name, values[at] ?? null]),
    ),
  })),
};

/** Asks a DuckDB that has never seen the copy. */
export async function askOutside(sql: string): Promise<Record<string, any>[]> {
  const database = await DuckDBInstance.create(':memory:', { threads: '1' });
  const connection = await database.connect();
  try {
    return (await connection.runAndReadAll(sql)).getRowObjectsJson();
  } finally {
    connection.closeSync();
    database.closeSync();
  }
}

/** What a Parquet file of that table must hold: each column's type, then its values that are not null. */
export const AWKWARD_IN_PARQUET = {
  note: ['VARCHAR', ...AWKWARD_TEXTS.filter((text) => text !== null)],
  long: ['BIGINT', '9223372036854775807', '-9007199254740993', '1'],
  count: ['BIGINT', '999999999999999', '-1', '0'],
  wide: ['DECIMAL(38,10)', '1234567890123456789012345678.0123456789', '-0.0000000001'],
  amount: ['DECIMAL(19,4)', '1234567890123.4500', '-0.0100', '100.0000'],
  ratio: ['DOUBLE', '0.1', '-1.5e-07', 'inf', 'nan'],
  day: ['DATE', '2024-02-29', '0001-01-01', '1900-02-28', '1900-03-01', '9999-12-31'],
  fine: ['TIMESTAMP', '2024-03-31 01:30:00.123456', '2024-03-31 01:30:00'],
  seen: ['TIMESTAMP', '2024-03-31 01:30:59.999', '1969-12-31 23:59:59'],
  paid: ['BOOLEAN', 'true', 'false'],
  bytes: ['VARCHAR', 'AP8Q'],
};

export async function columnsOfParquet(file: string) {
  const [columns] = await askOutside(`
    SELECT list_prepend(any_value(typeof(COLUMNS(* EXCLUDE (id, _loaded_at, _run_id)))),
      list_filter(list(CAST(COLUMNS(* EXCLUDE (id, _loaded_at, _run_id)) AS varchar) ORDER BY id),
        lambda text: text IS NOT NULL))
    FROM '${file}'`);
  return columns;
}
