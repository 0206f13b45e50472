import { EDMX_V4, type EdmType, keyXml, propertyXml, schemaTagV4 } from '../odata/metadata.js';
import type { CellType, Row, Table } from '../plant/tables.js';

export interface Spelling {
  readonly padsNumbers: boolean;
  readonly usesLegacyDates: boolean;
}

export const EDM_TYPES: Record<CellType, EdmType> = {
  text: { type: 'Edm.String' },
  integer: { type: 'Edm.Int32' },
  decimal: { type: 'Edm.Decimal', precision: '12', scale: '2' },
  boolean: { type: 'Edm.Boolean' },
  date: { type: 'Edm.Date' },
  time: { type: 'Edm.DateTimeOffset', precision: '3' },
};

function entityTypeXml({ name, key, columns }: Table): string {
  const properties = Object.entries(columns).map(([column, type]) =>
    propertyXml(column, EDM_TYPES[type], key.includes(column)),
  );
  const members = [keyXml(key), ...properties];
  return `<EntityType Name="${name}Row">\n  ${members.join('\n  ')}\n</EntityType>`;
}

export function metadataXml(tables: readonly Table[]): string {
  return [
    '<?xml version="1.0" encoding="utf-8"?>',
    EDMX_V4,
    '<edmx:DataServices>',
    schemaTagV4('Plant'),
    ...tables.map(entityTypeXml),
    '<EntityContainer Name="Erp">',
    ...tables.map(({ name }) => `  <EntitySet Name="${name}" EntityType="Plant.${name}Row"/>`),
    '</EntityContainer>',
    '</Schema>',
    '</edmx:DataServices>',
    '</edmx:Edmx>',
  ].join('\n');
}

function cellJson(type: CellType | undefined, cell: string | null, spelling: Spelling): string {
  if (cell === null) return 'null';
  if (type === 'decimal' && spelling.padsNumbers) return `"${cell}000000"`;
  if (type === 'time' && spelling.usesLegacyDates) return `"\\/Date(${Date.parse(cell)})\\/"`;
  const isBare = type === 'integer' || type === 'decimal' || type === 'boolean';
  return isBare ? cell : JSON.stringify(cell);
}

/** Nightly sweeps serve the same rows again and again. */
const wholeRowJson = new WeakMap<Row, string[]>();

export function rowJson(
  table: Table,
  row: Row,
  spelling: Spelling,
  select?: readonly string[],
): string {
  const write = (columns: readonly string[]) => {
    const members = columns.map(
      (column) => `"${column}":${cellJson(table.columns[column], row[column] ?? null, spelling)}`,
    );
    return `{${members.join(',')}}`;
  };
  if (select) return write(select);
  const known = wholeRowJson.get(row) ?? [];
  const slot = Number(spelling.padsNumbers) + 2 * Number(spelling.usesLegacyDates);
  if (known[slot] === undefined) {
    known[slot] = write(Object.keys(table.columns));
    wholeRowJson.set(row, known);
  }
  return known[slot];
}
