import type { SourceRequest, SourceResponse } from '../../../core/base/exchange.js';
import { resolveSettings } from '../../../core/settings/parse.js';
import { openProtocol } from '../../../core/source/protocols/open-protocol.js';

export const SERVICE = 'https://erp.example.com/odata';

export function edmx(schemas: string, version = 4): Buffer {
  return Buffer.from(
    `<edmx:Edmx Version="${version === 4 ? '4.0' : '1.0'}" xmlns:edmx="e" xmlns:sap="s"><edmx:DataServices>${schemas}</edmx:DataServices></edmx:Edmx>`,
  );
}

interface Model {
  version?: number;
  /** A type, and any attributes after it, by property. */
  properties?: Record<string, string>;
  key?: string[];
  setAttributes?: string;
  annotations?: string;
}

/** A service with one set, Things. */
export function things(model: Model = {}): Buffer {
  const { properties = { Id: 'Edm.Int32', Name: 'Edm.String' }, key = ['Id'] } = model;
  const refs = key.map((name) => `<PropertyRef Name="${name}"/>`).join('');
  const members = Object.entries(properties).map(
    ([name, type]) => `<Property Name="${name}" Type="${type.replace(/ |$/, '" ')}/>`,
  );
  return edmx(
    `<Schema Namespace="N"><EnumType Name="Color"/>
      <EntityType Name="Thing"><Key>${refs}</Key>${members.join('')}</EntityType>
      <EntityContainer Name="C"><EntitySet Name="Things" EntityType="N.Thing" ${model.setAttributes ?? ''}>
      ${model.annotations ?? ''}</EntitySet></EntityContainer></Schema>`,
    model.version,
  );
}

interface Opening {
  name?: string;
  source?: Record<string, unknown>;
  entity?: Record<string, unknown>;
  company?: string;
}

/** One entity, from settings as they are written. No metadata means a REST source. */
export function open(metadata: Buffer | undefined, options: Opening = {}) {
  const isV4 = /<edmx:Edmx[^>]* Version="4/.test(metadata?.toString('utf8', 0, 500) ?? '');
  const dialect = metadata ? (isV4 ? 'odata-v4' : 'odata-v2') : 'rest';
  const settings = resolveSettings(
    {
      name: 'erp',
      source: { url: SERVICE, protocol: dialect, ...options.source },
      entities: { [options.name ?? 'Things']: options.entity ?? {} },
    },
    'truecopy.yaml',
  );
  const [entity] = settings.entities;
  const protocol = openProtocol(settings.source);
  // Through JSON, as a manifest stores it.
  const schema = JSON.parse(JSON.stringify(protocol.describe(entity, metadata)));
  return {
    protocol,
    entity,
    schema,
    collection: protocol.collection(entity, schema, options.company),
  };
}

export const typesOf = ({ schema }: ReturnType<typeof open>) =>
  Object.fromEntries(schema.columns.map(({ name, type }: any) => [name, type]));

export function queryOf(request: SourceRequest | undefined): Record<string, string> {
  return Object.fromEntries(new URL(request?.url ?? '').searchParams);
}

export function reply(body: unknown, more: Partial<SourceResponse> = {}): SourceResponse {
  const bytes =
    body instanceof Uint8Array
      ? body
      : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
  return { url: `${SERVICE}/Things`, status: 200, body: bytes, ...more };
}
