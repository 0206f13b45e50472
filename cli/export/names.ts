import { SettingsError } from '../../core/base/errors.js';
import { folded } from '../../core/schema/naming.js';
import type { Column } from '../../core/schema/types.js';

/** The column that a heading names: as the source or the view spells it, or else loosely. */
export function columnFinder(columns: readonly Column[]): (heading: string) => Column | undefined {
  const byName = new Map<string, Column | undefined>();
  for (const column of columns) {
    for (const name of new Set([folded(column.source), folded(column.name)])) {
      byName.set(name, byName.has(name) ? undefined : column);
    }
  }
  return (heading) => {
    const name = heading.trim();
    const exact =
      columns.find(({ source }) => source === name) ?? columns.find((one) => one.name === name);
    return exact ?? (/[\p{L}\p{N}]/u.test(name) ? byName.get(folded(name)) : undefined);
  };
}

/** Where in a file's rows each of the columns is, for those that its header names. */
export function positionsIn(
  file: string,
  header: readonly string[],
  columns: readonly Column[],
): Map<Column, number> {
  const find = columnFinder(columns);
  const positions = new Map<Column, number>();
  for (const [position, heading] of header.entries()) {
    const column = find(heading);
    const earlier = column && positions.get(column);
    if (earlier !== undefined) {
      throw new SettingsError(
        `${file} has two columns for ${column?.source}: ${header[earlier]} and ${heading}. Rename or remove one.`,
      );
    }
    if (column) positions.set(column, position);
  }
  return positions;
}
