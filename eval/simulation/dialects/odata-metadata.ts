import type { Table } from '../../plant/tables.js';

const EDM_TYPES = {
  text: 'Type="Edm.String"',
  integer: 'Type="Edm.Int32"',
  decimal: 'Type="Edm.Decimal" Precision="12" Scale="2"',
  boolean: 'Type="Edm.Boolean"',
  date: 'Type="Edm.Date"',
  time: 'Type="Edm.DateTimeOffset" Precision="3"',
};

function entityType(name: string, { key, columns }: Table, navigation = ''): string {
  const references = key.map((member) => `<PropertyRef Name="${member}"/>`);
  const properties = Object.entries(columns).map(
    ([member, type]) => `<Property Name="${member}" ${EDM_TYPES[type]}/>`,
  );
  return `<EntityType Name="${name}"><Key>${references.join('')}</Key>${properties.join('')}${navigation}</EntityType>`;
}

/** Lines that do not name their order are contained in it, and have no set of their own. */
export function metadataOf(orders: Table, lines: Table | undefined): string {
  const hasOwnSet = lines?.key.includes('ParentId');
  const toLines = `<NavigationProperty Name="Lines" Type="Collection(Shop.OrderLine)" ${hasOwnSet ? 'Partner="Order"' : 'ContainsTarget="true"'}/>`;
  const toOrder =
    '<NavigationProperty Name="Order" Type="Shop.Order" Partner="Lines"><ReferentialConstraint Property="ParentId" ReferencedProperty="Id"/></NavigationProperty>';
  return [
    '<edmx:Edmx Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx">',
    '<edmx:DataServices><Schema Namespace="Shop" xmlns="http://docs.oasis-open.org/odata/ns/edm">',
    entityType('Order', orders, lines && toLines),
    lines ? entityType('OrderLine', lines, hasOwnSet ? toOrder : '') : '',
    '<EntityContainer Name="Shop"><EntitySet Name="Orders" EntityType="Shop.Order"/>',
    hasOwnSet ? '<EntitySet Name="OrderLines" EntityType="Shop.OrderLine"/>' : '',
    '</EntityContainer></Schema></edmx:DataServices></edmx:Edmx>',
  ].join('\n');
}
