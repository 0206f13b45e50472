import { describe, expect, it } from 'vitest';
import { approveRefusals, openRefusals } from '../../core/monitor/health/approve.js';
import { expectVerdict } from '../support/scenario.js';
import { type OpenSample, openSample, readSample } from './sample.js';

const REST = 'format-1-rest-misread';
const ODATA = 'format-1-odata-misread';

it.each([REST, ODATA])('opens %s, and rebuilds it with the old readings', async (name) => {
  const { run, keepOnlyRaw, expectViewsAsStored } = await openSample(readSample(name));
  // The OData sample has a column that left the source, on which nobody has decided.
  const codes = name === ODATA ? ['column-lost'] : [];
  const rebuild = async () => (await run('rebuild')).entities[0].problems.map(({ code }) => code);
  await expectViewsAsStored();
  expect(await rebuild()).toEqual(codes);
  await expectViewsAsStored();
  await keepOnlyRaw();
  expect(await rebuild()).toEqual(codes);
  await expectViewsAsStored();
});

/** What was closed and every stored version stay, also through a rebuild of the old and new reads. */
async function expectPastKept(opened: OpenSample, name: string, view: string, options = {}) {
  const { site, run, keepOnlyRaw } = opened;
  const { views, at } = readSample(name);
  // A version gains its end, and a column whose drop was approved leaves the views.
  const byVersion = (rows: any[]) =>
    rows
      .map(({ _superseded_at, _was_deleted, quantity, ...version }) => version)
      .sort((a, b) => a.id - b.id || a._loaded_at.localeCompare(b._loaded_at));
  const closedTotals = (rows: any[]) =>
    rows
      .filter(({ _closed_at }) => _closed_at)
      .map((row) => [row._period, row._reported_amount, row._rows_reported, row._closed_at]);
  const read = async () => {
    const shown: Record<string, any[]> = {};
    for (const each of Object.keys(views)) {
      shown[each] = await site.query(`SELECT * FROM ${each} ORDER BY ALL`);
    }
    return shown;
  };

  const now = await read();
  const [reported, history, periods] = ['reported', 'history', 'periods'].map(
    (suffix) => `${view}_${suffix}`,
  );
  expect(closedTotals(now[periods])).toEqual(closedTotals(views[periods]));
  expect(byVersion(now[reported])).toMatchObject(byVersion(views[reported]));
  const earlier = now[history].filter(({ _loaded_at }) => Date.parse(_loaded_at) <= Date.parse(at));
  expect(byVersion(earlier)).toMatchObject(byVersion(views[history]));

  expectVerdict(await run('rebuild', options), 'ok');
  expect(await read()).toEqual(now);
  await keepOnlyRaw();
  expectVerdict(await run('rebuild', options), 'ok');
  expect(await read()).toEqual(now);
}

describe('syncing on from what format 1 misread', () => {
  it('corrects a REST copy by new versions, and adjusts its closed period', async () => {
    const opened = await openSample(readSample(REST));
    const { site, run } = opened;
    expect(expectVerdict(await run('sweep'), 'degraded', 'dead-letters')).toContain('nulls');
    const options = { source: { nulls: [false] } };
    expectVerdict(await run('sweep', options), 'ok');

    const rows = await site.query('SELECT * FROM invoices ORDER BY id');
    expect(rows.map(({ id }) => id)).toEqual(opened.api.invoices.map(({ id }) => id));
    expect(Object.fromEntries(rows.map((row) => [row.id, row]))).toMatchObject({
      1: { posted: '2026-01-15T06:11:57.056000Z' },
      2: { posted: '2026-01-31T20:00:00.000000Z' },
      3: { posted: '2026-02-01T03:00:00.000000Z' },
      4: { note: null },
      5: { amount: '500.00', note: 'Note 5' },
      8: { extra: '"123"' },
      9: { extra: JSON.stringify('{"b": 1, "a": 2}') },
      10: { dynamic_properties: '{"region":"North"}' },
    });
    expect(
      await site.query('SELECT id, amount, _change FROM invoices_adjustments ORDER BY id'),
    ).toEqual([
      { id: 2, amount: '200.00', _change: 'move in' },
      { id: 3, amount: '-300.00', _change: 'move out' },
      { id: 5, amount: '500.00', _change: 'edit' },
      { id: 12, amount: '1.00', _change: 'edit' },
      { id: 53, amount: '5300.00', _change: 'insert' },
      { id: 54, amount: '5400.00', _change: 'insert' },
      { id: 55, amount: '5500.00', _change: 'insert' },
    ]);
    await expectPastKept(opened, REST, 'invoices', options);
  });

  it('restores the member of a JSON cell, and serves no frozen column as current', async () => {
    const opened = await openSample(readSample(ODATA));
    const { site, settings, run } = opened;
    expect(expectVerdict(await run('sweep'), 'degraded', 'column-lost')).toContain('Quantity');
    await site.withPorts(async (ports) => {
      const [entity] = settings.entities;
      await approveRefusals(entity, ports, await openRefusals(entity, ports), { by: 'ada@test' });
    });
    expectVerdict(await run('sweep'), 'ok');

    const [first] = await site.query('SELECT * FROM orders ORDER BY id');
    expect(JSON.parse(first.shares as string)).toEqual({ 'ann@example.com': 'edit', team: 'read' });
    expect(first).not.toHaveProperty('quantity');
    await expectPastKept(opened, ODATA, 'orders');
  });
});
