import { SettingsError } from '../../base/errors.js';
import type { KeyParts, Selection } from '../../base/exchange.js';
import { MIN_PAGES_PER_SLICE } from '../../base/limits.js';
import { keyColumns } from '../../schema/keys.js';
import type { EntitySchema } from '../../schema/types.js';
import { keyReader } from '../../schema/values.js';
import type { EntitySettings } from '../../settings/settings.js';
import { entityError } from '../../source/shape.js';
import type { Collection } from '../../source/source.js';
import type { KeySamples } from '../../storage/read/cursor.js';
import type { Slice } from '../../storage/read/open-read.js';

const MAX_KEY_SAMPLES = 32;
/** More slices than workers, so that all stay busy to the end. */
const SLICES_PER_WORKER = 4;

export function sampleKey(landmarks: KeySamples, pages: number, key: KeyParts): void {
  if (pages % landmarks.pagesApart !== 0 || key.includes(null)) return;
  if (landmarks.keys.push(key) < MAX_KEY_SAMPLES) return;
  landmarks.keys = landmarks.keys.filter((_, index) => index % 2 === 1);
  landmarks.pagesApart *= 2;
}

/** Where the next sweep should be cut, from this one's sample keys. */
export function splitsAfter(slices: readonly Slice[], workers: number): KeyParts[] {
  const pages = slices.reduce((sum, { cursor }) => sum + cursor.pages, 0);
  const pagesPerSlice = Math.max(MIN_PAGES_PER_SLICE, pages / (workers * SLICES_PER_WORKER));
  const splits: KeyParts[] = [];
  let pagesBefore = 0;
  for (const { cursor } of slices) {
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

/** The first and last range are open, so every key falls in one however the source orders them. */
export function keySelections(
  entity: EntitySettings,
  schema: EntitySchema,
  { slicesByKey }: Pick<Collection, 'slicesByKey'>,
  learned: readonly KeyParts[] = [],
): Selection[] {
  if (entity.splitAt && !slicesByKey) {
    throw entityError(
      entity,
      'splitAt',
      'this source cannot be asked for a range of keys. That takes a key of one part, and paging by key (OData) or `rest.keyRange`.',
    );
  }
  const splits = entity.splitAt ? writtenSplits(entity, schema, entity.splitAt) : learned;
  if (splits.length === 0 || !slicesByKey) return [{}];
  return [undefined, ...splits].map((after, index) => ({ keys: { after, upTo: splits[index] } }));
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

/** `keys` are in the order served. A source that ignores a slice's end serves all later slices too. */
export function checkWithinKeys(upTo: KeyParts, keys: readonly (KeyParts | undefined)[]): void {
  const isEnd = (key: KeyParts | undefined) => key?.every((part, at) => part === upTo[at]);
  if (isEnd(keys.at(-1)) || !keys.some(isEnd)) return;
  throw new SettingsError(
    `Asked for the keys up to ${upTo.join(', ')}, the source sent later ones too. Correct \`rest.keyRange.upTo\`, or set \`parallel: 1\` and no \`splitAt\`.`,
  );
}
