import { describe, expect, it } from 'vitest';
import { readEntityState } from '../../core/storage/state/load.js';
import { MARGIN_SQL } from '../../eval/score/margin.js';
import { HOUR_MS } from '../support/fake-clock.js';
import type { Home } from '../support/home.js';
import type { Row, TableSpec } from '../support/odata/table.js';
import {
  expectVerdict,
  lastRead,
  loadedScenario,
  openScenario,
  range,
  settingsFor,
} from '../support/scenario.js';
import { verifyOne } from '../support/verify.js';

const THIRD = '33.333333333333333';
const REVENUE = 'SELECT sum(quantity * price * share * rate) AS revenue FROM lines';

function linesTable(count: number, odd: Record<number, Row> = {}): TableSpec {
  return {
    columns: {
      Id: 'Edm.Int32',
      Posted: 'Edm.Date',
      Quantity: 'Edm.Decimal',
      Price: 'Edm.Decimal(18,variable)',
      Share: 'Edm.Decimal(,floating)',
      Rate: 'Edm.Decimal(18)',
      Fee: 'Edm.Decimal(5,2)',
      Modified: 'Edm.DateTimeOffset',
    },
    key: ['Id'],
    stamp: 'Modified',
    rows: range(1, count).map((Id) => ({
      Id,
      Posted: '2026-01-10',
      Quantity: '2000',
      Price: '1250.50',
      Share: '100',
      Rate: '1.0825',
      Fee: '1.25',
      Modified: '2026-01-15T12:00:00Z',
      ...odd[Id],
    })),
  };
}

async function typesIn(home: Home) {
  const { table } = await readEntityState('lines', home);
  return Object.fromEntries(table.schema.columns.map(({ name, type }) => [name, type]));
}

async function expectSameRebuilt(home: Home, sql: string, verdict: 'ok' | 'degraded' = 'ok') {
  const before = await home.query(sql);
  expectVerdict(await home.rebuild(), verdict);
  expect(await home.query(sql)).toEqual(before);
}

