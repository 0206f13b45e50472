import sax from 'sax';
import { expect, it, onTestFinished, vi } from 'vitest';
import { listEntitySets } from '../../core/source/protocols/odata/model.js';
import { serve } from '../core/source/http/world.js';
import { doctor, init, problemsIn } from '../support/onboarding.js';
import {
  expectVerdict,
  openScenario,
  ordersTable,
  readObject,
  settingsFor,
} from '../support/scenario.js';
import { verifyOne } from '../support/verify.js';

const reference = (uri: string, namespace: string, alias = namespace) =>
  `<edmx:Reference Uri="${uri}"><edmx:Include Namespace="${namespace}" Alias="${alias}"/></edmx:Reference>`;
const document = (references: string, namespace: string, types: string) =>
  `<?xml version="1.0"?><edmx:Edmx Version="4.0" xmlns:edmx="e">${references}<edmx:DataServices><Schema Namespace="${namespace}" Alias="Self">${types}</Schema></edmx:DataServices></edmx:Edmx>`;
const property = (name: string, type: string) => `<Property Name="${name}" Type="${type}"/>`;
const KEY = `<Key><PropertyRef Name="Id"/></Key>${property('Id', 'Edm.Int32')}`;
const STAMP = property('Modified', 'Edm.DateTimeOffset');

function service(
  references: string,
  { base = 'B.Document', customer = 'Edm.String', own = '' } = {},
) {
  return document(
    reference('/vocabularies/Core.xml', 'Org.OData.Core.V1', 'Core') + references,
    'Shop',
    `<EntityType Name="Order" ${base && `BaseType="${base}"`}>${own}${property('Customer', customer)}
       ${property('Quantity', 'Edm.Int32')}<Property Name="Amount" Type="Edm.Decimal" Precision="19" Scale="4"/>
       <Annotation Term="Core.Description" String="An order"/></EntityType>
     <EntityType Name="Note">${KEY}${STAMP}</EntityType>
     <EntityContainer Name="Note"><EntitySet Name="Orders" EntityType="Self.Order"/>
       <EntitySet Name="Notes" EntityType="Self.Note"/></EntityContainer>`,
  );
}

const BASE = document('', 'Lib.Base', `<EntityType Name="Document">${KEY}${STAMP}</EntityType>`);

/** A document is its text, or the status with which it fails. */
async function serving(metadata: string, documents: Record<string, string | number>) {
  const source = { query: { client: '100' }, attempts: 2 };
  const Notes = {
    columns: { Id: 'Edm.Int32', Modified: 'Edm.DateTimeOffset' },
    key: ['Id'],
    rows: [],
  };
  const scenario = await openScenario({
    tables: { Orders: ordersTable(5), Notes },
    metadata,
    source,
  });
  const asked: string[] = [];
  scenario.server.use(({ url }, answer) => {
    if (!url.pathname.endsWith('.xml')) return answer();
    asked.push(url.pathname + url.search);
    const found = documents[url.pathname] ?? 404;
    return typeof found === 'number' ? { status: found, body: '' } : { body: found };
  });
  return { ...scenario, asked, written: settingsFor(scenario.server, { source }) };
}

it('reads base and enum types along a chain of relative addresses, and no vocabulary', async () => {
  // Every document gives the aliases B and Self another meaning, and the last leads back.
  const { server, home, asked, written, expectAllExact } = await serving(
    service(reference('lib/base.xml', 'Lib.Base', 'B'), { customer: 'B.Kind' }),
    {
      '/odata/lib/base.xml': document(
        reference('../../root.xml', 'Lib.Root', 'B'),
        'Lib.Base',
        `<EntityType Name="Document" BaseType="Self.Stamped"/><EnumType Name="Kind"/>
         <EntityType Name="Stamped" BaseType="B.Thing">${STAMP}</EntityType>`,
      ),
      '/root.xml': document(
        reference('/odata/$metadata', 'Shop') + reference('/odata/lib/base.xml', 'Lib.Base'),
        'Lib.Root',
        `<EntityType Name="Thing">${KEY}</EntityType>`,
      ),
    },
  );
  expectVerdict(await home.sync(), 'ok');
  expect(asked).toEqual(['/odata/lib/base.xml?client=100', '/root.xml?client=100']);
  await expectAllExact();
  expect((await verifyOne(home)).problems).toEqual([]);
  expect(
    problemsIn(await doctor(written, home.clock)).filter((line) => line.startsWith('fail')),
  ).toEqual([]);
  expect((await init(server.url)).written.entities.Orders).toEqual({ stamp: 'Modified' });

  const [stored] = await home.listObjects('raw/_metadata/');
  const [orders] = listEntitySets(await readObject(home, stored)).sets;
  expect(orders.key).toEqual(['Id']);
  expect(orders.properties.find(({ source }) => source === 'Customer')?.type).toBe('string');
});

