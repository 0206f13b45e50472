import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { systemClock } from '../../../core/base/clock.js';
import { ODataServer } from '../../support/odata-server.js';
import { range } from '../../support/scenario.js';
import { scratchFolder } from '../support.js';
import { copyAt } from './project.js';

it('loads and verifies 25,000 rows with a note of 10 KB, and keeps their history', async () => {
  const text = randomBytes(20_000).toString('hex');
  const rows = range(1, 25_000).map((Id) => ({ Id, Note: text.slice(Id, Id + 10_000) }));
  const server = await ODataServer.start({
    clock: systemClock,
    tables: { Notes: { columns: { Id: 'Edm.Int32', Note: 'Edm.String' }, key: ['Id'], rows } },
  });
  const copy = await copyAt(join(await scratchFolder(), 'truecopy.yaml'), 'erp', server, {
    source: server.source({ pageSize: 2500 }),
    entities: { Notes: { history: true } },
  });
  expect((await copy.sync()).entities).toMatchObject([{ verdict: 'ok', problems: [] }]);
  expect((await copy.verify()).verdict).toBe('exact');
  const versions = await copy.query('SELECT count(*), count(DISTINCT id) FROM notes_history');
  expect(versions.rows).toEqual([['25000', '25000']]);
}, 300_000);