describe('a decimal column', () => {
  it('has the scale that its values need, and grows with no new version of any other row', async () => {
    const { server, home, clock, poll, expectAllExact } = await loadedScenario({
      tables: { Lines: linesTable(3) },
      entity: { periods: { date: 'Posted', amounts: 'Share' }, history: true },
    });
    const { Lines } = server.tables;
    expect(await home.query(REVENUE)).toEqual([{ revenue: '812199750.00000' }]);
    expectVerdict(await home.close('2026-01'), 'ok');
    Lines.update(2, { Quantity: '1000' });
    expect(lastRead(await poll())).toMatchObject({ kind: 'incremental', updated: 1 });
    const beforeMs = clock.nowMs() + HOUR_MS / 2;
    const versions = 'SELECT id, _run_id, _loaded_at FROM lines_history WHERE id < 4 ORDER BY 1, 3';
    const earlier = await home.query(versions);

    Lines.insert({ Id: 4, Posted: '2026-02-01', Quantity: 3, Price: 1, Share: THIRD, Rate: 1 });
    expect(await verifyOne(home)).toMatchObject({ verdict: 'exact', pending: 1 });
    const grown = await poll();
    expectVerdict(grown, 'ok');
    expect(grown.entities[0].notices).toContain(
      'Lines.Share changed from decimal(38,0) to decimal(38,15).',
    );
    expect(lastRead(grown)).toMatchObject({ inserted: 1, updated: 0, deadLettered: 0 });
    await expectAllExact();
    expect(await home.query(REVENUE)).toEqual([{ revenue: '676833224.99999999999999900000' }]);
    expect(await home.query(versions)).toEqual(earlier);
    expect(await home.queryAsOf(beforeMs, REVENUE)).toEqual([
      { revenue: '676833125.00000000000000000000' },
    ]);
    expect(await home.query('SELECT sum(share) AS share FROM lines_reported')).toEqual([
      { share: '300.000000000000000' },
    ]);

    const statements = home.statementCount;
    expect(lastRead(await poll())).toMatchObject({ kind: 'incremental' });
    expect(home.statementCount).toBe(statements);
    await expectSameRebuilt(home, 'SELECT * FROM lines_history ORDER BY id, _loaded_at');
  });

  it('grows in the last slice of a read, past a declared type, and by a lookup', async () => {
    const { server, home, poll, sweep, expectAllExact } = await loadedScenario({
      tables: { Lines: linesTable(50, { 50: { Rate: '0.00000001' } }) },
      source: { pageSize: 5, parallel: 3 },
    });
    const { Lines } = server.tables;
    Lines.update(1, { Fee: '123456.78' });
    expectVerdict(await poll(), 'ok');
    await expectAllExact();

    Lines.updateUnstamped(49, { Fee: '0.125' });
    Lines.updateUnstamped(7, { Price: '1.00001' });
    expect(await verifyOne(home)).toMatchObject({ different: 2, untyped: 0 });
    Lines.delete(3);
    server.hide(['page', 'count'], ({ Id }) => Id === 7);
    const swept = await sweep();
    expectVerdict(swept, 'ok');
    expect(lastRead(swept)).toMatchObject({ updated: 2, deleted: 1, nearMisses: 1 });
    await expectAllExact();
    expect(await typesIn(home)).toMatchObject({
      quantity: 'decimal(38,0)',
      price: 'decimal(38,5)',
      rate: 'decimal(38,8)',
      fee: 'decimal(38,3)',
    });
    await expectSameRebuilt(home, 'SELECT * FROM lines ORDER BY id');
  });

  it('refuses only what 38 digits cannot hold beside its other values, even where only raw has those', async () => {
    const large = '1'.repeat(30);
    const { server, home, poll } = await openScenario({
      tables: { Lines: linesTable(3, { 1: { Share: large, Rate: large }, 2: { Rate: THIRD } }) },
    });
    const { Lines } = server.tables;
    expect(expectVerdict(await home.sync(), 'degraded', 'dead-letters')).toMatch(
      /1 row of Lines.*38 digits.*`columns: \{ Rate: string \}`/,
    );
    Lines.update(1, { Share: '1' });
    Lines.update(2, { Rate: '0.12345678' });
    expectVerdict(await poll(), 'ok');

    const key = 'state/entities/lines.json';
    const { text, version } = await home.state.read(key);
    const { seenValues, ...unaware } = JSON.parse(text);
    expect(seenValues.share.wholeDigits).toBe(30);
    await home.state.write(key, JSON.stringify(unaware), version);
    Lines.update(2, { Price: '0.001' });
    Lines.update(3, { Share: THIRD });
    const run = await poll();
    expect(expectVerdict(run, 'degraded', 'dead-letters')).toContain(`Share: "${THIRD}"`);
    expect(await home.query('SELECT price, share FROM lines WHERE id > 1 ORDER BY id')).toEqual([
      { price: '0.001', share: '100' },
      { price: '1250.500', share: '100' },
    ]);
    await expectSameRebuilt(home, 'SELECT * FROM lines ORDER BY id', 'degraded');
  });

  it('starts from a type under `columns`, and takes the scale of its values once that is `decimal`', async () => {
    const entity = {
      columns: { Price: 'decimal(38,10)', Share: 'decimal(38,10)', Rate: 'string' },
    };
    const { server, home, poll, expectAllExact } = await loadedScenario({
      tables: { Lines: linesTable(3, { 3: { Price: '0.125' } }) },
      entity,
    });
    server.tables.Lines.update(1, { Share: THIRD });
    expectVerdict(await poll(), 'ok');
    expect(lastRead(await poll())).toMatchObject({ kind: 'incremental' });
    expect(await typesIn(home)).toMatchObject({ price: 'decimal(38,10)', share: 'decimal(38,15)' });

    const columns = { ...entity.columns, Price: 'decimal', Rate: 'decimal' };
    home.configure(settingsFor(server, { entity: { columns } }));
    expectVerdict(await poll(), 'ok');
    expect(await typesIn(home)).toMatchObject({ price: 'decimal(38,3)', rate: 'decimal(38,4)' });
    await expectAllExact();
    expect((await poll()).entities[0].notices).toEqual([]);
  });
});

it('runs the margin query, even without its rounding, where no scale is declared', async () => {
  const decimals = /Hours|Rate|Cost|Revenue/;
  const table = (key: string[], row: Row): TableSpec => ({
    columns: Object.fromEntries(
      Object.keys(row).map((name) => [name, decimals.test(name) ? 'Edm.Decimal' : 'Edm.String']),
    ),
    key,
    rows: [row],
  });
  const [JobNumber, Step, WorkCentre] = ['J1', '10', 'SAW'];
  const planned = { StandardSetupHours: '0.25', StandardRunHours: '30' };
  const booked = { EntryId: '1', Kind: 'run', Shift: '1', Hours: THIRD };
  const costs = { Revenue: '2500000', MaterialCost: '0.5', LabourCost: '2420' };
  const { home } = await loadedScenario({
    tables: {
      WorkCentres: table(['WorkCentre'], { WorkCentre, HourlyRate: '80.125' }),
      Jobs: table(['JobNumber'], { JobNumber, Status: 'finished' }),
      Operations: table(['JobNumber'], { JobNumber, Step, WorkCentre, ...planned }),
      LabourEntries: table(['EntryId'], { JobNumber, Step, ...booked }),
      JobCosts: table(['JobNumber'], { JobNumber, ...costs }),
    },
  });
  expect(await home.query(MARGIN_SQL)).toMatchObject([{ actual_margin: '2497328.67' }]);
  const uncast = MARGIN_SQL.replace(/CAST\((.*) AS DECIMAL\(18, 2\)\)/g, '$1');
  expect(uncast).not.toContain('CAST');
  expect(await home.query(uncast)).toMatchObject([
    { erp_margin: '2497579.5', actual_margin: '2497328.666666666666693375' },
  ]);
});
