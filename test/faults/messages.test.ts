import { expect, it } from 'vitest';
import { examineSource } from '../../core/setup/doctor/examine.js';
import type { DrivenHome } from '../support/driven-home.js';
import { expectVerdict } from '../support/scenario.js';
import { openDeals } from './deals.js';

it('calls paging by page number just that', async () => {
  const { api, home } = await openDeals({ paging: { type: 'page' } });
  const { source, entities } = home.settings;
  const findings = await (home as DrivenHome).site.withPorts((ports) =>
    examineSource(source, entities, ports),
  );
  expect(JSON.stringify(findings)).toContain('Reads can page by page number');
  api.on('list', (_, answer) => answer({ start: 0 }));
  expect(expectVerdict(await home.sync(), 'failed')).toContain('paging by page number repeats');
});
