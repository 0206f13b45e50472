import { expect } from 'vitest';
import type { Ports } from '../../core/base/ports.js';
import { FORMAT_VERSION } from '../../core/storage/layout.js';
import { intercept } from '../support/intercept.js';
import type { Row } from '../support/odata/table.js';
import { expectVerdict, order, ordersTable, range } from '../support/scenario.js';
import { openSample, type Sample } from './sample.js';

/** How each sample was made, by its name. A recipe works only in the release whose format it names. */
export const RECIPES: Record<string, () => Promise<Sample>> = {
  [`format-${FORMAT_VERSION}`]: oneOfEachThing,
  'format-1-rest-misread': misreadRest,
  'format-1-odata-misread': misreadOData,
  'format-1-open-counted': killedCountedSweep,
  'format-1-open-error-unchecked': () => killedAfterError((call) => /manifest/.test(call.key)),
  'format-1-open-error-unmerged': () => killedAfterError((call) => call.method === 'merge'),
};

const at = '2026-03-02T08:00:00Z';
const PERIOD_VIEWS = ['', '_history', '_reported', '_adjustments', '_periods'];

/** Polls, deletes, a close, a dead letter and an open refusal. */
async function oneOfEachThing(): Promise<Sample> {
  const periods = { date: 'Modified', amounts: 'Amount', alertPercent: 100 };
  const entities = { Orders: { stamp: 'Modified', history: true, deletes: 'mark', periods } };
  const tables = { Orders: ordersTable(40) };
  const { server, run, toSample } = await openSample({
    at,
    settings: { name: 'erp', entities },
    tables,
  });
  const { Orders } = server.tables;

  expectVerdict(await run('sync'), 'ok');
  expectVerdict(await run({ close: '2026-01' }), 'ok');
  Orders.update(1, { Customer: "L'Haÿ-les-Roses", Amount: '999999999999999.9999' });
  Orders.insert(order(41));
  expectVerdict(await run('sync'), 'ok');
  Orders.delete(2);
  expectVerdict(await run('sweep'), 'ok');
  Orders.update(3, { Quantity: 'three' });
  expectVerdict(await run('sync'), 'degraded', 'dead-letters');
  Orders.delete(10, 11, 12, 13, 14);
  expectVerdict(await run('sweep'), 'refused', 'deletes-refused');
  return toSample([...PERIOD_VIEWS, '_all'].map((suffix) => `orders${suffix}`));
}

function invoice(id: number): Row {
  const [posted, updated] = ['2026-01-15T12:00:00Z', '2026-02-02T12:00:00Z'];
  return { id, posted, updated, amount: id * 100, note: `Note ${id}`, extra: { lines: id } };
}

function invoiceSettings(entity: object = {}) {
  const columns = {
    id: 'int',
    posted: 'timestamp',
    updated: 'timestamp',
    amount: 'decimal(19,2)',
    note: 'string',
    extra: 'json',
  };
  const lookup = { type: 'path' };
  return {
    name: 'erp',
    source: { rest: { rows: '/data', paging: { type: 'page' }, since: 'since', lookup } },
    entities: { invoices: { key: 'id', stamp: 'updated', columns, ...entity } },
  };
}

/** Replies and values that format 1 read wrongly, under a closed period. */
async function misreadRest(): Promise<Sample> {
  const dotNet = (instant: string, offset: string) => `/Date(${Date.parse(instant)}${offset})/`;
  const awkward: Record<number, Row> = {
    1: { posted: dotNet('2026-01-15T06:11:57.056Z', '-0700') },
    2: { posted: dotNet('2026-01-31T20:00:00Z', '-0700') },
    3: { posted: dotNet('2026-02-01T03:00:00Z', '+0530') },
    4: { note: false },
    8: { extra: '123' },
    9: { extra: '{"b": 1, "a": 2}' },
    10: { region: 'North' },
  };
  const periods = { date: 'posted', amounts: 'amount', alertPercent: 100 };
  const { api, run, toSample } = await openSample({
    at,
    settings: invoiceSettings({ history: true, periods }),
    invoices: range(1, 55).map((id) => ({ ...invoice(id), ...awkward[id] })),
  });

  api.failingPage = 6;
  expectVerdict(await run('sync'), 'ok');
  api.unlistedIds.add(5);
  api.invoices = api.invoices.filter(({ id }) => id !== 7);
  expectVerdict(await run('sweep'), 'ok');
  expectVerdict(await run({ close: '2026-01' }), 'ok');
  api.invoices[10].amount += 1;
  expectVerdict(await run('sweep'), 'ok');
  return toSample(PERIOD_VIEWS.map((suffix) => `invoices${suffix}`));
}

