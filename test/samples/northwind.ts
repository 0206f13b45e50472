import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect } from 'vitest';
import type { Version } from '../../eval/odata/subject.js';
import { specsFromMetadata } from '../support/odata/metadata.js';
import { samplePath, startSapMock } from './sap-mock.js';

const ROW_COUNTS = { Orders: 830, Order_Details: 2155, Products: 77 };
export const SETS = Object.keys(ROW_COUNTS);

function cellValue(text: string, type: string): unknown {
  if (text === 'NULL') return null;
  if (type === 'Edm.Boolean') return text === '1';
  if (type.startsWith('Edm.DateTime')) return `${text.replace(' ', 'T')}Z`;
  return /^Edm\.(Int|Single)/.test(type) ? Number(text) : text;
}

/** The CSV files on SAP's mock server, and settings that copy them. `more` is added to `source`. */
export async function serveNorthwind(version: Version, more: object = {}) {
  const metadataPath = samplePath(`edmx/northwind-${version}.xml`);
  const specs = specsFromMetadata(readFileSync(metadataPath, 'utf8'), SETS);
  for (const [set, spec] of Object.entries(specs)) {
    spec.rows = parse(readFileSync(samplePath(`northwind/${set.toLowerCase()}.csv`)), {
      columns: (header) => header.map((name) => name[0].toUpperCase() + name.slice(1)),
      cast: (text, { header, column }) => (header ? text : cellValue(text, spec.columns[column])),
    });
    expect(spec.rows).toHaveLength(ROW_COUNTS[set]);
  }
  const mock = await startSapMock(version, metadataPath, specs);
  // As v2, the mock server loads a null date as 1970, so those are set to null again.
  for (const order of mock.tables.Orders.rows.filter(({ ShippedDate }) => ShippedDate === null)) {
    await mock.update('Orders', order, { ShippedDate: null });
  }
  const entities = Object.fromEntries(SETS.map((set) => [set, {}]));
  return { mock, settings: { name: 'northwind', source: { ...mock.source, ...more }, entities } };
}
