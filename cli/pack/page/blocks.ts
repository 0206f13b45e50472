import type { EntityIndex, PackIndex } from '../../../core/periods/evidence/pack-index.js';
import { proseOf, tableOf } from '../../report/layout.js';
import { timeIn } from '../../report/words.js';

/** A page is for reading. The files have the rest. */
const MAX_TABLE_ROWS = 60;

export type Block = object;

export interface PageSection {
  readonly id: string;
  readonly title: string;
  readonly blocks: readonly Block[];
}

export const paragraph = (text: string): Block => ({ paragraph: { parts: proseOf(text) } });
export const caution = (text: string): Block => ({ caution: { parts: proseOf(text) } });

export const list = (items: readonly (readonly [lead: string, text: string])[]): Block => ({
  list: { items: items.map(([lead, text]) => ({ lead, parts: proseOf(text) })) },
});

/** A pair with no text is left out. */
export const pairs = (
  all: readonly (readonly [label: string, text: string | null | false])[],
): Block => ({
  pairTable: {
    entries: all.flatMap(([label, text]) => (text ? { label, parts: proseOf(text) } : [])),
  },
});

/** `file` has every row. */
export function table(
  columns: Parameters<typeof tableOf>[0],
  rows: Parameters<typeof tableOf>[1],
  file: string,
): Block[] {
  const note =
    rows.length > MAX_TABLE_ROWS
      ? `These are the first ${MAX_TABLE_ROWS} of ${rows.length} lines. ${file} has them all.`
      : '';
  const shown = rows.slice(0, MAX_TABLE_ROWS);
  return rows.length > 0 ? [{ table: tableOf(columns, shown, { note }) }] : [];
}

/** Under each entity's name, where there are several. */
export function byEntity(
  { entities }: PackIndex,
  blocksOf: (entity: EntityIndex) => Block[],
): Block[] {
  return entities.flatMap((entity) => [
    ...(entities.length > 1 ? [{ subheading: entity.stated.entity }] : []),
    ...blocksOf(entity),
  ]);
}

export const timeText = (time: string) => timeIn('UTC', time);
export const dayInWords = (day: string) => timeIn('UTC', day, 'd LLL yyyy');

/** Groups the digits of an exact decimal, which no float may touch. */
export const amountText = (amount: string) =>
  amount.replace(/\d+/, (whole) => BigInt(whole).toLocaleString('en-US'));

export const groupText = (group: readonly (string | null)[]) =>
  group.map((value) => value || '(empty)').join(', ') || 'All rows';
