import { XMLParser } from 'fast-xml-parser';
import { EDMX_V4, keyXml, propertyXml, schemaTagV4 } from '../../../eval/odata/metadata.js';
import type { Version } from '../../../eval/odata/subject.js';
import type { Table, TableSpec } from './table.js';

/** Named `Test.<name>` in a column's type: an enum's members, or a complex type's properties. */
export type NamedTypes = Record<string, string[] | Record<string, string>>;

export function metadataOf(version: Version, tables: Record<string, Table>, types: NamedTypes) {
  const schema = [
    ...Object.entries(types).map(([name, type]) => namedType(name, type)),
    ...Object.keys(tables).map((name) => entityType(name, tables, version)),
    `<EntityContainer Name="Service"${version === 'v2' ? ' m:IsDefaultEntityContainer="true"' : ''}>`,
    ...Object.keys(tables)
      .filter((name) => !tables[name].isContained)
      .map((name) => `<EntitySet Name="${name}" EntityType="Test.${name}Row"/>`),
    '</EntityContainer>',
  ].join('\n');
  const opening =
    version === 'v4'
      ? `${EDMX_V4}\n<edmx:DataServices>${schemaTagV4('Test')}`
      : `<edmx:Edmx Version="1.0" xmlns:edmx="http://schemas.microsoft.com/ado/2007/06/edmx"
 xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata">
<edmx:DataServices m:DataServiceVersion="2.0">
<Schema Namespace="Test" xmlns="http://schemas.microsoft.com/ado/2008/09/edm">`;
  return `<?xml version="1.0" encoding="utf-8"?>\n${opening}\n${schema}\n</Schema></edmx:DataServices></edmx:Edmx>`;
}

function namedType(name: string, type: NamedTypes[string]): string {
  if (!Array.isArray(type))
    return `<ComplexType Name="${name}">${properties(type, [])}</ComplexType>`;
  const members = type.map((member, value) => `<Member Name="${member}" Value="${value}"/>`);
  return `<EnumType Name="${name}">${members.join('')}</EnumType>`;
}

function entityType(name: string, tables: Record<string, Table>, version: Version) {
  const { key, columns, open, children } = tables[name];
  const links = Object.entries(children).map(([link, { table }]) =>
    navigation(name, link, table, tables[table].isContained === true, version),
  );
  return [
    `<EntityType Name="${name}Row"${open ? ' OpenType="true"' : ''}>`,
    keyXml(key),
    properties(columns, key),
    ...links.map(({ property }) => property),
    '</EntityType>',
    ...links.map(({ association }) => association),
  ].join('');
}

function navigation(
  parent: string,
  name: string,
  child: string,
  isContained: boolean,
  version: Version,
) {
  if (version === 'v4') {
    return {
      property: `<NavigationProperty Name="${name}" Type="Collection(Test.${child}Row)" ContainsTarget="${isContained}"/>`,
    };
  }
  return {
    property: `<NavigationProperty Name="${name}" Relationship="Test.${parent}_${name}" FromRole="One" ToRole="Many"/>`,
    association: `<Association Name="${parent}_${name}"><End Role="One" Type="Test.${parent}Row" Multiplicity="1"/><End Role="Many" Type="Test.${child}Row" Multiplicity="*"/></Association>`,
  };
}

function properties(columns: Record<string, string>, key: string[]): string {
  return Object.entries(columns)
    .map(([name, declared]) => {
      const [, type = declared, precision, scale] =
        /^(Edm\.\w+)\((\d*)(?:,(\w+))?\)$/.exec(declared) ?? [];
      return propertyXml(name, { type, precision, scale }, key.includes(name));
    })
    .join('');
}

/** The columns and key of the named sets in a vendor's own `$metadata`, to serve rows under it. */
export function specsFromMetadata(xml: string, sets: string[]): Record<string, TableSpec> {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: '',
    removeNSPrefix: true,
    isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
  });
  const schemas: any[] = parser.parse(xml).Edmx[0].DataServices[0].Schema;
  const types = schemas.flatMap((schema) => schema.EntityType ?? []);
  const declaredSets = schemas
    .flatMap((schema) => schema.EntityContainer ?? [])
    .flatMap((container) => container.EntitySet ?? []);
  const specOf = (qualifiedName: string): TableSpec => {
    const type = types.find(({ Name }) => Name === qualifiedName.split('.').at(-1));
    const spec = type.BaseType ? specOf(type.BaseType) : { columns: {}, key: [] };
    for (const { Name, Type } of type.Property ?? []) spec.columns[Name] = Type;
    if (type.Key) spec.key = type.Key[0].PropertyRef.map(({ Name }) => Name);
    return spec;
  };
  return Object.fromEntries(
    sets.map((set) => [set, specOf(declaredSets.find(({ Name }) => Name === set).EntityType)]),
  );
}
