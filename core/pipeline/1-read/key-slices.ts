import type { KeyParts, Selection } from '../../base/exchange.js';
import { MIN_PAGES_PER_SLICE } from '../../base/limits.js';
import { keyColumns, keyPartsOf } from '../../schema/keys.js';
import type { EntitySchema } from '../../schema/types.js';
import { keyReader } from '../../schema/values.js';
import type { EntitySettings } from '../../settings/settings.js';
import { entityError } from '../../source/shape.js';
import type { Collection } from '../../source/source.js';
import { isRestCounted } from '../../storage/read/cursor.js';
import type { Slice } from '../../storage/read/open-read.js';
import { lineOf } from '../../storage/read/slice-tree.js';
import { emptyTally } from '../../storage/read/tally.js';
import { startCursor } from './cursor.js';

/** More slices than workers, so that all stay busy to the end. */
const SLICES_PER_WORKER = 4;

/** Where the next sweep should be cut, from this one's sample keys. */
export function splitsAfter(slices: readonly Slice[], workers: number): KeyParts[] {
  const [first] = slices;
  // Ranges must have been tried, and a key with a null part lies in none.
  if (!first?.cursor.cuts || !first.cursor.landmarks) return [];
  if (keyPartsOf(first.cursor.firstKey ?? '[]').includes(null)) return [];
  const pages = slices.reduce((sum, { cursor }) => sum + cursor.pages, 0);
  const pagesPerSlice = Math.max(MIN_PAGES_PER_SLICE, pages / (workers * SLICES_PER_WORKER));
  const splits: KeyParts[] = [];
  let pagesBefore = 0;
  for (const { cursor } of lineOf(slices, first)) {
    const { keys = [], pagesApart = 0 } = cursor.landmarks ?? {};
    for (const [index, key] of keys.entries()) {
      const at = pagesBefore + (index + 1) * pagesApart;
      const isDue = at >= (splits.length + 1) * pagesPerSlice;
      if (isDue && pages - at > pagesPerSlice / 2) splits.push(key);
    }
    pagesBefore += cursor.pages;
  }
  return splits;
}

/** The first and last range keep the ends of `within`, so every key falls in one however the source orders them. */
function rangesOf(cuts: readonly KeyParts[], within: Selection['keys'] = {}) {
  return [within.after, ...cuts].map((after, at) => ({ after, upTo: cuts[at] ?? within.upTo }));
}

/** The slices that read what is left of one that was cut. They page and count as it did. */
export function slicesCutFrom({ selection, cursor }: Slice, index: number): Slice[] {
  const { cuts = [], lastKey, pagedBy, counter, withoutNestedCounts, landmarks, clock } = cursor;
  const after = lastKey === undefined ? selection.keys?.after : keyPartsOf(lastKey);
  return rangesOf(cuts, { ...selection.keys, after }).map((keys) => ({
    selection: { ...selection, keys },
    cursor: {
      ...startCursor(pagedBy, isRestCounted(cursor)),
      counter,
      withoutNestedCounts,
      clock,
      cutFrom: index,
      countOfWhole: cursor.countBefore,
      landmarks: landmarks && { keys: [], pagesApart: 1 },
    },
    tally: emptyTally(),
    segments: [],
  }));
}

/** The ranges that `splitAt` names. */
export function writtenSelections(
  entity: EntitySettings,
  schema: EntitySchema,
  { keyRanges }: Pick<Collection, 'keyRanges'>,
): Selection[] | undefined {
  if (!entity.splitAt) return undefined;
  if (!keyRanges?.isOfOnePart) {
    throw entityError(
      entity,
      'splitAt',
      'this source cannot be asked for a range of keys. That takes a key of one part, and paging by key (OData) or `rest.keyRange`.',
    );
  }
  return rangesOf(writtenSplits(entity, schema, entity.splitAt)).map((keys) => ({ keys }));
}

function writtenSplits(entity: EntitySettings, schema: EntitySchema, values: string[]): KeyParts[] {
  const columns = keyColumns(schema);
  // Whole numbers are the one kind of key that every source orders alike.
  const isNumber = columns.every(({ type }) => type === 'int' || type === 'bigint');
  const isInOrder = (value: string, at: number) =>
    /^-?\d+$/.test(value) && (at === 0 || BigInt(values[at - 1] as string) < BigInt(value));
  if (isNumber && !values.every(isInOrder)) {
    throw entityError(
      entity,
      'splitAt',
      'the key is a whole number, so list whole numbers, each above the last.',
    );
  }
  // Only one part varies within a company, so the others are never written into a request.
  return values.map((value) => columns.map((column) => keyReader(column)(value)));
}
