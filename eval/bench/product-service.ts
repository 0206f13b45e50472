import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { invoiceLines, METADATA } from './invoices.js';

/** The OData service at `/BYTES` has `$metadata` of that size, and sets of invoice lines that never change. */
export interface Product {
  readonly port: number;
  readonly sets: readonly string[];
}

const SETS = Array.from({ length: 20 }, (_, at) => `Lines${at + 1}`);
const ROWS = invoiceLines(0).slice(0, 100);
const downloads = new Map<number, number>();

/** Like a whole product's: many types that nobody copies, each with labelled properties. */
function metadataOf(sizeBytes: number): string {
  const set = (name: string, type: string) =>
    `<EntitySet Name="${name}" EntityType="Bench.${type}"/>`;
  const property = (type: number, at: number) =>
    `<Property Name="Field${at}" Type="Edm.String"><Annotation Term="Core.Description" String="Field ${at} of ${type}"/></Property>\n`;
  let [types, sets] = ['', SETS.map((name) => set(name, 'Line')).join('')];
  for (let type = 0; METADATA.length + types.length + sets.length < sizeBytes; type++) {
    const properties = Array.from({ length: 25 }, (_, at) => property(type, at)).join('');
    types += `<EntityType Name="Other${type}"><Key><PropertyRef Name="Field0"/></Key>${properties}</EntityType>`;
    sets += set(`Others${type}`, `Other${type}`);
  }
  return METADATA.replace(/<EntityContainer [^>]*>/, (opening) => types + opening + sets);
}

function answer({ pathname, searchParams }: URL): string {
  const sizeBytes = Number(pathname.split('/')[1]);
  if (pathname.endsWith('downloads')) return String(downloads.get(sizeBytes) ?? 0);
  if (pathname.endsWith('metadata')) {
    downloads.set(sizeBytes, (downloads.get(sizeBytes) ?? 0) + 1);
    return metadataOf(sizeBytes);
  }
  const filter = searchParams.get('$filter') ?? '';
  const fromMs = Date.parse(/LastModified ge ([^ )]+)/.exec(filter)?.[1] ?? '1970');
  const rows = ROWS.slice(Number(/Id gt (\d+)/.exec(filter)?.[1] ?? 0)).filter(
    ({ LastModified }) => Date.parse(String(LastModified)) >= fromMs,
  );
  const count = searchParams.has('$count') && { '@odata.count': rows.length };
  return JSON.stringify({ ...count, value: rows.slice(0, Number(searchParams.get('$top'))) });
}

const server = createServer((request, response) =>
  response.end(answer(new URL(request.url ?? '', 'http://127.0.0.1'))),
).listen(0, '127.0.0.1', () => {
  const { port } = server.address() as AddressInfo;
  process.send?.({ port, sets: SETS } satisfies Product);
});
process.on('disconnect', () => process.exit());