it('names a document on another origin, and never asks for it', async () => {
  const other = await serve(() => ({ body: BASE }));
  const uri = `${other.url}/base.xml`;
  // With a key of its own, the type would pass for whole.
  const { home } = await serving(
    service(reference(uri, 'Lib.Base', 'B'), { own: KEY + STAMP }),
    {},
  );
  const run = await home.sync();
  expect(expectVerdict(run, 'failed')).toContain(`${uri}, which is not on the origin`);
  expect(run.entities.map(({ verdict }) => verdict)).toEqual(['failed', 'ok']);
  expect(other.seen).toEqual([]);
});

it.each([
  ['is not found', 404, /base.xml, which could not be read.*404/],
  ['is a sign-in page', '<html>', /base.xml, which could not be read.*sign-in page/],
  ['lacks the type', document('', 'Lib.Base', '<EnumType Name="X"/>'), /does not declare it/],
])('fails only the entity whose base document %s', async (_, served, message) => {
  const metadata = service(reference('/base.xml', 'Lib.Base', 'B'), { own: KEY + STAMP });
  const run = await (await serving(metadata, { '/base.xml': served })).home.sync();
  expect(expectVerdict(run, 'failed')).toMatch(message);
  expect(run.entities.map(({ verdict }) => verdict)).toEqual(['failed', 'ok']);
});

it('fails on a base type that no document is said to hold', async () => {
  const { home } = await serving(service('', { own: KEY + STAMP }), {});
  expect(expectVerdict(await home.sync(), 'failed')).toContain('B.Document is declared nowhere');
});

it.each([
  [404, 'ok'],
  [503, 'failed'],
] as const)("where a property's type answers %i, the run is %s", async (status, verdict) => {
  const parts = { base: '', customer: 'B.Kind', own: KEY + STAMP };
  const metadata = service(reference('/base.xml', 'Lib.Base', 'B'), parts);
  expectVerdict(await (await serving(metadata, { '/base.xml': status })).home.sync(), verdict);
});

it('ends an endless chain', async () => {
  const link = (at: number) =>
    document(
      reference(`${at + 1}.xml`, `N${at + 1}`),
      `N${at}`,
      `<EntityType Name="T" BaseType="N${at + 1}.T"/>`,
    );
  const chain = Object.fromEntries(Array.from({ length: 50 }, (_, at) => [`/${at}.xml`, link(at)]));
  const { home, asked } = await serving(
    service(reference('/0.xml', 'N0'), { base: 'N0.T' }),
    chain,
  );
  expect(expectVerdict(await home.sync(), 'failed')).toContain('limit of 20 referenced documents');
  expect(asked).toHaveLength(20);
});

it('finds the sets of a container that it extends, by a reference that names no namespace', async () => {
  const { server } = await serving(
    document(
      '<edmx:Reference Url="/shop.xml"/>',
      'Own',
      '<EntityContainer Name="C" Extends="Shop.Note"/>',
    ),
    { '/shop.xml': service(reference('base.xml', 'Lib.Base', 'B')), '/base.xml': BASE },
  );
  expect(Object.keys((await init(server.url)).written.entities).sort()).toEqual([
    'Notes',
    'Orders',
  ]);
});

it('has init name the document where a saved $metadata needs it for every set', async () => {
  const metadata = service(reference('base.xml', 'Lib.Base', 'B')).replace(
    /<EntitySet Name="Notes"[^>]*>/,
    '',
  );
  await expect(init('https://erp.example.com/odata', { metadata })).rejects.toThrow(
    'base.xml, which was not read',
  );
});

it('parses each document once, for all entities', async () => {
  const metadata = `${service(reference('/base.xml', 'Lib.Base', 'B'))}<!-- met nowhere else -->`;
  const { home } = await serving(metadata, { '/base.xml': BASE });
  const parser = vi.spyOn(sax, 'parser');
  onTestFinished(() => parser.mockRestore());
  expectVerdict(await home.sync(), 'ok');
  expect(parser).toHaveBeenCalledTimes(2);
});
