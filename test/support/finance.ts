import { expect } from 'vitest';
import type { Engine } from '../../core/base/ports.js';
import { readEntityState } from '../../core/storage/state/load.js';
import type { Home } from './home.js';
import { intercept } from './intercept.js';
import type { Row, TableSpec } from './odata/table.js';

/** `12.50` is 1250. It shares nothing with the product's arithmetic. */
export const cents = (amount: unknown) => Math.round(Number(amount) * 100);

export const money = (amountCents: number) => (amountCents / 100).toFixed(2);

export const sumCents = (rows: readonly Row[], column = 'amount') =>
  rows.reduce((total, row) => total + cents(row[column]), 0);

/** Rows of `[Id, Posted, Amount]`, in euros unless a fourth value says otherwise. */
export function invoicesTable(
  rows: [number, string | null, string | null, string?][],
  postedType = 'Edm.Date',
): TableSpec {
  return {
    columns: {
      Id: 'Edm.Int32',
      Posted: postedType,
      Amount: 'Edm.Decimal(19,2)',
      Currency: 'Edm.String',
      Modified: 'Edm.DateTimeOffset',
    },
    key: ['Id'],
    stamp: 'Modified',
    rows: rows.map(([Id, Posted, Amount, Currency = 'EUR']) => ({
      Id,
      Posted,
      Amount,
      Currency,
      Modified: '2026-01-15T12:00:00Z',
    })),
  };
}

/**
 * Makes VACUUM keep no old snapshot of the tables made from now on, as if a week had passed. The
 * returned function checks that it has run on a view's history. DuckDB has no snapshots.
 */
export function expireSnapshotsAtOnce(home: Home): (view: string) => Promise<void> {
  let database = '';
  home.wrapPorts((ports) => ({
    ...ports,
    engine: intercept(ports.engine, (method, [first, ...rest], call) => {
      database = (ports.engine as Engine).tablesDatabase;
      if (method !== 'execute') return call(first, ...rest);
      const sql = first.sql.replace(
        'TBLPROPERTIES (',
        "$&'vacuum_max_snapshot_age_seconds' = '0', ",
      );
      return call({ ...first, sql });
    }),
  }));
  return async (view) => {
    const { table } = await readEntityState(view, home);
    expect(table?.commitsSinceMaintenance).toBe(0);
    if (home.dialect !== 'athena') return;
    const snapshots = `"${database}"."${table?.name}__history$snapshots"`;
    expect(await home.query(`SELECT snapshot_id FROM ${snapshots}`)).toHaveLength(1);
  };
}
