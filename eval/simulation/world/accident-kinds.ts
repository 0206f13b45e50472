import { Random } from '../../random.js';

/** What befalls our own storage and clock between two runs. */
export const MISHAPS = ['restores', 'flipped-bits', 'lost-files', 'wrong-clock'] as const;

/** Only a dialect has a user to make these. */
export const EDITS = [
  'renamed-views',
  'renamed-entities',
  'removed-entities',
  'removed-companies',
  'toggled-exclude',
  'toggled-history',
] as const;

export const ACCIDENTS = [...MISHAPS, ...EDITS] as const;

const SEEDS_WITH_ACCIDENTS_PERCENT = 24;

/** `keepsMore` asks for a history or a close, which are what most accidents could spoil. */
export function drawAccidents<Kind extends string>(seed: number, kinds: readonly Kind[]) {
  const random = new Random(seed, 'accidents');
  if (!random.chance(SEEDS_WITH_ACCIDENTS_PERCENT)) return { accidents: [], keepsMore: false };
  const surely = random.pick(['restores', 'restores', ...kinds]);
  const accidents = kinds.filter((kind) => random.chance(20) || kind === surely);
  return { accidents, keepsMore: random.chance(50) };
}
