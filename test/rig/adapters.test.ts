import {
  CreateTableCommand,
  GetTableVersionsCommand,
  UpdateTableCommand,
} from '@aws-sdk/client-glue';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { systemClock } from '../../core/base/clock.js';
import { Pause, StatementFailed } from '../../core/base/errors.js';
import { rowsOf as resultOf } from '../../core/warehouse/sql/render.js';
import type { AthenaEngine } from '../../lambdas/adapters/athena-engine.js';
import { GlueTables } from '../../lambdas/adapters/glue-tables.js';
import { s3Objects, s3State } from '../../lambdas/adapters/s3.js';
import { glue, s3 } from './clients.js';
import { COMMIT_CONFLICT } from './gateway/athena.js';
import { QueryFailed, runOnTrino } from './gateway/trino.js';
import { signal } from './signal.js';
import { statement, Warehouse } from './warehouse.js';

let warehouse: Warehouse;
let engine: AthenaEngine;
beforeEach(async () => {
  warehouse = await Warehouse.open();
  engine = warehouse.engine();
});
afterEach(() => warehouse.close());

const run = (sql: string) => engine.execute(statement(sql));
const create = (columns: string) =>
  run(
    `CREATE TABLE t (${columns}) LOCATION '${engine.tablesLocation}t/' TBLPROPERTIES ('table_type'='ICEBERG')`,
  );
const rowsOf = (sql: string) =>
  warehouse.query(sql.replace('FROM t', `FROM ${engine.tablesDatabase}.t`));
const snapshotIds = async () =>
  (
    await runOnTrino(
      'SELECT snapshot_id FROM "t$snapshots" ORDER BY committed_at',
      engine.tablesDatabase,
    )
  ).rows.flat();

describe('S3', () => {
  it('lets exactly one of many writers win, on an absent key and on a stored one', async () => {
    const state = s3State(s3, warehouse.places.bucket);
    const race = async (version: string | undefined) => {
      const texts = [...'abcdefgh'].map((letter) => `${letter} é ${version}`);
      const versions = await Promise.all(
        texts.map((text) => state.write('state/a', text, version)),
      );
      const winners = texts.flatMap((text, at) =>
        versions[at] ? { text, version: versions[at] } : [],
      );
      expect(winners).toEqual([await state.read('state/a')]);
      return winners[0].version;
    };
    expect(await state.read('state/a')).toBeUndefined();
    const version = await race(await race(undefined));
    expect(await state.write('state/absent', 'x', version)).toBeUndefined();
  });

  it('never overwrites with putIfAbsent, and keeps odd keys and empty bodies', async () => {
    const objects = s3Objects(s3, warehouse.places.bucket);
    const key = 'raw/a b+c=é%2F/x';
    expect(await objects.putIfAbsent(key, new Uint8Array())).toBe(true);
    expect(await objects.putIfAbsent(key, Uint8Array.of(1))).toBe(false);
    expect(await objects.get(key)).toHaveLength(0);
    expect(await warehouse.listObjects('raw/')).toEqual([key]);
  });
});

