export const EDMX_V4 =
  '<edmx:Edmx Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx">';

export function schemaTagV4(namespace: string): string {
  return `<Schema Namespace="${namespace}" xmlns="http://docs.oasis-open.org/odata/ns/edm">`;
}

export interface EdmType {
  readonly type: string;
  readonly precision?: string;
  readonly scale?: string;
}

export function keyXml(key: readonly string[]): string {
  const references = key.map((column) => `<PropertyRef Name="${column}"/>`).join('');
  return references && `<Key>${references}</Key>`;
}

export function propertyXml(name: string, declared: EdmType, isRequired: boolean): string {
  const { type, precision, scale } = declared;
  const facets = [
    precision ? ` Precision="${precision}"` : '',
    scale ? ` Scale="${scale}"` : '',
    isRequired ? ' Nullable="false"' : '',
  ];
  return `<Property Name="${name}" Type="${type}"${facets.join('')}/>`;
}
