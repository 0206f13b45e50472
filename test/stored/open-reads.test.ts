import { expect, it } from 'vitest';
import { expectExact } from '../support/exact.js';
import { expectVerdict, range } from '../support/scenario.js';
import { openSample, readSample } from './sample.js';

it('resumes a counted sweep of format 1 after the segments that it stored', async () => {
  const opened = await openSample(readSample('format-1-open-counted'));
  const { site, server, settings, run, keepOnlyRaw } = opened;
  await opened.expectViewsAsStored();

  const outcome = await run('sync');
  expectVerdict(outcome, 'ok');
  expect(outcome.entities[0].reads[0]).toMatchObject({ kind: 'sweep', updated: 3, deleted: 1 });
  const idsListed = server
    .requestsOf('page')
    .filter(({ options }) => !options.$filter?.includes('Modified'))
    .flatMap(({ served }) => JSON.parse(String(served)).value.map(({ Id }) => Id));
  expect(idsListed).toEqual(range(200, 220));
  await expectExact({ settings, query: site.query }, server, 'Orders');

  await keepOnlyRaw();
  expectVerdict(await run('rebuild'), 'ok');
  await expectExact({ settings, query: site.query }, server, 'Orders');
});

it.each(['format-1-open-error-unchecked', 'format-1-open-error-unmerged'])(
  'reads past the error that ends the stored pages of %s',
  async (name) => {
    const { site, api, run, keepOnlyRaw } = await openSample(readSample(name));
    const expectEveryInvoice = async () =>
      expect(await site.query('SELECT id, note FROM invoices ORDER BY id')).toEqual(
        api.invoices.map(({ id, note }) => ({ id, note })),
      );

    expectVerdict(await run('sync'), 'ok');
    await expectEveryInvoice();

    await keepOnlyRaw();
    expectVerdict(await run('rebuild'), 'ok');
    await expectEveryInvoice();
  },
);