describe('the Athena engine', () => {
  it('reads snapshot ids in full, and null before the first commit', async () => {
    await create('a int');
    expect(await engine.snapshot('t')).toBeNull();
    await run('INSERT INTO t VALUES 1');
    const queries = warehouse.gateway.athena.queries.length;
    expect([await engine.snapshot('t')]).toEqual(await snapshotIds());
    expect(warehouse.gateway.athena.queries).toHaveLength(queries);
  });

  it('tries a first merge again where CREATE TABLE has committed a snapshot', async () => {
    const { athena } = warehouse.gateway;
    athena.createCommitsSnapshot = true;
    await create('a int');
    athena.failNext('INSERT', new QueryFailed(COMMIT_CONFLICT));
    const target = { table: 't', keepsBefore: false, snapshotBefore: null };
    await engine.merge(statement('INSERT INTO t VALUES 1'), target);
    expect(await engine.isAt('t', null)).toBe(false);
  });

  it('follows columns through additions, widenings and drops', async () => {
    await create('s string, i int, m decimal(19,4), at timestamp, gone date');
    await run('ALTER TABLE t ADD COLUMNS (b boolean, x double, d date)');
    await run('ALTER TABLE t CHANGE COLUMN i i bigint');
    await run('ALTER TABLE t CHANGE COLUMN m m decimal(38,4)');
    await run('ALTER TABLE t DROP COLUMN gone');
    expect([...((await engine.columns('t')) ?? [])].join(' ')).toBe(
      's,string i,bigint m,decimal(38,4) at,timestamp b,boolean x,double d,date',
    );
  });

  it('ignores the dropped columns that Glue still lists, and says when a table is missing or damaged', async () => {
    const Columns = [
      { Name: 'a', Type: 'decimal(38, 4)', Parameters: { 'iceberg.field.current': 'true' } },
      { Name: 'a', Type: 'decimal(19, 4)', Parameters: { 'iceberg.field.current': 'false' } },
      { Name: 'b', Type: 'int', Parameters: { 'iceberg.field.current': 'false' } },
    ];
    expect(await engine.columns('t')).toBeUndefined();
    await expect(engine.snapshot('t')).rejects.toMatchObject({
      code: 'table-missing',
      message: expect.stringMatching(/_tables\.t does not exist\. Run `truecopy rebuild --aws`/),
    });
    const TableInput = { Name: 't', StorageDescriptor: { Columns } };
    await glue.send(new CreateTableCommand({ DatabaseName: engine.tablesDatabase, TableInput }));
    expect(await engine.columns('t')).toEqual(new Map([['a', 'decimal(38,4)']]));
    await expect(engine.snapshot('t')).rejects.toThrow(/no longer an Iceberg table/);
  });

  it('applies a statement once across a conflict, a pause and a second invocation', async () => {
    await create('a int');
    const { athena } = warehouse.gateway;
    const release = signal();
    let attempts = 0;
    athena.beforeQuery = () => {
      if (++attempts === 1) throw new QueryFailed(COMMIT_CONFLICT);
      return release.fired;
    };
    const insert = statement('INSERT INTO t VALUES 1');
    await expect(warehouse.engine({ deadlineMs: 0 }).execute(insert)).rejects.toThrow(Pause);
    release.fire();
    await engine.execute(insert);
    await engine.execute(insert);
    expect(attempts).toBe(2);
    expect(await rowsOf('SELECT a FROM t')).toEqual([{ a: 1 }]);
  });

  it('fails a MERGE with two source rows for one target row, changing nothing', async () => {
    await create('a int, b int');
    await run('INSERT INTO t VALUES (1, 0)');
    const merge =
      'MERGE INTO t USING (VALUES (1, 1), (1, 2)) s(a, b) ON t.a = s.a WHEN MATCHED THEN UPDATE SET b = s.b';
    await expect(run(merge)).rejects.toThrow(StatementFailed);
    expect(await rowsOf('SELECT b FROM t')).toEqual([{ b: 0 }]);
  });

  it.each([3, 2500])(
    'reads %i rows with one page of the API, and tells null from empty',
    async (length) => {
      const text = ' a,"b"\r\n\\ é\n';
      const from = `FROM UNNEST(sequence(1, ${length})) t(n) ORDER BY n`;
      const sql = `SELECT n, '' AS empty, NULL AS nothing, '${text}' AS text ${from}`;
      expect(await resultOf(engine, statement(sql))).toEqual(
        Array.from({ length }, (_, at) => ({ n: `${at + 1}`, empty: '', nothing: null, text })),
      );
      const pages = warehouse.gateway.calls.filter(
        ({ operation }) => operation === 'GetQueryResults',
      );
      expect(pages).toHaveLength(1);
      expect(await resultOf(engine, statement(`SELECT NULL AS nothing ${from}`))).toEqual(
        Array(length).fill({ nothing: null }),
      );
    },
  );

  it('goes on with a long result from its bookmark, past the deadline too, and after its last row', async () => {
    const query = statement(
      `SELECT n, 'é😀"' || chr(10) AS s, CAST(NULL AS int) AS z FROM UNNEST(sequence(1, 2500)) t(n) ORDER BY n`,
    );
    await engine.execute(query);
    const [bookmark, rows] = [{}, []];
    for (const upTo of [1, 1700, 2500, Infinity]) {
      for await (const row of warehouse.engine({ deadlineMs: 0 }).query(query, bookmark))
        if (rows.push(row) === upTo) break;
    }
    const row = (_: unknown, at: number) => ({ n: `${at + 1}`, s: 'é😀"\n', z: null });
    expect(rows).toEqual(Array.from({ length: 2500 }, row));
  });

  it('leaves a long result with no bookmark to the next invocation, unless this one had most of its time for it', async () => {
    const query = statement('SELECT n FROM UNNEST(sequence(1, 2500)) t(n)');
    await engine.execute(query);
    async function readFrom(startMs: number) {
      let nowMs = 0;
      const clock = { ...systemClock, nowMs: () => nowMs };
      const rows = warehouse.engine({ clock, deadlineMs: 2000 }).query(query);
      nowMs = startMs;
      for await (const _ of rows) nowMs++;
    }
    await expect(readFrom(1000)).rejects.toThrow(Pause);
    await expect(readFrom(0)).rejects.toThrow(/too long to read in one invocation/);
  });

  it('sees a change of any value between two snapshots, whatever the table has gained since', async () => {
    await create('`_key` string, `_hash` string, n int, s string, more array<string>');
    await run("INSERT INTO t VALUES ('a', '', 1, '', ARRAY['x']), ('b', '', 2, 's', NULL)");
    const before = `${await engine.snapshot('t')}`;
    await run('ALTER TABLE t ADD COLUMNS (later date)');
    await run("UPDATE t SET n = 3 - n, s = nullif(s, '')");
    const after = `${await engine.snapshot('t')}`;
    expect(await engine.upkeep.changedColumns('t', before, after, 'a')).toEqual(['n', 's']);
  });

  it('compacts, reruns when asked to, and keeps the snapshots that are young enough', async () => {
    await create('a int');
    for (const value of [1, 2, 3, 4, 5]) await run(`INSERT INTO t VALUES ${value}`);
    const before = await snapshotIds();
    const { athena } = warehouse.gateway;
    athena.failNext(
      'VACUUM',
      new QueryFailed('ICEBERG_VACUUM_MORE_RUNS_NEEDED: Removed 20000 files'),
      6,
    );
    await engine.upkeep.compact('t', 'a');
    await engine.upkeep.vacuum('t', 'a');
    expect(athena.queries.filter(({ kind }) => kind === 'VACUUM')).toHaveLength(7);
    expect(await snapshotIds()).toEqual(expect.arrayContaining(before));
    expect(
      (await runOnTrino('SELECT file_path FROM "t$files"', engine.tablesDatabase)).rows,
    ).toHaveLength(1);

    athena.properties.set(`${engine.tablesDatabase}.t`, { vacuum_max_snapshot_age_seconds: '0' });
    await engine.upkeep.vacuum('t', 'b');
    expect(await snapshotIds()).toEqual([await engine.snapshot('t')]);
    expect(await warehouse.listObjects('tables/t/data/')).toHaveLength(1);
    expect(await rowsOf('SELECT sum(a) AS a FROM t')).toEqual([{ a: '15' }]);
  });

  it("prunes Glue's table versions to the newest ten, a hundred at a time", async () => {
    const table = { DatabaseName: engine.tablesDatabase, TableInput: { Name: 't' } };
    await glue.send(new CreateTableCommand(table));
    for (let version = 2; version <= 115; version++) await glue.send(new UpdateTableCommand(table));
    await new GlueTables({ glue, s3 }, engine.tablesDatabase).pruneVersions('t');
    const { TableVersions = [] } = await glue.send(
      new GetTableVersionsCommand({ DatabaseName: engine.tablesDatabase, TableName: 't' }),
    );
    expect(TableVersions.map(({ VersionId }) => VersionId).join()).toBe(
      '106,107,108,109,110,111,112,113,114,115',
    );
  });
});

it("types a person's query as the laptop does", async () => {
  const [row] = await warehouse.query(`-- every type
    SELECT 1 AS i, 9223372036854775807 AS big, DECIMAL '1234567890123456789012345678.0123456789' AS money,
      1e21 AS x, nan() AS nan, true AS yes, DATE '0001-01-01' AS day, 'i' AS s, CAST(NULL AS int) AS nothing,
      TIMESTAMP '9999-12-31 23:59:59.999999' AS at, TIMESTAMP '2026-07-01 01:00:00.5 Europe/Berlin' AS zoned,
      TIMESTAMP '2026-07-01 01:00:00 -05:30' AS shifted`);
  expect(row).toEqual({
    i: 1,
    big: '9223372036854775807',
    money: '1234567890123456789012345678.0123456789',
    x: 1e21,
    nan: 'NaN',
    yes: true,
    day: '0001-01-01',
    s: 'i',
    nothing: null,
    at: '9999-12-31T23:59:59.999999Z',
    zoned: '2026-06-30T23:00:00.500000Z',
    shifted: '2026-07-01T06:30:00.000000Z',
  });
});
