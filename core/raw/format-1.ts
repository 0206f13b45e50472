import type { ReadSettings } from '../read/open-read.js';

/** Marks a read of format 1, open or finished, so that its values are always read as they were then. */
export function readOfFormat1<Read extends { readonly settings: ReadSettings }>(read: Read): Read {
  const { source, entity } = read.settings;
  return { ...read, settings: { source, entity: { ...entity, isFormat1: true } } };
}
