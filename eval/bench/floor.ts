import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { request } from 'undici';
import { RAW_LEVEL } from '../../core/storage/documents.js';
import { PAGE_ROWS } from './invoices.js';

/** The least that an extractor does: it fetches, parses, gzips and writes each page. */
export async function floor({ url, folder }: { url: string; folder: string }): Promise<object> {
  for (let afterId = 0; ; ) {
    const query = `%24top=${PAGE_ROWS}&%24orderby=Id&%24filter=Id%20gt%20${afterId}`;
    const body = Buffer.from(await (await request(`${url}/Lines?${query}`)).body.arrayBuffer());
    const last = JSON.parse(body.toString()).value.at(-1);
    if (!last) return {};
    writeFileSync(join(folder, `${afterId}.json.gz`), gzipSync(body, { level: RAW_LEVEL }));
    afterId = last.Id;
  }
}