/** A member of a JSON cell that format 1 took for an annotation, and a column that it let freeze. */
async function misreadOData(): Promise<Sample> {
  const orders = ordersTable(20);
  orders.columns.Shares = 'Edm.Untyped';
  Object.assign(orders.rows?.[0] as Row, { Shares: { 'ann@example.com': 'edit', team: 'read' } });
  const periods = { date: 'Modified', amounts: 'Amount', alertPercent: 100 };
  const entities = { Orders: { stamp: 'Modified', history: true, periods } };
  const { server, run, toSample } = await openSample({
    at,
    settings: { name: 'erp', entities },
    tables: { Orders: orders },
  });
  const { Orders } = server.tables;

  expectVerdict(await run('sync'), 'ok');
  expectVerdict(await run({ close: '2026-01' }), 'ok');
  delete Orders.columns.Quantity;
  for (const row of Orders.rows) delete row.Quantity;
  Orders.updateUnstamped(2, { Amount: '3.25' });
  expectVerdict(await run('sweep'), 'ok');
  return toSample(PERIOD_VIEWS.map((suffix) => `orders${suffix}`));
}

type IsFatal = (call: { method: string; key: string }) => boolean;

/** As when the process is killed: the first fatal call, and every call after it, has no effect. */
function dyingAt(isFatal: IsFatal) {
  let isDead = false;
  const mortal = <Port extends object | undefined>(port: Port) =>
    intercept(port, (method, args, call) => {
      isDead ||= isFatal({ method, key: String(args[0]) });
      return isDead ? Promise.reject(new Error('Killed.')) : call(...args);
    });
  return (ports: Ports): Ports => ({
    ...ports,
    objects: mortal(ports.objects),
    state: mortal(ports.state),
    engine: mortal(ports.engine),
  });
}

function storedRead({ files }: Sample, view: string) {
  return JSON.parse(Buffer.from(files[`state/entities/${view}.json`], 'base64').toString()).read;
}

/** Of its three segments, the first is in the checkpoint, the second only stored, the third unread. */
async function killedCountedSweep(): Promise<Sample> {
  const { clock, server, run, toSample } = await openSample({
    at,
    settings: { name: 'erp', source: { pageSize: 2 }, entities: { Orders: { stamp: 'Modified' } } },
    tables: { Orders: ordersTable(220) },
  });
  const { Orders } = server.tables;
  expectVerdict(await run('sync'), 'ok');
  for (const id of [10, 150, 210]) Orders.updateUnstamped(id, { Customer: 'Renamed' });
  Orders.delete(20);

  // Checkpoints are taken by the clock.
  server.use((_request, answer) => {
    clock.advance(1000);
    return answer();
  });
  const wrap = dyingAt(({ key }) => /^staged\/.*\/0-1\b/.test(key));
  expectVerdict(await run('sweep', { wrap }), 'failed');
  const sample = await toSample(['orders']);
  const { readId, slices } = storedRead(sample, 'orders');
  expect(slices[0].segments).toHaveLength(1);
  const stored = Object.keys(sample.files).filter((key) => key.startsWith(`raw/orders/${readId}/`));
  expect(stored).toHaveLength(2);
  return sample;
}

/** A first load of 25 rows whose third page is an error, which format 1 took for the end. */
async function killedAfterError(isFatal: IsFatal): Promise<Sample> {
  const invoices = range(1, 25).map(invoice);
  const { api, run, toSample } = await openSample({ at, settings: invoiceSettings(), invoices });
  api.failingPage = 3;
  expectVerdict(await run('sync', { wrap: dyingAt(isFatal) }), 'failed');
  const sample = await toSample([]);
  expect(storedRead(sample, 'invoices').kind).toBe('sweep');
  return sample;
}
