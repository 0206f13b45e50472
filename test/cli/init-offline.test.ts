import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openCopy } from '../../cli/library.js';
import { ordersServer } from './laptop/project.js';
import { scratchFolder, truecopy } from './support.js';

it.each(['TRUECOPY_CLIENT_ID', 'TRUECOPY_REFRESH_TOKEN'])(
  'writes settings from a saved $metadata, though %s is set',
  async (variable) => {
    const folder = await scratchFolder();
    const { url } = await ordersServer(1);
    writeFileSync(join(folder, 'saved.xml'), await (await fetch(`${url}/$metadata`)).text());
    const env = { [variable]: 'a', TRUECOPY_CLIENT_SECRET: 'b' };
    const init = await truecopy(folder, ['init', url, '--metadata', 'saved.xml'], { env });
    expect(init).toMatchObject({ code: 0, stdout: expect.stringMatching(/oauth2-.*tokenUrl/) });
    const config = join(folder, 'truecopy.yaml');
    expect(readFileSync(config, 'utf8')).toContain('tokenUrl');
    expect((await openCopy({ config })).settings.entities).toMatchObject([{ name: 'Orders' }]);
  },
);
