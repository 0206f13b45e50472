import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { expectExactThroughout, onboard } from '../presets/journey.js';
import { businessCentral } from '../presets/vendors/business-central.js';
import { businessOne } from '../presets/vendors/business-one.js';
import { dataverse } from '../presets/vendors/dataverse.js';
import { s4hana } from '../presets/vendors/s4hana.js';
import { expectExact } from '../support/exact.js';
import { FakeClock, MINUTE_MS } from '../support/fake-clock.js';
import { doctor, problemsIn } from '../support/onboarding.js';
import { expectVerdict, lastRead } from '../support/scenario.js';
import { samplePath } from './sap-mock.js';

const metadataOf = (name: string) => readFileSync(samplePath(`edmx/${name}.xml`), 'utf8');

it('Business Central is exact in every company, and its lines follow their orders', async () => {
  const copy = await onboard(businessCentral(metadataOf('business-central-v4')));
  await expectExactThroughout(copy);

  const { salesOrders, salesOrderLines } = copy.server.tables;
  const [edited, deleted] = salesOrderLines.rows;
  salesOrderLines.update(edited, { quantity: '0.33333' });
  salesOrderLines.delete(deleted);
  salesOrders.update(edited.documentId, {});
  const polled = await copy.run();
  expectVerdict(polled, 'ok');
  expect(lastRead(polled, 'salesOrderLines')).toMatchObject({ kind: 'incremental', deleted: 1 });
  await copy.expectAllExact();

  const [problem] = problemsIn(
    await doctor({ ...copy.written, entities: { salesOrderLines: {} } }, copy.clock),
  );
  expect(problem).toContain('`parent`');
});

it('Dataverse is exact; without the preset, the sign-in fails and then the capped count misleads', async () => {
  const copy = await onboard(dataverse(metadataOf('dataverse-v4')));
  await expectExactThroughout(copy);

  expectVerdict(await (await copy.withoutPreset()).sync(), 'failed', 'sign-in-failed');
  const { auth } = copy.home.settings.source;
  const signedIn = await copy.withoutPreset({ auth, pageSize: 5000 });
  expectVerdict(await signedIn.sync({ entities: ['subjects'] }), 'degraded', 'counts-differ');
});

it('S/4HANA is exact, and needs nothing of its preset', async () => {
  const copy = await onboard(s4hana(metadataOf('s4-sales-order-v2')));
  await expectExactThroughout(copy);

  const plain = await copy.withoutPreset();
  expectVerdict(await plain.sync({ entities: ['A_SalesOrder'] }), 'ok');
  await expectExact(plain, copy.server, 'A_SalesOrder');
});

it("Business One is exact; without the preset, pages hold 20 rows, and polls still find the company's day", async () => {
  const clock = new FakeClock('2026-03-02T03:00:00Z');
  const copy = await onboard(businessOne(metadataOf('sap-b1-v3')), clock);
  await expectExactThroughout(copy);
  const { server } = copy;
  const largestPage = () =>
    Math.max(
      ...server.requestsOf('page').map(({ served }) => JSON.parse(`${served}`).value?.length ?? 0),
    );
  expect(largestPage()).toBe(45);

  server.requests.length = 0;
  const plain = await copy.withoutPreset({}, { Orders: { stamp: 'UpdateDate' } });
  expectVerdict(await plain.sync(), 'ok');
  expect(largestPage()).toBe(20);
  server.tables.Orders.update(9, { Comments: 'On Sunday evening' });
  clock.advance(MINUTE_MS);
  expect(lastRead(await plain.sync())).toMatchObject({ kind: 'incremental', updated: 1 });
  expect(lastRead(await copy.run())).toMatchObject({ kind: 'incremental', updated: 1 });
});
