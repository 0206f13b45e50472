import type { Slice } from './open-read.js';

/** The slices that were cut from the one at `index`, in the order of their keys. */
export function cutFrom(slices: readonly Slice[], index: number): Slice[] {
  return slices.filter(({ cursor }) => cursor.cutFrom === index);
}

/** A slice and all that went on from it, in the order of their keys. Its counts are of them all. */
export function lineOf(slices: readonly Slice[], slice: Slice): Slice[] {
  if (!slice.cursor.cuts?.length) return [slice];
  const rest = cutFrom(slices, slices.indexOf(slice));
  return [slice, ...rest.flatMap((piece) => lineOf(slices, piece))];
}

/** Those that the read opened with. No row belongs to two of them. */
export function rootsOf(slices: readonly Slice[]): Slice[] {
  return slices.filter(({ cursor }) => cursor.cutFrom === undefined);
}
