import type { Version } from '../../../eval/odata/subject.js';
import type { Children, Row, Table } from './table.js';

/** The rows that `$expand` puts under a parent. */
export class Expanded {
  constructor(
    readonly table: Table,
    public rows: Row[],
    readonly next?: string,
  ) {}
}

export interface Expansion {
  navigation: string;
  /** Those that apply to the children. */
  options: Record<string, string | undefined>;
}

/** Takes what is said of the children out of a request's options: v4 nests it, v2 has paths. */
export function splitExpansion(options: Expansion['options'], version: Version) {
  const { $expand, ...own } = options;
  if ($expand === undefined) return { own };
  if (version === 'v4') {
    const [, navigation = $expand, nested] = /^(\w+)\((.*)\)$/s.exec($expand) ?? [];
    const pairs = nested?.match(/('[^']*'|[^;])+/g)?.map((pair) => pair.split(/=(.*)/s)) ?? [];
    return { own, expansion: { navigation, options: Object.fromEntries(pairs) } };
  }
  const names = own.$select?.split(',') ?? [$expand];
  const isChild = (name: string) => name.split('/')[0] === $expand;
  own.$select &&= names.filter((name) => !isChild(name)).join(',');
  // In v2, an expanded property that is not selected is left out.
  if (!names.some(isChild)) return { own };
  const members = names.filter(isChild).map((name) => name.split('/')[1]);
  return { own, expansion: { navigation: $expand, options: { $select: members.join(',') } } };
}

export function linkOf(parent: Row, { on }: Children): Row {
  return Object.fromEntries(Object.entries(on).map(([own, held]) => [own, parent[held]]));
}

export function rowsUnder(link: Row, rows: Row[]): Row[] {
  return rows.filter((row) => Object.keys(link).every((name) => row[name] === link[name]));
}

/** A row's key as it follows its set's name. */
export function keyPath(row: Row, table: Table, version: Version): string {
  const literal = (name: string) => {
    const quoted = `'${String(row[name]).replaceAll("'", "''")}'`;
    if (table.typeOf(name) === 'Edm.Guid') return version === 'v2' ? `guid${quoted}` : row[name];
    return table.typeOf(name) === 'Edm.String' ? quoted : row[name];
  };
  return `(${table.key.map((name) => `${name}=${encodeURIComponent(literal(name))}`)})`;
}
