import { EDM_TYPES } from '../../erp/wire.js';
import { EDMX_V4, keyXml, propertyXml, schemaTagV4 } from '../../odata/metadata.js';
import type { Table } from '../../plant/tables.js';

function entityType(name: string, { key, columns }: Table, navigation = ''): string {
  const properties = Object.entries(columns).map(([member, type]) =>
    propertyXml(member, EDM_TYPES[type], false),
  );
  return `<EntityType Name="${name}">${keyXml(key)}${properties.join('')}${navigation}</EntityType>`;
}

/** Lines that do not name their order are contained in it, and have no set of their own. */
export function metadataOf(orders: Table, lines: Table | undefined): string {
  const hasOwnSet = lines?.key.includes('ParentId');
  const toLines = `<NavigationProperty Name="Lines" Type="Collection(Shop.OrderLine)" ${hasOwnSet ? 'Partner="Order"' : 'ContainsTarget="true"'}/>`;
  const toOrder =
    '<NavigationProperty Name="Order" Type="Shop.Order" Partner="Lines"><ReferentialConstraint Property="ParentId" ReferencedProperty="Id"/></NavigationProperty>';
  return [
    EDMX_V4,
    `<edmx:DataServices>${schemaTagV4('Shop')}`,
    entityType('Order', orders, lines && toLines),
    lines ? entityType('OrderLine', lines, hasOwnSet ? toOrder : '') : '',
    '<EntityContainer Name="Shop"><EntitySet Name="Orders" EntityType="Shop.Order"/>',
    hasOwnSet ? '<EntitySet Name="OrderLines" EntityType="Shop.OrderLine"/>' : '',
    '</EntityContainer></Schema></edmx:DataServices></edmx:Edmx>',
  ].join('\n');
}
